"""Default studies on synthetic cohorts that look like real screening: few inputs, visits, partial follow-up, sites."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import client
from benchmarks import validity
from benchmarks.cohorts import Screening
from data.cohort import build_cohort
from elm import ELMClassifier
from runs.errors import UserError
from tests.support import ALONE, from_file, outcome, questionnaire, saved, settings, simulate

FIXED = ["search=none", "model.hidden=8", "federation.clients=null"]
MODELS = ("chosen", "logistic", "cnn_lstm", "gso_elm")


def study(folder, case, frame, *overrides):
    return simulate(folder / "run", *case.write(frame, folder), *FIXED, *overrides)


def test_reported_measures_are_true_and_their_intervals_cover():
    cases = [Screening(3, 0.2), Screening(10, 0.5, covariates=True, visits=True, follow_up=True)]
    table = validity.check(cases, range(9000, 9008))
    # Eight seeds cannot show as much as the benchmark's hundred.
    assert table.filter(like="error").abs().max(axis=None) < 0.03
    assert table.filter(like="covered").mean(axis=None) >= 0.85 and table["false verdicts"].iloc[0] <= 1 / 8


@pytest.mark.parametrize("items", [5, 10])
def test_different_people_with_equal_answers_are_not_repeats(tmp_path, items):
    case = Screening(items, 0.2)
    frame = case.table(3000, 0).drop(columns="id")
    metrics = study(
        tmp_path, case, frame, *ALONE[:2], "evaluation=nested", "evaluation.outer_folds=2", "elm.iterations=8"
    )
    assert metrics["data"]["people"] == 3000 and metrics["data"]["test_rows_repeating_a_training_row"] == 0
    for name in MODELS:
        expected = roc_auc_score(frame.label, frame[case.names].sum(axis=1))
        assert metrics["models"][name]["auc"] == pytest.approx(expected, abs=0.04 if name == "gso_elm" else 0.01)


def test_an_elm_on_one_binary_column_is_calibrated():
    generator = np.random.default_rng(0)
    labels = generator.integers(2, size=1000)
    column = np.where(generator.random(1000) < 0.82, labels, 1 - labels)[:, None]
    model = ELMClassifier(random_state=0).fit(column, labels)
    assert model.score(column, labels) == (column[:, 0] == labels).mean()
    assert model.predict_proba([[1]])[0, 1] == pytest.approx(labels[column[:, 0] == 1].mean(), abs=0.02)


@pytest.mark.parametrize("entered", ["under one id", "as copies"])
def test_coin_flips_entered_several_times_give_chance(tmp_path, entered):
    case, generator = Screening(25, 0.5, covariates=True), np.random.default_rng(0)
    people = case.table(500, 0).assign(label=generator.integers(2, size=500))
    frame = people.loc[people.index.repeat(generator.integers(2, 6, 500))].sample(frac=1, random_state=0)
    if entered == "as copies":
        frame = frame.drop(columns="id")
    else:
        frame["age"] = generator.integers(16, 37, len(frame))
    eager = ["training=paper", "federation.rounds=8", "model.hidden=32", "elm.hidden=200", "elm.penalty=1e-4"]
    metrics = study(
        tmp_path, case, frame, *eager, "evaluation=nested", "evaluation.outer_folds=2", "federation.clients=2"
    )
    assert metrics["data"]["people"] == pytest.approx(500, abs=25)
    for entry in metrics["models"].values():
        assert entry["intervals"]["auc"][0] < 0.5 and entry["auc"] < 0.56


def test_one_id_at_one_site_is_one_person_and_is_reported(tmp_path):
    case = Screening(visits=True)
    frame = case.table(400, 0)
    frame["id"] = frame.groupby("site").id.rank(method="dense").astype(int).map("c{}".format)  # each site counts from 1
    frame.loc[::2, "id"] = frame.id[::2].str.upper()
    for overrides in ((), ("federation.clients=4",)):
        cohort = build_cohort(settings(*case.write(frame, tmp_path), *FIXED, "evaluation=nested", *overrides))
        for split in cohort.plan.trained:
            roles = frame.assign(role=cohort.roles(split), id=frame.id.str.lower())
            assert roles.groupby(["site", "id"]).role.nunique().max() == 1
    assert study(tmp_path, case, frame, *ALONE)["data"]["people"] == 400
    assert "400 people" in (tmp_path / "run" / "report.html").read_text()


def test_the_default_flag_catches_as_many_cases_as_the_rule(tmp_path):
    case = Screening(10, 0.05, covariates=True)
    frame = case.table(8000, 0)
    models = study(tmp_path, case, frame, *ALONE[:2], "evaluation=nested", "evaluation.outer_folds=2")["models"]
    for name in MODELS:
        assert models[name]["recall"] == pytest.approx(models["score_rule"]["recall"], abs=0.05)
    rows, versus = pd.read_csv(tmp_path / "run" / "predictions.csv"), models["chosen"]["versus"]["score_rule"]
    gains = (rows.chosen_flag - (rows.score_rule >= case.cutoff)).groupby(rows.label).mean()
    assert (versus["recall"]["value"], versus["specificity"]["value"]) == pytest.approx((gains[1], -gains[0]))


def test_without_a_rule_the_flag_catches_nine_in_ten_and_a_risk_can_be_set(tmp_path):
    case = Screening(10, 0.3, covariates=True)
    arguments = [*case.write(frame := case.table(6000, 0), tmp_path), *FIXED, *ALONE]
    simulate(tmp_path / "risk", *arguments, "threshold.risk=0.2")
    scored = client.load_model(tmp_path / "risk").predict(frame)
    assert (scored.flag == (scored.probability >= 0.2)).all()
    (schema := tmp_path / "cohort.yaml").write_text(
        schema.read_text().replace(f"score:\n  cutoff: {case.cutoff}\n", "")
    )
    assert simulate(tmp_path / "none", *arguments)["models"]["chosen"]["recall"] == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize("sites", [(), ("federation.clients=4",), ("federation.partition=dirichlet",)])
def test_partial_follow_up_is_corrected_and_said(tmp_path, sites):
    case = Screening(10, 0.2, follow_up=True)
    everyone, frame = case.table(12_000, 0, everyone_assessed=True), case.table(12_000, 0)
    metrics = study(tmp_path, case, frame, *ALONE, *sites, "evaluation=nested", "evaluation.outer_folds=2")
    flagged = everyone[case.names].sum(axis=1) >= case.cutoff
    truth, naive = (flagged.groupby(own.label).mean() for own in (everyone, frame))
    assert naive[1] > truth[1] + 0.1 and naive[0] > truth[0] + 0.1
    for name in ("score_rule", "chosen"):
        entry = metrics["models"][name]
        assert (entry["recall"], 1 - entry["specificity"]) == pytest.approx((truth[1], truth[0]), abs=0.03)
    for prevalence in (metrics["evaluation"]["prevalence"], client.load_model(tmp_path / "run").population.prevalence):
        assert prevalence == pytest.approx(everyone.label.mean(), abs=0.01)
    assert "follow-up" in (tmp_path / "run" / "report.html").read_text().lower()


@pytest.mark.parametrize("unassessed", ["every screen-negative", "the lowest score", "one site's screen-negatives"])
def test_where_almost_nobody_was_assessed_there_is_no_figure(tmp_path, unassessed):
    case = Screening(10, 0.2)
    frame = case.table(3000, 0)
    total = frame[case.names].sum(axis=1)
    rows = (
        total == 0
        if "lowest" in unassessed
        else (total < case.cutoff) & ((frame.site == "south") | ("every" in unassessed))
    )
    metrics = study(tmp_path, case, frame.assign(label=frame.label.mask(rows)), *ALONE)
    assert metrics["verdict"] is None and metrics["evaluation"]["prevalence"] is None
    assert {(entry["recall"], entry["auc"]) for entry in metrics["models"].values()} == {(None, None)}
    assert "cannot be estimated" in (tmp_path / "run" / "report.html").read_text()


def test_test_rows_reach_no_follow_up_weight_of_training(tmp_path):
    case = Screening(25, 0.3, covariates=True, follow_up=True)
    frame = case.table(1500, 0).drop_duplicates([*case.names, "sex", "age"]).astype({"age": float})
    study(tmp_path / "before", case, frame, *ALONE)
    tested = frame.id.isin(pd.read_csv(tmp_path / "before" / "run" / "predictions.csv").id)
    frame.loc[tested, "q1"], frame.loc[tested, "age"] = 1 - frame.q1[tested], frame.age[tested] + 0.5
    study(tmp_path / "after", case, frame, *ALONE)
    before, after = (outcome(tmp_path / name / "run") for name in ("before", "after"))
    assert before["model/model.json"] == after["model/model.json"] and before["metrics"] != after["metrics"]


def test_a_site_column_or_a_list_of_files_gives_the_sites(tmp_path):
    frame = questionnaire(200).assign(clinic=list("abcd") * 50)
    one = from_file(saved(frame, tmp_path / "all.csv"))
    parts = [saved(questionnaire(60, seed), tmp_path / f"{name}.csv") for seed, name in enumerate(("north", "south"))]
    several = ["data=file", f"data.path=[{parts[0]},{parts[1]}]", "data.schema=qchat10"]
    for overrides, expected in (
        (one, list("abcd")),
        (several, ["north", "south"]),
        ([*one, "federation.clients=2"], ["site 1", "site 2"]),
        (from_file(parts[0]), [f"site {n}" for n in range(1, 6)]),
    ):
        assert list(build_cohort(settings("federation.clients=null", *overrides)).rows_by_site) == expected


def test_a_giveaway_stops_the_study_unless_it_is_meant(tmp_path):
    frame = questionnaire(200).assign(jaundice=lambda own: own["class"])
    arguments = [*from_file(saved(frame, tmp_path / "f.csv")), *FIXED, *ALONE]
    with pytest.raises(UserError, match=r"jaundice gives the label away.*allow\.giveaway=true"):
        simulate(tmp_path / "run", *arguments)
    assert simulate(tmp_path / "run", *arguments, "allow.giveaway=true")["data"]["gives_label_away"] == ["jaundice"]


@pytest.mark.parametrize(("sites", "where"), [(["north", "south", "west"], r"its AUC is 0\.1"), (["west"], "at west")])
def test_a_score_that_runs_the_wrong_way_stops_the_study_unless_it_is_meant(tmp_path, sites, where):
    case = Screening(10, 0.3)
    frame = case.table(800, 0)
    frame.loc[frame.site.isin(sites), case.names] = 1 - frame[case.names]
    with pytest.raises(UserError, match=rf"runs the wrong way \({where}.*allow\.reversed_score=true"):
        study(tmp_path, case, frame, *ALONE)
    assert (study(tmp_path, case, frame, *ALONE, "allow.reversed_score=true")["verdict"] is None) == (len(sites) == 3)


def test_sex_and_age_give_results_by_group_under_any_usual_name(tmp_path):
    case = Screening(covariates=True)
    arguments = case.write(case.table(600, 0).rename(columns={"sex": "Sex", "age": "Age_Mons"}), tmp_path)
    (schema := tmp_path / "cohort.yaml").write_text(
        schema.read_text().replace(" sex:", " Sex:").replace(" age:", " Age_Mons:")
    )
    groups = simulate(tmp_path / "run", *arguments, *FIXED, *ALONE)["models"]["chosen"]["groups"]
    assert list(groups["sex"]) == ["f", "m"] and len(groups["age"]) == 3
