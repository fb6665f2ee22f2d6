"""A simulated study from the data file to the finished run folder."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import Any

import numpy as np

from conf.settings import Simulate
from data.cohort import Cohort
from data.splitting import Split
from evaluation.counts import to_bins
from evaluation.intervals import Paired, auc_difference
from evaluation.metrics import as_json
from evaluation.outcomes import Scores
from evaluation.results import verdict
from learners.cnn_lstm.network import Candidate
from learners.cnn_lstm.rounds import Trainer
from learners.model import Fitted
from learners.registry import calibrated_log_odds
from learners.row_scores import count_rows, merge_scores, score_rows
from reporting.outputs import add_rows, run_once
from reporting.wording import Metrics
from runs.arrays import Array
from runs.folder import RunFolder
from server.federation import SimulatedFederation
from server.simulation import comparisons
from server.simulation.grid import SimulatedGrid
from server.simulation.ray_workers import ray_workers
from server.simulation.workers import InProcess, Workers


def _paired(first: Scores, second: Scores, labels: Array) -> dict[str, Any]:
    both = ~np.isnan(second.log_odds)
    paired = Paired.from_rows(to_bins(first.log_odds[both]), to_bins(second.log_odds[both]), labels[both])
    comparison = {
        "n": int(both.sum()),
        "positives": int(labels[both].sum()),
        "auc": as_json(auc_difference(paired)),
    }
    return comparison | {"verdict": verdict(comparison)}


def _start_workers(settings: Simulate) -> Workers:
    if settings.engine.name == "local":
        return InProcess()
    with ThreadPoolExecutor(1) as meanwhile:  # Ray's start-up is mostly waiting
        meanwhile.submit(import_module, "elm.classifier")
        return ray_workers(settings.engine, settings.device)


def _study(settings: Simulate, cohort: Cohort, folder: RunFolder) -> Metrics:
    workers = _start_workers(settings)
    # These are slow to import, so they load while the workers do.
    from elm.track import describe_selection, fit_elm
    from server.study import FederatedStudy, Fit

    study = FederatedStudy(SimulatedFederation(SimulatedGrid(cohort.sites, workers)), settings, cohort.dataset.schema)
    tested = cohort.plan.tested
    others = {"pooled": comparisons.pooled} if settings.compare.pooled else {}
    if settings.compare.site_alone and not tested[0].test_sites:
        others["site_alone"] = comparisons.site_alone
    pending: dict[str, list[Callable[[], Array]]] = {name: [] for name in others}
    elms = []

    def compare(split: Split, fit: Fit) -> None:
        if split not in tested:
            return
        winner = Trainer(study.training(split)).job(Candidate(**fit.families["cnn_lstm"].final.settings))
        for index, (name, train) in enumerate(others.items(), start=1):
            pending[name].append(workers.submit(-index % workers.count, train, split, winner, settings))
        if settings.compare.gso_elm:
            elms.append(fit_elm(cohort, split, settings, folder))

    def on_a_worker(model: Fitted, values: Array) -> Array:
        return workers.submit(0, comparisons.federated, model, values)()

    study.fit(folder, compare)
    sums = study.test()
    scores = {name: score_rows(cohort, on_a_worker, models) for name, models in study.tested_models.items()}
    compared = {"gso_elm": score_rows(cohort, calibrated_log_odds, [fit.model for fit in elms])} if elms else {}
    compared |= {
        name: merge_scores(cohort, [wait() for wait in waits], [0.0] * len(waits)) for name, waits in pending.items()
    }

    metrics = study.results(folder, sums | count_rows(cohort, compared, study.grouping))
    labels = cohort.dataset.records.labels[cohort.test_rows]
    metrics["federation_versus"] = {name: _paired(scores["cnn_lstm"], compared[name], labels) for name in others}
    if elms:
        metrics["selection"] = describe_selection(tested, elms)
    add_rows(folder, metrics, cohort, scores | compared)
    return metrics


def run_study(settings: Simulate) -> Metrics:
    return run_once(settings, _study)
