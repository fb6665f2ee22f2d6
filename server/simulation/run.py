"""A simulated study from the data file to the finished run folder."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from importlib import import_module
from itertools import pairwise
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from conf.settings import Simulate
from data.cohort import Cohort
from data.splitting import Split
from data.table import Table
from evaluation.measures import TestSums, model_results
from evaluation.metrics import CHOSEN, Metrics, ModelResults
from evaluation.outcomes import HeldOut, ScoredRows, Scores
from evaluation.results import setting_of
from learners.choice import Fit
from learners.cnn_lstm.memory import refuse_beyond_memory
from learners.private.fitting import require_private_family
from learners.saved import SavedModel
from learners.scoring import score_split
from reporting.outputs import run_once
from reporting.row_outputs import with_row_facts, write_predictions
from runs.folder import RunFolder
from server.federation import SimulatedFederation
from server.private_study import PrivateStudy
from server.simulation import comparisons
from server.simulation.grid import SimulatedGrid
from server.simulation.private_sites import SimulatedPrivateFederation
from server.simulation.ray_workers import ray_workers
from server.simulation.workers import InProcess, Workers
from server.study import FederatedStudy, require_known_family

TRAINED_ON = {"pooled": "pooled data", "site_alone": "each site's own data"}


def _start_workers(settings: Simulate) -> Workers:
    """Also loads the slow libraries, while Ray's processes start and load theirs."""
    is_worker = settings.engine.address is None
    modules = ["learners.cnn_lstm.search", *["learners.cnn_lstm.training"] * is_worker]
    with ThreadPoolExecutor(1) as meanwhile:
        for module in (*modules, *["elm.track"] * settings.compare.gso_elm):
            meanwhile.submit(import_module, module)
        return InProcess() if settings.engine.name == "local" else ray_workers(settings.engine, settings.device)


class _Scorer:
    """Has the workers score the test rows, split by split as each is fitted."""

    def __init__(self, settings: Simulate, cohort: Cohort, workers: Workers) -> None:
        self.settings, self.cohort, self.workers = settings, cohort, workers
        self.pending: dict[str, list[Callable[[], Scores]]] = {}

    def _submit(self, name: str, worker: int, function: Callable[..., Scores], *arguments: object) -> None:
        self.pending.setdefault(name, []).append(cache(self.workers.submit(worker, function, *arguments)))

    def __call__(self, split: Split, fit: Fit) -> None:
        if split not in self.cohort.plan.tested:
            return
        # The first worker is another process where there is one, so it works while this one fits the ELM.
        for name, trained in fit.families.items():
            self._submit(name, 0, score_split, split, trained.final)
        self.pending.setdefault(CHOSEN, []).append(self.pending[fit.choice.family][-1])
        if self.settings.compare.pooled:
            self._submit("pooled", 0, comparisons.pooled, split, fit.chosen, self.settings)
        if self.settings.compare.site_alone and not split.test_sites:
            ends = np.linspace(0, len(self.cohort.sites), self.workers.count + 1).astype(int).tolist()
            for worker, part in enumerate(pairwise(ends)):
                self._submit(
                    "site_alone", worker, comparisons.site_alone, split, fit.chosen, self.settings, slice(*part)
                )

    def scores(self) -> dict[str, Scores]:
        for wait in self.pending.get("site_alone", [])[self.workers.count - 1 :: self.workers.count]:
            wait()  # this process's own part, before it waits for the others'
        return {name: Scores.joined([wait() for wait in waits]) for name, waits in self.pending.items()}


def _compared(metrics: Metrics, scored: ScoredRows, name: str) -> ModelResults | None:
    """On the rows that it scores: a site with too few cases cannot train alone."""
    if not (rows := ~np.isnan(scored.scores[name].log_odds)).any():
        return None
    sums = TestSums.of(ScoredRows(scored.rows[rows], {name: scored.scores[name][rows]}, scored.grouping))
    results = model_results(scored.rows.schema, sums, setting_of(metrics.data, metrics.evaluation))[name]
    return replace(results, trained_on=TRAINED_ON[name])


def _study(settings: Simulate, cohort: Cohort, folder: RunFolder) -> Metrics:
    refuse_beyond_memory(settings, cohort.dataset.schema, len(cohort.sites))
    workers = _start_workers(settings)
    # As in Ray's workers, so that it does not matter which process takes a task.
    with threadpool_limits(1, "blas"):
        return _study_on(workers, settings, cohort, folder)


def _study_on(workers: Workers, settings: Simulate, cohort: Cohort, folder: RunFolder) -> Metrics:
    if settings.compare.gso_elm:
        from elm.track import describe_selection, fit_elm  # slow to import

    schema, plan, scorer, elms = cohort.dataset.schema, cohort.plan, _Scorer(settings, cohort, workers), {}
    study = FederatedStudy(SimulatedFederation(SimulatedGrid(cohort.sites, workers)), settings, schema)

    def on_fit(split: Split, fit: Fit) -> None:
        scorer(split, fit)
        if settings.compare.gso_elm:
            elms[split] = fit_elm(cohort, split, settings, folder)

    study.fit(folder, on_fit)
    task, every = study.score_task, scorer.scores()
    scores, others = {name: every[name] for name in task.models}, {}
    if elms:
        scores["gso_elm"] = Scores.joined([score_split(cohort.sites, own, elms[own].model) for own in plan.tested])
        others["gso_elm"] = SavedModel(elms[plan.final].model, schema, elms[plan.final].population)
    rows = HeldOut.of(cohort.sites, plan.tested, task.grouping.sites)
    metrics = study.results(folder, TestSums.of(ScoredRows(rows, scores, task.grouping)), others)

    scored = ScoredRows(rows, scores | every, task.grouping)
    write_predictions(folder.path / "predictions.csv", cohort, scored)
    apart = [name for name in TRAINED_ON if name in every]
    is_estimable = setting_of(metrics.data, metrics.evaluation).estimable
    return replace(
        with_row_facts(metrics, cohort),
        models=metrics.models | {name: own for name in apart if (own := _compared(metrics, scored, name))},
        federation_versus={n: comparisons.within_sites(rows, scores[CHOSEN], every[n]) for n in apart if is_estimable},
        selection=describe_selection(elms) if elms else None,
    )


def _private_study(settings: Simulate, cohort: Cohort, folder: RunFolder) -> Metrics:
    federation = SimulatedPrivateFederation(cohort.dataset, list(cohort.rows_by_site), settings)
    return PrivateStudy(federation, settings, cohort.dataset.schema, folder=None, seeded=True).results(folder)


def run_study(settings: Simulate, table: Table | None = None) -> dict[str, Any]:
    """Runs or resumes a simulation, and gives the content of its metrics.json."""
    require_known_family(settings)
    if settings.privacy.epsilon:
        require_private_family(settings)
        return run_once(settings, _private_study, table)
    return run_once(settings, _study, table)
