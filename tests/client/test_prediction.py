import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import client
from conf.settings import ElmRun
from elm.study import run_study
from runs.command import compose
from runs.folder import RunFolder
from tests.support import ALONE, ROOT, SMALL_ELM, command, csv_rows, from_file, questionnaire, run_page, saved, simulate

STORED = ROOT / "tests" / "stored" / "version1"


@pytest.fixture(scope="module", params=["cnn_lstm", "gso_elm"])
def trained(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    table = saved(questionnaire(400), folder / "synthetic.csv")
    if request.param == "cnn_lstm":
        simulate(folder / "run", *from_file(table), *ALONE, "model.class_weights=true", "model.inputs=all")
    else:
        run_study(compose("elm", ElmRun, [*from_file(table), *SMALL_ELM, f"out={folder / 'run'}", "elm.ensemble=2"]))
    return request.param, table, folder / "run"


def test_a_new_process_gives_the_probabilities_that_the_run_scored(trained, tmp_path):
    kind, table, run = trained
    command("client.predict", f"model={run / 'models' / kind}", f"input={table}", f"output={tmp_path / 'p.csv'}")
    scored, tested = (
        pd.read_csv(tmp_path / "p.csv", index_col="id"),
        pd.read_csv(run / "predictions.csv", index_col="id"),
    )
    assert len(scored) == 400
    np.testing.assert_allclose(scored.probability[tested.index], tested[kind], atol=2e-6)
    assert (scored.score[tested.index] == tested.score_rule).all()
    assert (scored.flag[tested.index] == tested[f"{kind}_flag"]).all()
    delivered = client.load_model(run).predict(pd.read_csv(table)).set_index("id")
    np.testing.assert_allclose(delivered.probability[tested.index], tested.get("chosen", tested[kind]), atol=2e-6)


@pytest.mark.parametrize("wrong", [{"age_unit": "weeks"}, {"colums": {}}, {"prevalence": 2}])
def test_a_wrong_argument_is_the_users_error(wrong):
    with pytest.raises(client.UserError, match=next(iter(wrong))):
        client.load_model(STORED / "gso_elm").predict(pd.read_csv(STORED / "synthetic.csv"), **wrong)


def test_every_row_gets_a_row_and_its_problems(trained):
    frame = questionnaire(7, seed=1).drop(columns="class").astype(object).set_axis(list("gfedcba"))
    frame["age"] = 24
    frame.loc["f", ["A1", "A2"]] = None
    frame.loc["e", ["A1", "A2", "A3"]] = None
    frame.loc["d", "age"] = 60
    frame.loc["c", "A4"] = 7
    frame.loc["b"] = None
    result = client.load_model(trained[2]).predict(frame)
    assert list(result.index) == list("gfedcba")
    assert result.probability.notna().tolist() == [True, True, False, True, True, False, True]
    assert result.score.notna().tolist() == [True, False, False, True, False, False, True]
    assert result.problem.tolist()[:5] == [
        "",
        "missing: A1, A2",
        "not scored: too many answers missing; missing: A1, A2, A3",
        "age outside the model's 12 to 36 months",
        "impossible: A4",
    ]


def test_prevalence_shifts_the_odds_and_not_the_flags(trained):
    model, frame = client.load_model(trained[2]), questionnaire(50, seed=2)
    usual, rare = model.predict(frame), model.predict(frame, prevalence=0.02)
    shift = logit(0.02) - logit(model.population.prevalence)
    np.testing.assert_allclose(logit(rare.probability), logit(usual.probability) + shift, atol=1e-6)
    assert rare.flag.equals(usual.flag)
    assert rare.probability_of[0].endswith("at a prevalence of 2%")


def test_class_weights_are_undone(tmp_path):
    arguments = [*ALONE, "data.rows=4000", "search=none", "model.hidden=8", "model.class_weights=true"]
    # After three rounds one model's mean is still off by a few points either way, so this looks for bias.
    for seed in range(5):
        simulate(tmp_path / str(seed), *arguments, f"seed={seed}")
    rows = pd.concat(map(pd.read_csv, tmp_path.glob("*/predictions.csv")))
    assert rows.label.mean() < 0.4  # weighted, the mean probability would be near 0.5
    assert rows.cnn_lstm.mean() == pytest.approx(rows.label.mean(), abs=0.03)


def test_a_cutoff_label_is_not_called_a_diagnosis(tmp_path):
    frame = questionnaire(200)
    frame["class"] = (frame.iloc[:, 1:11].sum(axis=1) >= 5).astype(int)
    simulate(tmp_path / "run", *from_file(saved(frame, tmp_path / "f.csv")), *ALONE)
    assert client.load_model(tmp_path / "run").probability_of().startswith("Q-CHAT-10 score ≥ 5 (not a diagnosis)")


def test_ids_stay_text_and_nothing_is_overwritten(demo_run, tmp_path):
    frame = questionnaire(5).assign(id=["=1+1", "+SUM(A1)", "@x;=1", "007", "Zoë"])
    arguments = [f"model={demo_run[0]}", f"input={saved(frame, tmp_path / 'in.csv')}", f"output={tmp_path / 'out.csv'}"]
    assert "synthetic" in command("client.predict", *arguments).stdout
    assert [row["id"] for row in csv_rows(tmp_path / "out.csv")] == ["'=1+1", "'+SUM(A1)", "'@x;'=1", "007", "Zoë"]
    assert "exists already" in command("client.predict", *arguments, check=False).stderr


def test_prediction_loads_no_ray_or_flower(demo_run, tmp_path):
    table = saved(questionnaire(5), tmp_path / "in.csv")
    network = str(demo_run[0] / "models" / "cnn_lstm")
    script = f"import sys, client, pandas; client.load_model({network!r}).predict(pandas.read_csv({str(table)!r}))"
    script += "; print({'ray', 'flwr', 'torch'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "{'torch'}"


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-40])


def with_json(**changes):
    return lambda path: path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("weights.safetensors", cut_short, "cut short"),
        ("model.json", cut_short, "cut short"),
        ("model.json", with_json(format_version=99), "Upgrade fedscreen"),
        ("model.json", with_json(population=None), "damaged: population"),
        ("weights.safetensors", lambda path: path.unlink(), "not a saved model"),
    ],
)
def test_a_damaged_model_gets_a_clear_message(demo_run, tmp_path, file, damage, message):
    folder = shutil.copytree(demo_run[0] / "model", tmp_path / "model")
    damage(folder / file)
    with pytest.raises(client.UserError, match=message):
        client.load_model(folder)


@pytest.mark.parametrize("kind", ["cnn_lstm", "gso_elm"])
def test_runs_stored_in_format_1_still_give_a_report(kind):
    assert "ROC curve" in run_page(RunFolder(STORED / kind).metrics())


@pytest.mark.parametrize("kind", ["cnn_lstm", "gso_elm"])
def test_models_stored_in_format_1_give_their_runs_probabilities(kind):
    tested = pd.read_csv(STORED / kind / "predictions.csv", index_col="id")
    scored = client.load_model(STORED / kind).predict(pd.read_csv(STORED / "synthetic.csv")).set_index("id")
    np.testing.assert_allclose(scored.probability[tested.index], tested[kind], atol=1e-5)
