"""The Flower ServerApp. The run's `settings` are those of `server.simulate`, in one string."""

import shlex
import time

from flwr.app import Context
from flwr.serverapp import Grid, ServerApp

from conf.settings import Simulate
from data.cohort import study_schema
from evaluation.metrics import Metrics
from reporting.outputs import finish_once, show_run
from runs.command import compose
from runs.errors import UserError
from runs.folder import RunFolder
from server.federation import SimulatedFederation
from server.study import FederatedStudy

PATIENCE_SECONDS = 120

app = ServerApp()


def _wait_for_nodes(grid: Grid, wanted: int) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while (online := len(list(grid.get_node_ids()))) < wanted:
        if time.monotonic() > deadline:
            raise UserError(f"Only {online} of {wanted} sites came online.")
        time.sleep(0.1)


@app.main()
def main(grid: Grid, context: Context) -> None:
    settings = compose("simulate", Simulate, shlex.split(str(context.run_config["settings"])))
    _wait_for_nodes(grid, int(context.run_config["sites"]))
    study = FederatedStudy(SimulatedFederation(grid), settings, study_schema(settings))

    def fit_and_test(folder: RunFolder) -> Metrics:
        study.fit(folder)
        return study.results(folder)

    show_run(finish_once(settings, study.checksums, fit_and_test), settings.out)
