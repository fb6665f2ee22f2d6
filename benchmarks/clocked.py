"""`python -m server.simulate`, which also prints the seconds that each search takes."""

import runpy
import time
from importlib import import_module

from reporting import command
from runs.startup import collect_garbage_rarely


def with_a_clock(name):
    """Stands in for the command's import of the study, so that everything loads in its usual order."""
    simulation = import_module(name)
    start_workers = simulation._start_workers

    def start_then_clock(settings):
        workers = start_workers(settings)
        study, search = import_module("learners.cnn_lstm.fitting"), import_module("learners.cnn_lstm.search").search

        def clocked(*arguments):
            started = time.perf_counter()
            trials = search(*arguments)
            print("searched", time.perf_counter() - started, flush=True)
            return trials

        study.search = clocked
        return workers

    simulation._start_workers = start_then_clock
    return simulation


if __name__ == "__main__":
    collect_garbage_rarely()
    command.import_module = with_a_clock
    runpy.run_module("server.simulate", run_name="__main__", alter_sys=True)
