import json
import runpy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, roc_auc_score

from client import handlers
from conf.settings import Simulate
from data.cohort import build_cohort
from exchange import messages
from exchange.federation import Federation
from learners.cnn_lstm.search import Trial, winner
from learners.cnn_lstm.space import decode
from learners.saved import read_model
from runs.command import compose
from runs.errors import UserError
from runs.folder import RunFolder
from server.reproduction import tables
from server.simulation.run import run_study
from tests.support import (
    ALONE,
    HEADER,
    auc_within,
    candidate,
    command,
    from_file,
    outcome,
    questionnaire,
    saved,
    settings,
    simulate,
)

FIXED = ["search=none", "model.hidden=8"]


def test_metrics_from_the_sites_counts_match_the_rows(demo_run):
    out, metrics = demo_run
    rows = pd.read_csv(out / "predictions.csv")
    assert set(metrics["models"]) == {"chosen", "cnn_lstm", "logistic", "gso_elm", "pooled", "site_alone", "score_rule"}
    for name, entry in metrics["models"].items():
        own = rows.dropna(subset=name)
        assert entry["n"] == len(own)
        assert entry["auc"] == pytest.approx(roc_auc_score(own.label, own[name]), abs=0.002) and entry["auc"] > 0.7
        assert entry["accuracy"] == accuracy_score(
            own.label, own[name] >= 3 if name == "score_rule" else own[f"{name}_flag"]
        )
        site = own[own.site == "site 2"]
        assert entry["groups"]["site"]["site 2"]["auc"] == pytest.approx(
            roc_auc_score(site.label, site[name]), abs=0.002
        )
    assert metrics["evaluation"]["undecided_by_rule"] > 0 and {m["n"] for m in metrics["models"].values()} == {
        len(rows)
    }
    gain = auc_within(rows, "chosen", "site") - auc_within(rows, "site_alone", "site")
    assert metrics["federation_versus"]["site_alone"]["auc"]["value"] == pytest.approx(gain, abs=0.002)


def test_trials_hold_each_candidates_fitness_and_work(tmp_path):
    out, metrics = tmp_path, simulate(tmp_path, *ALONE, "training=paper")
    trials, search = pd.read_csv(out / "trials.csv"), metrics["searches"]["holdout"]
    np.testing.assert_allclose(trials.fitness, trials.accuracy - 0.5 * trials.loss)
    training_rows = metrics["evaluation"]["splits"]["holdout"]["training"]["rows"]
    assert trials.rows_trained.tolist() == [2 * training_rows * 3 * 2] * 6
    best = trials.loc[trials.fitness.idxmax()]
    assert search["chosen"] == best[list(search["chosen"])].to_dict()
    assert search["loss_by_round"][-1] == pytest.approx(best.loss, rel=1e-4)


def test_one_seed_repeats_exactly_and_another_does_not(demo_run, tmp_path):
    simulate(tmp_path / "same", "prevalence=0.02")
    simulate(tmp_path / "other", "prevalence=0.02", "seed=1", *ALONE)
    assert outcome(tmp_path / "same") == outcome(demo_run[0])
    assert outcome(tmp_path / "other")["trials.csv"] != outcome(demo_run[0])["trials.csv"]


@pytest.mark.parametrize("evaluation", ["holdout", "external"])
def test_test_rows_reach_no_setting_weight_or_threshold(tmp_path, evaluation):
    frame = questionnaire(300).drop_duplicates(HEADER[1:])
    arguments = [*from_file(tmp_path / "f.csv"), "threshold.sensitivity=0.9", "refine_output=true", "model.inputs=all"]
    if evaluation == "external":
        arguments += ["evaluation=external", "evaluation.data=file", f"evaluation.path={tmp_path / 'e.csv'}"]
    saved(frame, tmp_path / "f.csv"), saved(questionnaire(80, seed=1), tmp_path / "e.csv")
    before = simulate(tmp_path / "before", *arguments)
    if evaluation == "holdout":
        tested = frame.id.isin(pd.read_csv(tmp_path / "before" / "predictions.csv").id)
        frame.loc[tested, HEADER[1:11]] = 1 - frame.loc[tested, HEADER[1:11]]
        frame.loc[tested, "age"] += 60
        saved(frame, tmp_path / "f.csv")
    saved(questionnaire(120, seed=2), tmp_path / "e.csv")  # other rows and other labels
    after = simulate(tmp_path / "after", *arguments)
    first, second = outcome(tmp_path / "before"), outcome(tmp_path / "after")
    for name in first.keys() - {"predictions.csv", "metrics"}:
        assert first[name] == second[name]
    assert before["selection"] == after["selection"]
    assert before["models"]["cnn_lstm"]["auc"] != after["models"]["cnn_lstm"]["auc"]


