from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from benchmarks.cohorts import Screening
from data.cohort import build_cohort
from data.records import Records, concatenate
from data.schema import Field, Label, Schema, ScoreRule
from data.site import Site
from data.splitting import Split
from evaluation.summary import training_sums
from exchange.federation import LocalFederation
from learners.contract import Training
from learners.equation import equation_of
from learners.logistic import evidence
from learners.logistic.design import Group, design_for
from learners.logistic.family import Regression
from learners.registry import calibrated_log_odds
from runs.arrays import add_up
from tests.support import settings

SPLIT = Split("all", 0, 3)


def fit(sites):
    sums = add_up(training_sums(site, SPLIT) for site in sites)
    schema = sites[0].schema
    return Regression().fit(Training(LocalFederation(sites), settings(), schema, SPLIT, sums)).final, design_for(
        schema, sums
    )


@pytest.fixture(scope="module")
def demo():
    sites = build_cohort(settings("federation.partition=source")).sites
    return sites, concatenate([site.records for site in sites]), *fit(sites)


def test_it_is_the_fit_of_the_pooled_rows_and_scikit_learns_at_its_penalties(demo):
    sites, records, model, design = demo
    pooled, _ = fit([Site("all", sites[0].schema, records)])
    np.testing.assert_allclose(model.weights["coefficients"], pooled.weights["coefficients"], atol=2e-3)
    deviations = np.array([model.settings["prior_deviations"][Group(g).name.lower()] for g in design.groups[:-1]])
    inputs = design.preprocessor.transform(records.values) * deviations
    reference = LogisticRegression(solver="newton-cholesky", tol=1e-10).fit(inputs, records.labels)
    np.testing.assert_allclose(
        calibrated_log_odds(model, records.values), reference.decision_function(inputs), atol=2e-3
    )


def test_its_penalties_are_those_of_the_highest_evidence(demo):
    _, records, model, design = demo
    inputs = np.c_[design.preprocessor.transform(records.values), np.ones(len(records))]
    risks, fitted = expit(inputs @ model.weights["coefficients"]), model.weights["coefficients"]
    hessian = inputs.T * (risks * (1 - risks)) @ inputs
    target, shrunk = hessian @ fitted + (records.labels - risks) @ inputs, [Group.ITEMS, Group.COVARIATES, Group.BENDS]

    def doubt(logs):
        deviations = np.full(len(Group), evidence.FREE_DEVIATION)
        deviations[shrunk] = np.exp(logs)
        precision = hessian + np.diag(deviations[design.groups] ** -2)
        fits = target @ np.linalg.solve(precision, target) - np.linalg.slogdet(precision)[1]
        return -fits / 2 + np.log(deviations[design.groups]).sum() + (evidence.DOUBT * np.exp(logs) - logs).sum()

    ours = [model.settings["prior_deviations"][group.name.lower()] for group in shrunk]
    assert ours == pytest.approx(np.exp(minimize(doubt, np.full(3, -2.0)).x), rel=0.02)


def test_it_needs_few_exchanges(demo, monkeypatch):
    asked, totals = [], LocalFederation.totals
    monkeypatch.setattr(LocalFederation, "totals", lambda *task: asked.append(1) or totals(*task))
    fit(demo[0])
    assert len(asked) <= 8


def test_visits_do_not_count_as_more_evidence(demo):
    sites, _, model, _ = demo
    thrice = [replace(site, records=site.records[np.arange(len(site.records)).repeat(3)], _roles={}) for site in sites]
    np.testing.assert_allclose(fit(thrice)[0].weights["coefficients"], model.weights["coefficients"], atol=2e-3)


def test_with_few_cases_it_stays_with_the_sum(tmp_path):
    case = Screening(25, 0.2)
    model, _ = fit(build_cohort(settings(*case.write(case.table(200, 0), tmp_path))).sites)
    answers = case.table(2000, 1)[case.names].to_numpy(float)
    assert np.corrcoef(calibrated_log_odds(model, answers), answers.sum(axis=1))[0, 1] > 0.98


def test_without_a_score_it_recovers_a_bend_in_a_covariate():
    generator, schema = np.random.default_rng(0), Schema(Label(["y"]), covariates={"x": Field(range=(0.0, 100.0))})
    x = generator.integers(0, 101, (20_000, 1)).astype(float)
    labels = generator.random(20_000) < expit(truth := np.abs(x[:, 0] - 40) / 15 - 2)
    assert (
        np.abs(calibrated_log_odds(fit([Site("all", schema, Records(x, labels.astype(int)))])[0], x) - truth).mean()
        < 0.06
    )


def test_a_long_scores_floor_is_recovered_and_survives_on_paper():
    generator, items = np.random.default_rng(0), {f"q{n}": Field(range=(0.0, 4.0)) for n in range(12)}
    schema = Schema(Label(["y"]), items=items, score=ScoreRule(cutoff=24))
    answers = generator.binomial(4, generator.beta(2, 2, (20_000, 1)), (20_000, 12)).astype(float)
    truth = np.maximum((total := answers.sum(axis=1)) - 27, 0) / 4 - 3
    model, _ = fit([Site("all", schema, Records(answers, (generator.random(20_000) < expit(truth)).astype(int)))])
    fitted = calibrated_log_odds(model, answers)
    assert np.abs(fitted - truth).mean() < 0.1

    written = equation_of(model, schema, None)
    values = {"intercept": lambda _: 1, "score": lambda _: total, "excess": lambda t: np.maximum(total - t.knot, 0)}
    values["number"] = lambda term: answers[:, schema.position(term.field)]
    np.testing.assert_allclose(sum(t.log_odds * values[t.kind](t) for t in written.terms), fitted, atol=1e-9)
    columns, table = [*answers.T, total], written.points.by_answer.values()
    points = sum(
        np.interp(own, list(map(float, row)), list(row.values())) for own, row in zip(columns, table, strict=True)
    )
    assert np.abs(written.points.at_zero + written.points.per_point * points - fitted).mean() < 0.1
