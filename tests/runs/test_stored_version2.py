import json
import shutil

import numpy as np
import pandas as pd
import pytest

import client
from conf.settings import Simulate
from runs.command import compose
from server.simulation.run import run_study
from tests.support import ROOT

STORED = ROOT / "tests" / "stored" / "version2"
DATA = ["engine=local", "data=file", "data.path=synthetic.csv", "data.schema=schema.yaml", "federation.clients=3"]
STUDY = ["federation.rounds=3", "search.population=2", "search.iterations=1", "model.hidden=4", "model.filters=4"]
STUDY += ["elm.population=4", "elm.iterations=2", "elm.hidden=20", "compare.pooled=false", "compare.site_alone=false"]


@pytest.mark.parametrize("name", ["chosen", "logistic", "cnn_lstm", "gso_elm"])
def test_a_stored_model_gives_its_runs_probabilities_and_flags(name):
    model = client.load_model(STORED / "study" / ("model" if name == "chosen" else f"models/{name}"))
    tested = pd.read_csv(STORED / "study" / "predictions.csv", index_col="id")
    scored = model.predict(pd.read_csv(STORED / "synthetic.csv")).set_index("id").loc[tested.index]
    np.testing.assert_allclose(scored.probability, tested[name], atol=1e-5)
    assert scored.flag.tolist() == tested[f"{name}_flag"].tolist()


@pytest.mark.parametrize(("name", "arguments"), [("study", STUDY), ("private", ["privacy.epsilon=20"])])
def test_a_stored_run_is_shown_again_by_its_command(name, arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "stored"))
    metrics = run_study(compose("simulate", Simulate, [*DATA, *arguments, f"out={name}"]))
    assert metrics == json.loads((STORED / name / "metrics.json").read_text())
    assert "Sensitivity" in (tmp_path / "stored" / name / "report.html").read_text()
    assert client.load_model(name).predict(pd.read_csv("synthetic.csv")).probability.between(0, 1).all()
