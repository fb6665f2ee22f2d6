"""A simulated study from the data file to the finished run folder."""

from collections.abc import Callable
from typing import Any

import numpy as np

from conf.settings import Simulate
from data.splitting import Split
from evaluation.cohort import Cohort, announce, build_cohort
from evaluation.counts import to_bins
from evaluation.intervals import Paired, auc_difference
from evaluation.metrics import as_json
from evaluation.outputs import add_simulation, finish_run, show_run
from evaluation.results import verdict
from evaluation.tally import Scores
from runs.arrays import Array
from runs.folder import RunFolder, open_run
from server.federation import Federation
from server.rounds import Job
from server.simulation import comparisons
from server.simulation.grid import SimulatedGrid
from server.simulation.ray_workers import ray_workers
from server.simulation.workers import InProcess, Workers


def _paired(first: Scores, second: Scores, labels: Array) -> dict[str, Any]:
    both = ~np.isnan(second.log_odds)
    paired = Paired.from_rows(to_bins(first.log_odds[both]), to_bins(second.log_odds[both]), labels[both])
    comparison = {"n": int(both.sum()), "positives": int(labels[both].sum()), "auc": as_json(auc_difference(paired))}
    return comparison | {"verdict": verdict(comparison)}


def _run(settings: Simulate, cohort: Cohort, folder: RunFolder) -> None:
    workers: Workers = InProcess() if settings.engine.name == "local" else ray_workers(settings.engine, settings.device)
    from server.study import FederatedStudy  # slow to import, so it loads while the workers do

    study = FederatedStudy(Federation(SimulatedGrid(cohort.sites, workers)), settings, cohort.dataset.schema, folder)
    tested = cohort.protocol.tested
    others = {"pooled": comparisons.pooled} if settings.compare.pooled else {}
    if settings.compare.site_alone and not tested[0].test_sites:
        others["site_alone"] = comparisons.site_alone
    pending: dict[str, list[Callable[[], Array]]] = {name: [] for name in others}

    def start_comparisons(split: Split, job: Job) -> None:
        # Training the winner occupies the first worker only, so these go to the last ones.
        for index, (name, train) in enumerate(others.items() if split in tested else [], start=1):
            pending[name].append(workers.submit(-index % workers.count, train, split, job, settings))

    study.fit(start_comparisons)
    sums = study.test()
    scores = {
        name: cohort.scores(
            [workers.submit(0, comparisons.federated, *pair)() for pair in zip(tested, models, strict=True)],
            [model.decision.threshold for model in models],
        )
        for name, models in study.tested_models.items()
    }
    compared = {name: cohort.scores([wait() for wait in waits], [0.0] * len(waits)) for name, waits in pending.items()}
    metrics = study.results(sums | {k: v for k, v in cohort.tally(compared, study.grouping).items() if k not in sums})
    labels = cohort.dataset.records.labels[cohort.test_rows]
    metrics["federation_versus"] = {name: _paired(scores["cnn_lstm"], compared[name], labels) for name in others}
    add_simulation(folder, metrics, cohort, scores | compared)
    finish_run(folder, metrics)


def simulate(settings: Simulate) -> None:
    cohort = build_cohort(settings)
    with open_run(settings, cohort.checksums) as folder:
        if not folder.finished:
            announce(cohort, settings)
            _run(settings, cohort, folder)
        show_run(folder)
