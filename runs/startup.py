"""What a command does before it imports its libraries. This module must stay quick to import."""

import atexit
import gc
import os
import signal
import sys
from pathlib import Path

STOPPED = 130  # the shell's exit status for Ctrl-C
COMMAND_PACKAGES = ("client", "data", "elm", "server")
PACKAGES_FOLDER = Path(__file__).resolve().parents[1]


def _stop_at_once(*_: object) -> None:
    # Nothing has been written yet, and an exception inside an import can come out as any other.
    os.write(2, b"\nStopped.\n")
    os._exit(STOPPED)


def collect_garbage_rarely() -> None:
    """Only in our own processes. Going over the libraries' objects as they load, and at exit, costs a second."""
    gc.set_threshold(50_000, 5, 5)
    atexit.register(gc.freeze)


def guard_start_up() -> None:
    """Handles an early Ctrl-C, and keeps a conf.py in the working folder from taking the place of our package.

    It acts only under `python -m` of one of our commands, never in a program that imports us.
    """
    # While Python looks for the module, sys.argv has -m in the place of its name.
    module = sys.orig_argv[-len(sys.argv)] if sys.argv[:1] == ["-m"] else ""
    if module.partition(".")[0] not in COMMAND_PACKAGES:
        return
    collect_garbage_rarely()
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _stop_at_once)
    if not sys.flags.safe_path and Path(sys.path[0]).resolve() != PACKAGES_FOLDER:
        del sys.path[0]  # -m put the working folder there


def end_start_up() -> None:
    """From here on Ctrl-C raises, so that the command can clean up."""
    if signal.getsignal(signal.SIGINT) is _stop_at_once:
        signal.signal(signal.SIGINT, signal.default_int_handler)
