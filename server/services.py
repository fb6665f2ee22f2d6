"""Programs that listen on a port for as long as a command needs them, and no longer."""

import ctypes
import os
import signal
import socket
import subprocess
import sys
import sysconfig
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from runs.errors import UserError

START_SECONDS, STOP_SECONDS = 60, 10
SET_PARENT_DEATH_SIGNAL = 1


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def superlink_command(port: int) -> list[str]:
    program = str(Path(sysconfig.get_path("scripts")) / "flower-superlink")
    return [program, "--host", "127.0.0.1", "--port", str(port), "--disable-runtime-dependency-installation"]


def _is_listening(address: tuple[str, int]) -> bool:
    with suppress(OSError), socket.create_connection(address, timeout=1):
        return True
    return False


def _end_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(SET_PARENT_DEATH_SIGNAL, signal.SIGTERM)


def _stop(leader: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + STOP_SECONDS
    with suppress(ProcessLookupError):
        os.killpg(leader.pid, signal.SIGTERM)
        while time.monotonic() < deadline:
            leader.poll()
            os.killpg(leader.pid, 0)  # raises once the group is empty
            time.sleep(0.1)
        os.killpg(leader.pid, signal.SIGKILL)
    leader.wait()


@contextmanager
def service(
    command: list[str], address: tuple[str, int], log: Path, environment: Mapping[str, str] | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """The program leads a process group, so whatever it starts is stopped with it."""
    with log.open("w") as output:
        process = subprocess.Popen(
            command, env=environment, stdout=output, stderr=output, start_new_session=True, preexec_fn=_end_with_parent
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while not _is_listening(address):
            if process.poll() is not None or time.monotonic() > deadline:
                raise UserError(f"{Path(command[0]).name} did not start: {log.read_text()[-500:]}")
            time.sleep(0.1)
        yield process
    finally:
        _stop(process)