def test_shuffled_labels_give_chance_auc(tmp_path):
    frame = questionnaire(1000)
    frame["class"] = np.random.default_rng(0).permutation(frame["class"])
    metrics = simulate(tmp_path / "run", *from_file(saved(frame, tmp_path / "f.csv")), "evaluation=nested")
    rows = pd.read_csv(tmp_path / "run" / "predictions.csv")
    assert sorted(rows.id) == sorted(frame.id) and list(metrics["searches"])[-1] == "all rows"
    for name, entry in metrics["models"].items():
        assert entry["auc"] == pytest.approx(0.5, abs=0.06)
        assert entry["auc"] == pytest.approx(auc_within(rows, name, "fold"), abs=0.002)
    assert json.loads((tmp_path / "run" / "model" / "model.json").read_text())["population"]["rows"] == 1000


def test_the_verdict_is_seldom_better_where_the_score_is_the_best_predictor(tmp_path):
    verdicts = []
    for seed in range(20):
        table = saved(questionnaire(600, seed), tmp_path / f"{seed}.csv")
        verdicts.append(simulate(tmp_path / str(seed), *from_file(table), *ALONE, f"seed={seed}")["verdict"])
    assert None not in verdicts and verdicts.count("better") <= 2


def test_the_verdict_is_better_where_the_items_differ_in_worth(tmp_path):
    assert simulate(tmp_path, *ALONE, *FIXED, "data.rows=8000")["verdict"] == "better"


def test_the_threshold_gives_about_the_wanted_sensitivity(tmp_path):
    models = simulate(tmp_path, *FIXED, "data.rows=6000", "threshold.sensitivity=0.9", *ALONE[:2])["models"]
    for name in ("cnn_lstm", "logistic", "gso_elm"):
        assert models[name]["recall"] == pytest.approx(0.9, abs=0.05)


def test_importance_finds_the_planted_item(tmp_path):
    frame = questionnaire(600).assign(**{"class": lambda f: f.A10})
    metrics = simulate(
        tmp_path / "run", *from_file(saved(frame, tmp_path / "f.csv")), *FIXED, *ALONE, "allow.giveaway=true"
    )
    rises = sorted(metrics["importance"].items(), key=lambda entry: -entry[1])
    assert rises[0][0] == "A10" and rises[0][1] > 5 * rises[1][1]


def test_a_diverged_candidate_scores_worst_and_spoils_no_other(tmp_path):
    arguments = [*ALONE, "search=random", "search.population=6", "model.learning_rate=[1e-2,1e12]", "seed=2"]
    metrics = simulate(tmp_path / "some", *arguments)
    trials = pd.read_csv(tmp_path / "some" / "trials.csv")
    diverged = trials.fitness == -np.inf
    assert len(trials) == 12 and 0 < diverged.sum() < 12 and trials.loss[diverged].isna().all()
    assert metrics["searches"]["holdout"]["validation"]["fitness"] == pytest.approx(trials.fitness.max())
    with pytest.raises(UserError, match="Every candidate diverged"):
        simulate(tmp_path / "all", *ALONE, "model.learning_rate=1e38")


def test_a_candidate_is_never_trained_twice(tmp_path):
    simulate(tmp_path, *ALONE, "search=none", "search.name=random", "search.population=4")
    trials = pd.read_csv(tmp_path / "trials.csv")
    assert len(trials) == 8 and (trials.rows_trained > 0).sum() == trials.hidden.nunique() == 2


