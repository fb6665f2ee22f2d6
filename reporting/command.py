"""The command around a study. It loads nothing heavy until the settings are known to be good."""

from importlib import import_module
from pathlib import Path

from conf.settings import Study
from runs.command import run_command


def _compare_runs(sweep: Path) -> None:
    from reporting.sweep import compare_runs

    compare_runs(sweep)


def run_study_command(config_name: str, kind: type[Study], module: str) -> None:
    """`module` has a `run_study` that takes the settings and gives the metrics."""

    def run(settings: Study) -> None:
        from reporting.outputs import show_run

        show_run(import_module(module).run_study(settings), settings.out)

    run_command(config_name, kind, run, _compare_runs)
