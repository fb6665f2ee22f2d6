"""`python -m server.simulate`: the federated study on simulated sites."""

from pathlib import Path

from conf.settings import Simulate
from runs.command import run_command


# The heavy imports wait until the settings are known to be good.
def simulate(settings: Simulate) -> None:
    from server.simulation import run

    run.simulate(settings)


def compare_runs(folder: Path) -> None:
    from evaluation import sweep

    sweep.compare_runs(folder)


if __name__ == "__main__":
    run_command("simulate", Simulate, simulate, compare_runs)
