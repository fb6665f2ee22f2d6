"""Choosing between the families, the CNN–LSTM's schedule, and adding a family."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import client
from benchmarks.cohorts import Screening
from client import handlers
from data.splitting import Split
from exchange import messages
from learners import registry
from learners.cnn_lstm import training
from learners.saved import read_model
from runs.errors import UserError
from tests.deployment.consortium import Consortium
from tests.learners.toy import ClassSums
from tests.support import ALONE, csv_rows, from_file, questionnaire, saved, simulate

FIXED = ["search=none", "model.hidden=8"]


@pytest.fixture
def toy(monkeypatch):
    monkeypatch.setitem(registry.FAMILIES, "toy", "tests.learners.toy:NearestMean")


def test_a_new_family_is_trained_reported_saved_and_used(toy, tmp_path):
    table = saved(frame := questionnaire(400), tmp_path / "f.csv")
    metrics = simulate(tmp_path / "run", *from_file(table), *FIXED, "deliver=toy")
    assert metrics["models"]["toy"]["auc"] == metrics["models"]["chosen"]["auc"] > 0.8
    page = (tmp_path / "run" / "report.html").read_text()
    assert "Nearest mean" in page and "a line between" in page
    tested = pd.read_csv(tmp_path / "run" / "predictions.csv", index_col="id")
    for folder in ("model", "models/toy"):
        scored = client.load_model(tmp_path / "run" / folder).predict(frame).set_index("id")
        np.testing.assert_allclose(scored.probability[tested.index], tested.toy, atol=1e-6)


def test_a_new_family_takes_part_in_a_masked_deployment(toy, tmp_path, monkeypatch):
    metrics = Consortium(tmp_path, monkeypatch).run("study", *FIXED, "deliver=toy")
    assert metrics["deployment"]["masked"] and metrics["models"]["toy"]["auc"] > 0.7
    ledger = next(tmp_path.rglob("sent.csv"))
    assert any(ClassSums.ledger_line in line["content"] and "masked" in line["kind"] for line in csv_rows(ledger))
    assert {read_model(own.parent).fitted.kind for own in tmp_path.rglob("model/model.json")} == {"toy"}


def test_an_unknown_family_or_task_is_an_error(demo_run, tmp_path):
    with pytest.raises(UserError, match="deliver must be one of best, logistic, cnn_lstm"):
        simulate(tmp_path / "run", "deliver=toy")
    described = shutil.copytree(demo_run[0] / "model", tmp_path / "model") / "model.json"
    content = json.loads(described.read_text())
    described.write_text(json.dumps(content | {"fitted": content["fitted"] | {"kind": "toy"}}))
    with pytest.raises(UserError, match="no family of models named 'toy'"):
        client.load_model(tmp_path)
    task = ClassSums(Split("all", 0, 3), preprocessor=read_model(demo_run[0]).fitted.preprocessor, folds=(0,))
    with pytest.raises(UserError, match="knows no task of the kind 'class_sums'"):
        handlers.read_tasks(messages.request({"one": (task, {})}))


@pytest.mark.parametrize(("interactions", "expected"), [(True, "cnn_lstm"), (False, "logistic")])
def test_the_network_is_delivered_only_where_it_leads(tmp_path, interactions, expected):
    case = Screening(covariates=True, interactions=interactions)
    arguments = [*case.write(frame := case.table(5000, 0), tmp_path), "search=none", "model.hidden=16"]
    arguments += ["model.learning_rate=0.03", "model.batch_size=64", "federation.rounds=12", *ALONE[1:]]
    metrics = simulate(tmp_path / "run", *arguments)
    lead = metrics["models"]["cnn_lstm"]["versus"]["logistic"]["auc"]["value"]
    assert metrics["delivered"] == read_model(tmp_path / "run").fitted.kind == expected
    assert lead > 0.02 if interactions else abs(lead) < 0.005
    # Pooling gets as good a fit, so the federation does not seem to beat it.
    assert abs(metrics["federation_versus"]["pooled"]["auc"]["value"]) < (0.03 if interactions else 0.001)
    tested = pd.read_csv(tmp_path / "run" / "predictions.csv", index_col="id")
    for name in ("logistic", "cnn_lstm"):
        scored = client.load_model(tmp_path / "run" / "models" / name).predict(frame)
        np.testing.assert_allclose(scored.probability[tested.index], tested[name], atol=2e-6)


def test_a_large_site_takes_few_more_steps_than_a_small_one(tmp_path, monkeypatch):
    steps, batches = [], training.LocalTraining.batches
    monkeypatch.setattr(
        training.LocalTraining, "batches", lambda *own: steps.append(len(found := batches(*own))) or found
    )
    frame = questionnaire(6100).assign(site=["large"] * 6000 + ["small"] * 100)
    arguments = [
        *from_file(saved(frame, tmp_path / "f.csv")),
        *FIXED,
        *ALONE,
        "federation.clients=null",
        "federation.rounds=1",
    ]
    simulate(tmp_path / "usual", *arguments)
    assert (min(steps), max(steps)) == (2, 12)
    simulate(tmp_path / "paper", *arguments, "training=paper")
    assert max(steps) >= 2 * 4790 / 32
