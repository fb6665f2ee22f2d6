"""`python -m server.flower`: the study as a standard Flower app, under `flwr run`.

A bare `flwr run` sends telemetry, lets Ray reach beyond loopback, leaves a SuperLink running and
exits with 0 after a failure. This starts a private SuperLink around it that does none of that.
"""

import json
import os
import shlex
import signal
import socket
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from conf.settings import Simulate
from evaluation.cohort import build_cohort
from runs.command import compose, quoted
from runs.errors import UserError, exit_on_error
from runs.folder import RunFolder, identity_of
from runs.privacy import NO_ACCELERATOR_PROBE, confine_ray, home_outside_any_cloud

START_SECONDS, STOP_SECONDS = 60, 10
# The bundle is this file alone, since fedscreen is installed.
APP = """\
[project]
name = "fedscreen"
version = "0.1.0"
description = "A federated screening study"

[tool.flwr.app]
publisher = "fedscreen"

[tool.flwr.app.components]
serverapp = "server.app:app"
clientapp = "client.app:app"

[tool.flwr.app.config]
settings = {settings}
sites = {sites}
"""


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _stop(leader: subprocess.Popen[bytes]) -> None:
    """The SuperLink leads a process group that holds the simulation and its Ray."""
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
def _superlink(home: Path, environment: dict[str, str]) -> Iterator[None]:
    port = _free_port()
    (home / "config.toml").write_text(
        f'[superlink]\ndefault = "own"\n[superlink.own]\naddress = "127.0.0.1:{port}"\ninsecure = true\n'
    )
    command = ["flower-superlink", "--insecure", "--simulation", "--disable-runtime-dependency-installation"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--control-api-address", "127.0.0.1:0"]
    with (home / "superlink.log").open("w") as log:
        process = subprocess.Popen(command, env=environment, stdout=log, stderr=log, start_new_session=True)
    try:
        deadline = time.monotonic() + START_SECONDS
        while not _is_listening(port):
            if process.poll() is not None or time.monotonic() > deadline:
                raise UserError(f"Flower's SuperLink did not start: {Path(log.name).read_text()[-500:]}")
            time.sleep(0.1)
        yield
    finally:
        _stop(process)


def run_under_flower(arguments: list[str]) -> None:
    settings = compose("simulate", Simulate, arguments)
    sites = len(build_cohort(settings).sites)
    # The default folder is named by the clock, so it is fixed here for both sides.
    line = shlex.join([*arguments, quoted("out", settings.out)])
    app = APP.format(settings=json.dumps(line, ensure_ascii=False), sites=sites)
    confine_ray()
    with tempfile.TemporaryDirectory(prefix="fedscreen-") as name, home_outside_any_cloud():
        home = Path(name)
        (home / "app").mkdir()
        (home / "app" / "pyproject.toml").write_text(app, encoding="utf-8")
        environment = os.environ | {
            "FLWR_HOME": name,
            "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ.get("PATH", ""),
            "RAY_ADDRESS": "local",
            "RAY_OVERRIDE_RESOURCES": json.dumps(NO_ACCELERATOR_PROBE),
        }
        nodes = f"num-supernodes={sites} client-resources-num-cpus=1"
        with _superlink(home, environment):
            command = ["flwr", "run", str(home / "app"), "--stream", "--federation-config", nodes]
            subprocess.run(command, env=environment, check=False)
    folder = RunFolder(Path(settings.out))
    if not folder.finished or folder.metrics()["settings"] != identity_of(settings):
        raise UserError("The run failed. Flower's log is above.")


if __name__ == "__main__":
    with exit_on_error():
        if {"-h", "--help"} & set(sys.argv):
            print(f"{__doc__}\nIt takes the settings that `python -m server.simulate --help` lists.")
        else:
            run_under_flower(sys.argv[1:])
