"""Times a call, or a whole command with the memory of all its processes."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil

ALONE = ["compare.pooled=false", "compare.site_alone=false", "compare.gso_elm=false"]


@dataclass
class Timing:
    seconds: float
    memory: dict[float, float]  # GB by seconds from the start, with shared pages counted once
    search_seconds: float


def timed(function, *arguments):
    started = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - started, result


def _gigabytes(process):
    total = 0
    with suppress(psutil.Error):
        for member in (process, *process.children(recursive=True)):
            with suppress(psutil.Error):
                total += member.memory_full_info().pss
    return total / 1e9


def time_command(module, *arguments, status=0, cwd=None):
    line = [sys.executable, "-m", module, *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as log:
        started, memory = time.perf_counter(), {}
        process = subprocess.Popen(line, stdout=log, stderr=log, cwd=cwd)
        watched = psutil.Process(process.pid)
        while process.poll() is None:
            with suppress(subprocess.TimeoutExpired):
                process.wait(min(max((time.perf_counter() - started) / 8, 0.3), 2))
            memory[time.perf_counter() - started] = _gigabytes(watched)
        seconds = time.perf_counter() - started
        log.seek(0)
        printed = log.read()
    if process.returncode != status:
        sys.exit(f"{' '.join(line)} failed:\n{printed[-2000:]}")
    searching = sum(float(text.split()[1]) for text in printed.splitlines() if text.startswith("searched "))
    return Timing(seconds, memory, searching)


def time_simulation(*arguments):
    return time_command("benchmarks.clocked", *arguments)
