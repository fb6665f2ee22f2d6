"""Checks what a study reports against the truth, on synthetic cohorts where that is known.

Each seed draws a cohort and runs a nested study with a small fixed network. The truth is how the
very same models, at their thresholds, do on a large fresh sample in which everyone is assessed.
"""

import argparse
import io
import sys
import tempfile
from contextlib import redirect_stderr
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.metrics import roc_auc_score

from benchmarks.cohorts import Screening
from conf.settings import Simulate
from data.cohort import build_cohort
from exchange.federation import LocalFederation
from learners.registry import calibrated_log_odds
from runs.command import compose
from runs.folder import RunFolder
from server.study import FederatedStudy

SMALL_MODEL = ["search=none", "model.filters=4", "model.hidden=4", "model.batch_size=128", "federation.rounds=2"]
STUDY = [*SMALL_MODEL, "evaluation=nested", "evaluation.outer_folds=3"]
PEOPLE = {0.02: 8000, 0.2: 1200, 0.5: 800}
# The truth has a sampling error too. From 2.5 times the cohort, a right interval would cover it only 90% of the time.
FRESH_PEOPLE, FRESH_TIMES_COHORT = 20_000, 10
MEASURES = ("auc", "recall", "specificity")
MOST_BIAS, LEAST_COVERAGE, MOST_FALSE_VERDICTS = 0.015, 0.9, 0.05

CASES = [Screening(*case) for case in product((3, 10, 25), PEOPLE, (False, True))]
CASES += [Screening(10, prevalence, prevalence == 0.5, visits=True) for prevalence in PEOPLE]
CASES += [Screening(10, prevalence, prevalence == 0.5, follow_up=True) for prevalence in PEOPLE]
CASES += [Screening(10, 0.2, True, visits=True, follow_up=True)]


def true_measures(scores, flags, risks):
    """Each fresh row counts as a case by its true risk, which is more exact than drawing its label."""
    labels, weights = np.repeat([1, 0], len(risks)), np.r_[risks, 1 - risks]
    auc = roc_auc_score(labels, np.tile(scores, 2), sample_weight=weights)
    return np.array([auc, np.average(flags, weights=risks), np.average(~flags, weights=1 - risks)])


def fresh_sample(case, schema, seed, people=FRESH_PEOPLE):
    """Its rows' values, and their true risks."""
    fresh = case.table(people, [seed, 1], everyone_assessed=True).replace({"sex": {"f": 0, "m": 1}})
    return fresh[list(schema.fields)].to_numpy(float), fresh.risk.to_numpy()


def checked(case, seed, metrics, truths):
    """A row for each scorer and measure: the error, and whether the interval holds the truth."""
    return [
        {
            "case": case,
            "seed": seed,
            "scorer": scorer,
            "measure": measure,
            "error": estimate.value - truth,
            "covered": estimate.low <= truth <= estimate.high,
            "better": metrics.verdict == "better",
        }
        for scorer, own in truths.items()
        for measure, truth in zip(MEASURES, own, strict=True)
        for estimate in [metrics.models[scorer].estimate(measure)]
    ]


def one_study(case, seed):
    with tempfile.TemporaryDirectory() as name:
        data = case.write(case.table(PEOPLE[case.prevalence], seed), Path(name))
        settings = compose("simulate", Simulate, [*data, *STUDY, f"seed={seed}"])
        cohort = build_cohort(settings)
        study = FederatedStudy(LocalFederation(cohort.sites), settings, cohort.dataset.schema)
        with redirect_stderr(io.StringIO()):  # thousands of progress lines
            study.fit(folder := RunFolder(Path(name) / "run"))
        metrics = study.results(folder)
    people = max(FRESH_PEOPLE, FRESH_TIMES_COHORT * PEOPLE[case.prevalence])
    values, risks = fresh_sample(case, study.schema, seed, people)
    total = values[:, : case.items].sum(axis=1)
    truths = {"score_rule": true_measures(total, total >= case.cutoff, risks)}
    for scorer in ("chosen", "cnn_lstm"):
        scored = [(calibrated_log_odds(model, values), model) for model in study.score_task.models[scorer]]
        truths[scorer] = np.mean([true_measures(own, own >= m.decision.threshold, risks) for own, m in scored], axis=0)
    return checked(case, seed, metrics, truths)


def check(cases, seeds, jobs=1):
    """By case: each measure's worst mean error and its coverage, and the share of false verdicts."""
    studies = Parallel(jobs)(delayed(one_study)(case, seed) for case in cases for seed in seeds)
    rows = pd.DataFrame([row for study in studies for row in study])
    rows["sum_is_best"] = [not case.covariates and not case.visits for case in rows.case]
    rows["case"] = [title(case) for case in rows.case]
    errors = rows.groupby(["case", "measure", "scorer"], sort=False).error.mean()
    table = (
        errors.groupby(["case", "measure"], sort=False)
        .agg(lambda own: max(own, key=abs))
        .unstack()
        .add_suffix(" error")
    )
    table = table.join(rows.groupby(["case", "measure"]).covered.mean().unstack().add_suffix(" covered"))
    return table.assign(**{"false verdicts": rows[rows.sum_is_best].groupby("case").better.mean()})


def title(case):
    extras = [name.replace("_", "-") for name in ("covariates", "visits", "follow_up") if getattr(case, name)]
    return ", ".join([f"{case.items} items", f"{case.prevalence:.0%}", *extras])


def misses(table):
    limits = {
        "error": table.filter(like="error").abs() > MOST_BIAS,
        "covered": table.filter(like="covered") < LEAST_COVERAGE,
        "verdicts": table.filter(like="verdicts") > MOST_FALSE_VERDICTS,
    }
    missed = pd.concat(limits.values(), axis=1).stack()
    return [f"{case}: {what}" for case, what in missed[missed].index]


if __name__ == "__main__":
    from benchmarks import validity_private as private  # it builds on this module

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=9000, help="seeds below 1000 were used for tuning")
    parser.add_argument("--only", default="", help="the cases whose title holds this text")
    parser.add_argument("--jobs", type=int, default=-1)
    asked = parser.parse_args()
    seeds, missed = range(asked.first_seed, asked.first_seed + asked.seeds), []
    for run, cases in (
        (check, [case for case in CASES if asked.only in title(case)]),
        (private.check_private, [case for case in private.CASES if asked.only in private.private_title(*case)]),
    ):
        if cases:
            result = run(cases, seeds, asked.jobs)
            print(result.round(3).to_string(na_rep="–"))
            print(f"Means: {result.filter(regex='covered|verdicts').mean().round(3).to_dict()}", flush=True)
            missed += misses(result)
    sys.exit("Missed:\n" + "\n".join(missed) if missed else 0)