def test_stopping_early_keeps_the_top_quarter_and_leaves_their_scores_alone(tmp_path):
    arguments = [
        *ALONE,
        "training=paper",
        "search=random",
        "search.population=8",
        "data.rows=300",
        "federation.clients=1",
    ]
    trials = {}
    for name, rounds, stop in (("at check", 3, False), ("full", 10, False), ("stopped", 10, True)):
        metrics = simulate(tmp_path / name, *arguments, f"federation.rounds={rounds}", f"search.stop_early={stop}")
        trials[name] = pd.read_csv(tmp_path / name / "trials.csv")
    early, full, ours = trials.values()
    kept = [*(early.fitness[:8].rank(ascending=False) <= 2), *(early.fitness.rank(ascending=False) <= 4)[8:]]
    assert (~ours.stopped_early).tolist() == kept and not full.stopped_early.any()
    for column in ("fitness", "rows_trained"):
        assert ours[column].tolist() == np.where(kept, full[column], early[column]).tolist()
    assert metrics["searches"]["holdout"]["validation"]["fitness"] == pytest.approx(full.fitness[kept].max())


def test_a_stopped_candidate_never_wins():
    finished, stopped = Trial(candidate(), 1, fitness=0.1), Trial(candidate(), 1, stopped_early=True, fitness=0.9)
    assert winner([Trial(candidate(), 1), stopped, finished]) is finished


def test_a_search_that_stops_early_resumes_with_the_same_rivals(tmp_path, monkeypatch):
    arguments, once = [*ALONE, "federation.rounds=20", "search.iterations=3", "data.rows=200"], RunFolder.once
    simulate(tmp_path / "unbroken", *arguments)
    assert pd.read_csv(tmp_path / "unbroken" / "trials.csv").rows_trained.nunique() == 3

    def interrupt(folder, *task):
        if len(list(folder.path.glob("checkpoints/*"))) == 2:
            raise KeyboardInterrupt
        return once(folder, *task)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(RunFolder, "once", interrupt)
        simulate(tmp_path / "resumed", *arguments)
    simulate(tmp_path / "resumed", *arguments)
    assert outcome(tmp_path / "resumed") == outcome(tmp_path / "unbroken")


def test_a_generation_takes_one_exchange_a_round_with_a_share_of_the_sites(tmp_path, monkeypatch):
    exchanges, totals = [], Federation.totals

    def spy(self, tasks, sites=None):
        if next(iter(tasks.values()))[0].kind == "train":
            exchanges.append((len(tasks), tuple(sorted(sites))))
        return totals(self, tasks, sites)

    monkeypatch.setattr(Federation, "totals", spy)
    simulate(tmp_path, *ALONE, "federation.clients=20", "federation.participation=0.5")
    assert [count for count, _ in exchanges] == [3] * 6 + [1] * 3
    assert {len(sites) for _, sites in exchanges} == {10} and len({sites for _, sites in exchanges}) == 3


def test_no_answer_grows_with_a_sites_rows(tmp_path, monkeypatch):
    sizes, answer = {}, handlers.answer

    def spy(sites, content):
        reply = answer(sites, content)
        for name, (task, _) in handlers.read_tasks(content).items():
            # The age bands come from the data, and so may their number.
            shapes = {k: v.shape for k, v in messages.read_arrays(reply)[name].items() if "/age/" not in k}
            sizes[len(sites[0].records) > 200, task.kind] = shapes
        return reply

    monkeypatch.setattr("server.simulation.grid.answer", spy)
    for rows in (300, 900):
        simulate(tmp_path / str(rows), *ALONE, *FIXED, f"data.rows={rows}")
    assert len(sizes) == 14 and all(sizes[True, kind] == sizes[False, kind] for _, kind in sizes)


@pytest.mark.parametrize("search", ["dragonfly_mealpy", "random", "tpe"])
def test_every_search_spends_the_same_budget(tmp_path, search):
    assert simulate(tmp_path, *ALONE, f"search={search}", "data.rows=200")["models"]["cnn_lstm"]["auc"] > 0.6
    assert pd.read_csv(tmp_path / "trials.csv").generation.tolist() == [1, 1, 1, 2, 2, 2]


