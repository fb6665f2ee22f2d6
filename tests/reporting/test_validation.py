"""`client.validate`, against `client.predict` and scikit-learn."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.metrics import recall_score, roc_auc_score

import client
from client.recalibration import cross_fitted
from client.validation import validate
from conf.settings import Threshold
from conf.validate import Validate
from data.demo import synthetic_cohort
from data.schema import load_schema
from runs.command import compose
from runs.errors import UserError
from tests.support import ALONE, ROOT, from_file, questionnaire, saved, simulate


def validated(model, frame, out, *overrides):
    table = saved(frame, out.with_suffix(".csv"))
    return validate(compose("validate", Validate, [f"model='{model}'", f"input='{table}'", f"out='{out}'", *overrides]))


@pytest.mark.parametrize("family", ["cnn_lstm", "version1"])
def test_a_saved_model_is_tested_as_it_predicts(demo_run, tmp_path, family):
    model = ROOT / "tests/stored/version1/gso_elm" if family == "version1" else demo_run[0] / "models" / family
    frame = questionnaire(300, seed=5).assign(site=["a", "b", "c"] * 100)
    metrics = validated(
        model, frame.rename(columns={"class": "outcome"}), tmp_path / "run", "columns='{label: outcome}'"
    )
    scores, labels, ours = client.load_model(model).predict(frame), frame["class"] == "yes", metrics["models"]["chosen"]
    assert ours["n"] == 300 and ours["auc"] == pytest.approx(roc_auc_score(labels, scores.probability), abs=2e-3)
    assert ours["recall"] == pytest.approx(recall_score(labels, scores.flag.astype(bool)))
    assert ours["calibration"]["observed_expected"]["value"] == pytest.approx(labels.sum() / scores.probability.sum())
    assert metrics["across_sites"]["auc"]["sites"] == 3 and metrics["verdict"] and not metrics["data"]["synthetic"]
    rows = pd.read_csv(tmp_path / "run" / "predictions.csv")
    assert rows.id.equals(frame.id) and rows.site.equals(frame.site)
    np.testing.assert_allclose(rows.chosen, scores.probability, atol=1e-6)
    assert str(tmp_path) not in (tmp_path / "run" / "report.html").read_text()


def test_an_adjusted_copy_fits_the_clinic_and_is_judged_on_rows_that_it_did_not_see(demo_run, tmp_path):
    frame, before = questionnaire(600), (demo_run[0] / "model" / "model.json").read_bytes()
    metrics = validated(demo_run[0], frame, tmp_path / "run", "recalibrate=true", "threshold.sensitivity=0.8")
    ratios = {
        name: own["calibration"] and own["calibration"]["observed_expected"] for name, own in metrics["models"].items()
    }
    assert ratios["chosen"]["low"] > 1.3 and ratios["recalibrated"]["value"] == pytest.approx(1, abs=0.03)
    assert metrics["models"]["recalibrated"]["recall"] == pytest.approx(0.8, abs=0.03)
    assert (demo_run[0] / "model" / "model.json").read_bytes() == before

    copy, labels = client.load_model(tmp_path / "run"), frame["class"] == "yes"
    old, new = (model.predict(frame) for model in (client.load_model(demo_run[0]), copy))
    slope, intercept = metrics["validation"]["recalibration"]
    np.testing.assert_allclose(logit(new.probability), slope * logit(old.probability) + intercept, atol=1e-6)
    assert new.flag[labels].mean() == pytest.approx(0.8, abs=0.01)
    assert copy.population.prevalence == pytest.approx(labels.mean())
    cross_validated = pd.read_csv(tmp_path / "run" / "predictions.csv").recalibrated
    assert 1e-3 < np.abs(cross_validated - new.probability).max() < 0.1


def test_a_folds_own_labels_reach_neither_its_adjusted_risks_nor_its_flags():
    schema = load_schema("qchat10")
    records, folds = synthetic_cohort(schema, 500, 1, 0)[0], np.arange(500) % 5
    log_odds = np.nansum(records.values[:, :10], axis=1) - 2 + np.random.default_rng(0).normal(size=500)
    flipped = replace(records, labels=np.where(folds == 0, 1 - records.labels, records.labels))
    first, second = (cross_fitted(schema, own, log_odds, folds, Threshold()) for own in (records, flipped))
    assert ((first.log_odds == second.log_odds) == (folds == 0)).all()
    assert (first.flags == second.flags)[folds == 0].all() and (first.flags != second.flags).any()


def test_the_file_that_a_model_learned_from_gets_no_verdict(tmp_path):
    frame = questionnaire(200)
    simulate(tmp_path / "study", *from_file(saved(frame, tmp_path / "first.csv")), *ALONE, "search.iterations=1")
    metrics = validated(tmp_path / "study" / "models" / "logistic", frame, tmp_path / "run")
    assert (
        metrics["verdict"] is None and "learned from this very file" in (tmp_path / "run" / "report.html").read_text()
    )
    assert validated(tmp_path / "study" / "models" / "logistic", frame, tmp_path / "run") == metrics
    with pytest.raises(UserError, match="other data"):
        validated(tmp_path / "study" / "models" / "logistic", questionnaire(200, seed=1), tmp_path / "run")


def test_files_that_cannot_give_a_full_answer_give_a_report_or_a_message(demo_run, tmp_path):
    frame = questionnaire(200)
    controls = frame[frame["class"] == "no"]
    ours = validated(demo_run[0], controls, tmp_path / "controls")["models"]["chosen"]
    assert ours["auc"] is None and ours["specificity"] is not None
    for problem, table, overrides in [
        ("at least 10", frame[:15], ["recalibrate=true"]),
        ("add recalibrate=true", frame, ["threshold.risk=0.2"]),
        ("label", frame.drop(columns="class"), []),
        ("wrong way", frame.replace({"class": {"yes": "no", "no": "yes"}}), []),
    ]:
        with pytest.raises(UserError, match=problem):
            validated(demo_run[0], table, tmp_path / "refused", *overrides)
    assert not list((tmp_path / "refused").glob("[!.]*"))
