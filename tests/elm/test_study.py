import pandas as pd

from conf.settings import ElmRun
from elm.study import run_study
from runs.command import compose
from tests.support import SMALL_ELM, command, csv_rows


def test_the_command_gives_the_simulations_model_on_the_same_rows(demo_run, tmp_path):
    printed = command("elm.run", *SMALL_ELM, "elm.repeats=1", "federation.clients=3", f"out={tmp_path}").stdout
    ours, theirs = (pd.read_csv(folder / "predictions.csv") for folder in (tmp_path, demo_run[0]))
    assert ours.id.equals(theirs.id) and (ours.gso_elm - theirs.gso_elm).abs().max() < 1e-9
    assert "GSO-ELM, pooled data" in printed and demo_run[1]["models"]["gso_elm"]["trained_on"] == "pooled data"
    assert {file.name for file in tmp_path.iterdir()} == {file.name for file in demo_run[0].iterdir()}


def test_a_sweep_ends_with_one_table(tmp_path):
    command("elm.run", "-m", *SMALL_ELM, "elm.readout=ridge,logistic", "elm.balance=smote", f"out={tmp_path}")
    assert [row["elm.readout"] for row in csv_rows(tmp_path / "sweep.csv")] == ["ridge", "logistic"]


def test_nested_accuracy_on_toddler_without_the_score(datasets, tmp_path):
    overrides = ["data=toddler", f"data.root={datasets}", "evaluation=nested", "elm.repeats=1", f"out={tmp_path}"]
    metrics = run_study(compose("elm", ElmRun, overrides))
    assert metrics["models"]["gso_elm"]["n"] == 1054 and metrics["models"]["gso_elm"]["accuracy"] >= 0.9985
    assert {name for name, share in metrics["selection"]["frequency"].items() if share} == {
        f"A{n}" for n in range(1, 11)
    }