def test_the_corners_of_the_box_are_the_ends_of_the_default_space():
    model = compose("simulate", Simulate, []).model
    low, middle, high = (decode(model, np.full(9, share)) for share in (0, 0.5, 1))
    assert (low.learning_rate, middle.learning_rate, high.learning_rate) == (1e-3, 7.07e-3, 5e-2)
    expected = {"dropout": 0.5, "filters": 32, "hidden": 64, "batch_size": 64, "kernel": 3, "pool": 2}
    assert replace(low, learning_rate=5e-2, readout="sum", inputs="all", **expected) == high


def test_refinement_changes_only_the_output_layer(tmp_path):
    for refine in ("false", "true"):
        simulate(tmp_path / refine, *ALONE, *FIXED, "training=paper", f"refine_output={refine}")
    plain, refined = (read_model(tmp_path / name / "models" / "cnn_lstm").fitted.weights for name in ("false", "true"))
    assert [name for name in plain if (plain[name] != refined[name]).any()] == ["output"]


def test_odd_sites_take_part_and_each_can_be_left_out(tmp_path):
    frame = questionnaire(160).assign(site=["large"] * 120 + ["no sex"] * 30 + ["positive"] * 9 + ["one"])
    frame.loc[frame.site == "no sex", "sex"], frame.loc[frame.site == "positive", "class"] = None, "yes"
    arguments = [*from_file(saved(frame, tmp_path / "f.csv")), "federation.partition=column", *FIXED]
    assert simulate(tmp_path / "holdout", *arguments)["models"]["cnn_lstm"]["auc"] > 0.7
    metrics = simulate(tmp_path / "out", *arguments, "evaluation=leave_site_out")
    rows = pd.read_csv(tmp_path / "out" / "predictions.csv")
    assert len(rows) == 160 and (rows.fold == "without " + rows.site).all() and "site_alone" not in rows
    assert metrics["evaluation"]["splits"]["without large"]["training"]["rows"] == 40
    assert metrics["models"]["cnn_lstm"]["groups"]["site"]["positive"]["auc"] is None


@pytest.mark.parametrize("clients", [60, 150])
def test_a_site_that_lacks_a_class_cannot_train_alone(tmp_path, clients):
    table = saved(questionnaire(300), tmp_path / "f.csv")
    metrics = simulate(tmp_path / "run", *from_file(table), *FIXED, f"federation.clients={clients}")
    rows, everyone = pd.read_csv(tmp_path / "run" / "predictions.csv"), questionnaire(300).set_index("id")["class"]
    cohort = build_cohort(settings(*from_file(table), f"federation.clients={clients}"))
    training = {site: everyone.iloc[own].drop(rows.id, errors="ignore") for site, own in cohort.rows_by_site.items()}
    lacking = rows.site.map(lambda site: training[site].value_counts().reindex(["no", "yes"], fill_value=0).min() < 2)
    assert rows.site_alone[lacking].isna().all() and lacking.any()
    lacking = rows.site_alone.isna()
    assert metrics["federation_versus"]["site_alone"]["n"] == (~lacking).sum()
    assert f"{lacking.sum()} test rows are at sites with too few" in (tmp_path / "run" / "report.html").read_text()


def test_a_table_without_items_or_a_score(tmp_path):
    (tmp_path / "s.yaml").write_text("label: {headers: [y]}\ncovariates: {x: {range: [-9, 9]}, z: {range: [-9, 9]}}")
    x, z = np.random.default_rng(0).normal(size=(2, 300))
    table = saved(pd.DataFrame({"x": x, "z": z, "y": x > 0}), tmp_path / "f.csv")
    metrics = simulate(tmp_path / "run", *from_file(table, tmp_path / "s.yaml"), "scaler=robust", "allow.giveaway=true")
    assert metrics["verdict"] is None and "score_rule" not in metrics["models"]
    assert metrics["models"]["cnn_lstm"]["auc"] > 0.9


