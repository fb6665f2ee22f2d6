"""The private cases of `benchmarks.validity`: whether intervals hold the truth, noise and all."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks.cohorts import SITES, Screening
from benchmarks.validity import MEASURES, fresh_sample, title, true_measures
from conf.settings import Privacy, Simulate
from data.loading import load, load_table
from data.table import from_frame
from evaluation.metrics import CHOSEN
from evaluation.outcomes import SCORE_RULE
from learners.registry import calibrated_log_odds
from runs.command import compose
from server.private_study import PrivateStudy
from server.simulation.private_sites import SimulatedPrivateFederation

# A cohort, its people, and ε.
CASES = [
    (Screening(10, 0.2), 5000, 1.0),
    (Screening(10, 0.2, True), 5000, 1.0),
    (Screening(10, 0.5, True), 5000, 0.3),
    (Screening(10, 0.2, True), 1200, 10.0),
    (Screening(3, 0.5), 2000, 3.0),
    (Screening(25, 0.02), 10_000, 3.0),
    (Screening(10, 0.2, True, visits=True), 3000, 3.0),
    (Screening(10, 0.2, follow_up=True), 10_000, 3.0),
    (Screening(10, 0.2, True, visits=True, follow_up=True), 5000, 10.0),
]


def private_title(case, people, epsilon):
    return f"private, ε = {epsilon:g}, {people:,} people, {title(case)}"


def _estimates(metrics, truths):
    """By measure, each estimate with its truth."""
    for scorer, own in truths.items():
        yield from zip(MEASURES, map(metrics.models[scorer].estimate, MEASURES), own, strict=True)
    versus, differences = metrics.main.versus[SCORE_RULE], truths[CHOSEN] - truths[SCORE_RULE]
    yield from zip(["difference"] * 3, (getattr(versus, measure) for measure in MEASURES), differences, strict=True)


def studies(case, people, epsilon, seeds):
    """A row for each seed, scorer and measure."""
    with tempfile.TemporaryDirectory() as name:
        plain = compose("simulate", Simulate, case.write(case.table(100, 0), Path(name)))
        schema = load(plain.data).schema
    (values, risks), rows = fresh_sample(case, schema, seeds[0]), []
    total = values[:, : case.items].sum(axis=1)
    truths = {SCORE_RULE: true_measures(total, total >= case.cutoff, risks)}
    for seed in seeds:
        settings = replace(plain, seed=seed, privacy=Privacy(epsilon))
        dataset = load_table(from_frame(case.table(people, seed), "cohort"), schema, plain.data)
        study = PrivateStudy(SimulatedPrivateFederation(dataset, list(SITES), settings), settings, schema, None, True)
        metrics, model = study.metrics, study.model.fitted
        odds = calibrated_log_odds(model, values)
        truths[CHOSEN] = true_measures(odds, odds >= model.decision.threshold, risks)
        is_false = metrics.verdict == ("worse" if truths[CHOSEN][0] > truths[SCORE_RULE][0] else "better")
        rows += [
            {
                "case": private_title(case, people, epsilon),
                "measure": measure,
                "covered": float(own.low <= truth <= own.high) if own else np.nan,
                "false verdicts": is_false,
            }
            for measure, own, truth in _estimates(metrics, truths)
        ]
    return rows


def check_private(cases, seeds, jobs=1):
    """By case: the coverage of the intervals that were given, the share that were given, and false verdicts."""
    rows = pd.DataFrame(
        [row for own in Parallel(jobs)(delayed(studies)(*case, seeds) for case in cases) for row in own]
    )
    table = rows.groupby(["case", "measure"], sort=False).covered.mean().unstack(sort=False).add_suffix(" covered")
    by_case = rows.assign(given=rows.covered.notna()).groupby("case")
    return table.join(by_case[["given", "false verdicts"]].mean())