def test_one_class_is_refused_and_the_mended_file_may_use_the_folder(tmp_path):
    table = saved(questionnaire().assign(**{"class": "no"}), tmp_path / "f.csv")
    with pytest.raises(UserError, match="0 positive"):
        simulate(tmp_path / "run", *from_file(table))
    assert simulate(tmp_path / "run", *from_file(saved(questionnaire(), table)), *ALONE)["data"]["rows"] == 60


def test_default_settings_reach_99_percent_on_toddler(datasets, tmp_path):
    printed = command("server.simulate", "data=toddler", f"data.root={datasets}", f"out={tmp_path}")
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert min(metrics["models"][name]["accuracy"] for name in ("chosen", "cnn_lstm")) >= 0.99
    assert len(pd.read_csv(tmp_path / "trials.csv")) < 100  # nothing is left to gain
    assert metrics["data"]["files"][0]["ignored"] == ["Qchat-10-Score"]
    assert "the label is just the questionnaire's cut-off (Q-CHAT-10 score ≥ 4)" in printed.stdout
    assert " left " in printed.stderr


def test_external_validation_needs_the_same_instrument_and_other_rows(datasets, tmp_path):
    arguments = ["data=saudi", f"data.root={datasets}", "evaluation=external", *FIXED]
    metrics = simulate(tmp_path, *arguments, "evaluation.data=polish")
    assert (metrics["data"]["rows"], metrics["models"]["cnn_lstm"]["n"]) == (506, 252) and metrics["verdict"]
    assert (metrics["data"]["score_rule"][-3:], metrics["data"]["label_cutoff"][-3:]) == ("≥ 3", "≥ 4")
    assert metrics["models"]["score_rule"]["auc"] == pytest.approx(0.937, abs=5e-4)
    for other, message in (
        ("child", "same questionnaire"),
        ("polish25", "same questionnaire"),
        ("merged_toddler", "also among"),
    ):
        with pytest.raises(UserError, match=message):
            run_study(settings(*arguments, f"evaluation.data={other}"))


def test_polish25_is_also_compared_with_its_sum(datasets, tmp_path):
    models = simulate(tmp_path, "data=polish25", f"data.root={datasets}", *ALONE, *FIXED)["models"]
    assert (
        set(models["cnn_lstm"]["versus"]) == {"score_rule", "item_sum", "logistic"} and models["item_sum"]["auc"] > 0.8
    )


def test_reproduce_prints_the_papers_figures_beside_ours(datasets, tmp_path, monkeypatch, capsys):
    chosen = {"alroh": [0], "polish": [2], "ablations": [1, 2], "gso_elm": [4, 7, 16]}
    monkeypatch.setattr(tables, "TABLES", {name: [tables.TABLES[name][i] for i in own] for name, own in chosen.items()})
    monkeypatch.setattr(tables, "QUICK_SEARCH", ("search.population=1", "search.iterations=1", "federation.rounds=1"))
    monkeypatch.setattr(tables, "QUICK_ELM", ("elm.population=2", "elm.iterations=1", "elm.hidden=20"))
    monkeypatch.setenv("HYDRA_FULL_ERROR", "1")  # the command sets it, and this undoes that
    monkeypatch.setattr("sys.argv", ["", "profile=quick", "engine=local", f"data.root={datasets}", f"out={tmp_path}"])
    runpy.run_module("server.reproduce", run_name="__main__")
    printed = capsys.readouterr()
    assert "7 runs in the quick profile: about" in printed.err and printed.out.count("Profile: quick") == 4
    child = pd.read_csv(tmp_path / "alroh.csv").iloc[0]
    accuracy = outcome(tmp_path / "child")["metrics"]["models"]["cnn_lstm"]["accuracy"]
    assert (child.Paper, child.Rows) == (0.9923, 292) and child.Ours.startswith(f"{accuracy:.4f}") and child.SVM > 0.9
    table = pd.read_csv(tmp_path / "gso_elm.csv")
    assert table.Rows.tolist() == [5000, 1054, 1054] and table.Experiment.str.contains("synthetic").all()
    assert all(outcome(folder)["metrics"]["data"]["synthetic"] for folder in tmp_path.glob("elm_*"))
    runpy.run_module("server.reproduce", run_name="__main__")
    assert "7 runs in the quick profile: about 0 s" in capsys.readouterr().err
