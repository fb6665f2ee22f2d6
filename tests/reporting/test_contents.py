"""What the report says, against the rows and the settings behind it."""

import re
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import client
from evaluation.intervals import Estimate
from evaluation.metrics import Confusion, FollowUp, as_json, read_metrics
from reporting.document import Table, Text
from reporting.drawing import line_styles
from reporting.outputs import reopen_run
from reporting.sections import run_sections
from reporting.sections.checklist import ITEMS
from reporting.sections.methods import methods
from reporting.sections.opening import opening
from reporting.sweep import SweepRun, sweep_page
from reporting.wording import signed
from runs.folder import RunFolder
from tests.support import ALONE, ROOT, from_file, questionnaire, run_page, saved, simulate


@pytest.fixture(scope="module")
def metrics(demo_run):
    return read_metrics(demo_run[1])


def words(blocks):
    return " ".join(block.text for block in blocks if isinstance(block, Text))


def table(folder, name):
    return pd.read_csv(folder / "tables" / f"{name}.csv", dtype=str, keep_default_na=False)


def test_the_opening_counts_the_people_in_the_predictions(demo_run, metrics):
    rows = pd.read_csv(demo_run[0] / "predictions.csv")
    cases, others = rows[rows.label == 1], rows[rows.label == 0]
    assert (
        f"Of {len(cases)} children with a synthetic diagnosis, the model missed {(cases.chosen_flag == 0).sum()} "
        f"and the questionnaire {(cases.score_rule < 3).sum()}. Of {len(others)} children without, the model "
        f"needlessly referred {others.chosen_flag.sum()} and the questionnaire {(others.score_rule >= 3).sum()}."
    ) in (text := words(opening(metrics)))
    assert f"risk of {100 * metrics.main.threshold:.2g}%" in text and "Q-CHAT-10 score ≥ 3" in text
    assert "The CNN–LSTM’s AUC differs from the logistic regression’s by" in text


def test_partial_follow_up_gives_corrected_rates_and_a_gap_gives_none(metrics):
    def followed(gap):
        return replace(metrics, evaluation=replace(metrics.evaluation, follow_up=FollowUp(900, 0.1, 0.9, gap)))

    main = replace(metrics.main, recall=0.62)
    text = words(opening(replace(followed(None), models=metrics.models | {"chosen": main})))
    assert "Of every 100 children with a synthetic diagnosis, the model missed 38 " in text and "corrected" in text
    gap = followed("those with scores of 0 to 2")
    text = words(opening(replace(gap, data=replace(gap.data, follow_up=gap.evaluation.follow_up))))
    assert (
        "cannot be told" in text and "% of cases" not in text and "the model missed" not in text.partition("Where ")[0]
    )


def test_a_group_that_the_model_fails_is_on_the_first_screen(metrics):
    def girls(name, missed):
        entry = metrics.models[name]
        own = replace(entry.groups["sex"]["female"], positives=13, recall=1 - missed / 13)
        return replace(entry, groups={"sex": {"female": replace(own, confusion=Confusion(13 - missed, 0, missed, 50))}})

    for missed, is_named in ((8, True), (1, False)):
        models = metrics.models | {"chosen": girls("chosen", missed), "score_rule": girls("score_rule", 0)}
        text = words(opening(replace(metrics, models=models)))
        assert (
            f"Where sex is female, the model missed {missed} of 13 cases and the questionnaire 0" in text
        ) == is_named


def test_a_table_about_something_else_never_mentions_autism_children_or_a_questionnaire(tmp_path):
    generator = np.random.default_rng(0)
    frame = pd.DataFrame({"age": generator.integers(40, 90, 300), "pressure": generator.integers(90, 200, 300)})
    frame["outcome"] = (generator.random(300) < expit((frame.age - 65) / 10)).astype(int)
    (tmp_path / "stroke.yaml").write_text(
        "label: {headers: [outcome], meaning: a second stroke}\n"
        "covariates: {age: {unit: years, range: [18, 110]}, pressure: {range: [50, 300]}}\n"
    )
    simulate(tmp_path / "run", *from_file(saved(frame, tmp_path / "f.csv"), tmp_path / "stroke.yaml"), *ALONE)
    written = [file for file in (tmp_path / "run").rglob("*") if file.suffix in (".html", ".svg", ".csv", ".txt")]
    text = " ".join(re.sub(r"base64,[^\"]*", "", file.read_text()) for file in written)
    assert "people with a second stroke" in text
    assert not [word for word in ("autis", "children", "questionnaire", "referred") if word in text.lower()]


def test_the_methods_and_settings_name_only_what_applied(metrics):
    def said(**changes):
        sections = {own.name: own.blocks for own in run_sections(replace(metrics, **changes))}
        return words(sections["methods"]), {row[0] for row in sections["settings"][-1].rows}

    text, settings = said()
    assert "FedAvg for 3 rounds" in text and "2 generations of 3 candidates" in text and "4 glowworms" in text
    assert {"elm.population", "evaluation.test_share", "federation.rounds"} <= settings
    assert (
        not {"federation.proximal_mu", "federation.concentration", "evaluation.outer_folds", "data.schema"} & settings
    )
    models = {name: own for name, own in metrics.models.items() if name != "gso_elm"}
    text, settings = said(selection=None, models=models, settings=metrics.settings | {"federation.strategy": "fedprox"})
    assert "FedProx" in text and "FedAvg" not in text and "lowworm" not in text
    assert "federation.proximal_mu" in settings and not [key for key in settings if key.startswith("elm.")]
    assert "doi:10.17632/tmpkt2mfkg.2" in words(methods(replace(metrics, data=replace(metrics.data, name="polish"))))


def test_the_checklist_has_every_item_once_and_points_only_to_sections_that_exist(metrics):
    def spelled_out(numbers):
        for entry in ", ".join(numbers).replace("–, ", "").removesuffix(", –").split(", "):
            first, _, last = entry.partition("–")
            yield from (first[:-1] + chr(c) for c in range(ord(first[-1]), ord(last or first[-1]) + 1))

    def published(items, parts):
        return sorted(f"{n}{letter}" for n in range(1, items + 1) for letter in "abcdefg"[: parts.get(n, 0)] or [""])

    ai_parts = {3: 3, 5: 2, 6: 3, 8: 3, 9: 3, 12: 7, 18: 6, 20: 3, 23: 2, 27: 3}
    assert sorted(spelled_out(item.ai for item in ITEMS)) == published(27, ai_parts)
    cluster_parts = {3: 2, 4: 2, 6: 2, 7: 4, 8: 7, 10: 3, 12: 2, 13: 2, 16: 3}
    assert sorted(spelled_out(item.cluster for item in ITEMS)) == published(19, cluster_parts)
    bare = replace(metrics, equation=None, sample_size=None)
    rows = {row[0]: row[3:] for row in run_sections(bare)[-1].blocks[-1].rows}
    assert rows["The full model"] == rows["Sample size"] == ["–", "all of it"]


def test_sections_without_data_leave_themselves_out(metrics):
    def stripped(entry):
        return replace(entry, groups={}, curves={}, calibration=None, site_ratios={}, confusion=None)

    absent = dict.fromkeys(("characteristics", "across_sites", "sample_size", "equation", "selection"))
    models = {name: stripped(entry) for name, entry in metrics.models.items()}
    bare = replace(metrics, **absent, importance={}, searches={}, choices={}, models=models)
    names = [section.name for section in run_sections(bare)]
    assert names == ["answers", "participants", "performance", "methods", "settings", "checklist"]
    assert "Of every 100 children" in run_page(as_json(bare))


def test_the_saved_tables_give_the_regressions_risks_without_the_software(demo_run):
    out, people = demo_run[0], questionnaire(200).assign(family_history="yes", ethnicity="black", respondent="family")
    people["age"], people["sex"] = people.age.clip(12, 36) // 2 * 2, people.sex.map({"f": "female", "m": "male"})
    expected = client.load_model(out / "models" / "logistic").predict(people)
    people["Questionnaire score"] = people.filter(regex=r"^A\d").sum(axis=1)
    log_odds = np.zeros(len(people))
    for term, coefficient, ratio, _ in table(out, "odds_ratios").to_numpy():
        (name, _, category), knot = term.split(",")[0].partition(": "), term.partition(" above ")[2]
        value = 1 if term == "Intercept" else people[name] == category if category else people[name]
        log_odds += (weight := float(coefficient.replace("−", "-"))) * (
            np.maximum(value - float(knot), 0) if knot else value
        )
        assert term == "Intercept" or float(ratio.split()[0]) == pytest.approx(np.exp(weight), abs=1e-3)
    assert log_odds.tolist() == pytest.approx(logit(expected.probability).tolist(), abs=1e-3)

    total = np.zeros(len(people))
    for name, answers in table(out, "points").to_numpy():
        points = dict(pair.strip().split(" → ") for pair in answers.split(";"))
        total += [int(points[str(answer).removesuffix(".0")]) for answer in people[name.split(" in ")[0]]]
    risks = table(out, "points_to_risk").astype({"Total": int})
    flags = total >= risks.Total[risks.Decision == "flag"].min()
    assert (flags == expected.flag).mean() > 0.97
    middle = risks[~risks.Risk.str.contains("[<>]")]
    on_paper = np.interp(total, middle.Total, logit(middle.Risk.str.rstrip("%").astype(float) / 100))
    assert np.abs(expit(on_paper) - expected.probability).max() < 0.05


def test_every_table_and_figure_is_saved_and_a_lost_report_overwrites_none(demo_run, metrics, tmp_path):
    out = shutil.copytree(demo_run[0], tmp_path / "run")
    for block in (
        block for section in run_sections(metrics) for block in section.blocks if not isinstance(block, Text)
    ):
        if isinstance(block, Table):
            own = table(out, block.name)
            assert [list(own), *own.to_numpy().tolist()] == [list(row) for row in (block.headers, *block.rows)]
        else:
            assert ElementTree.parse(out / "figures" / f"{block.name}.svg").getroot().tag.endswith("svg")
        assert block.title in (out / "captions.txt").read_text()
    page = (out / "report.html").read_text()
    (out / "report.html").unlink()
    (out / "methods.txt").write_text("An author's own words")
    reopen_run(RunFolder(out))
    assert (out / "report.html").read_text() == page and (out / "methods.txt").read_text() == "An author's own words"


@pytest.mark.parametrize(
    ("estimate", "text"),
    [
        ((0.0003, 0.00012, 0.0005), "+0.0003 (+0.0001 to +0.0005)"),
        ((-0.01, -0.02, -0.00002), "−0.01000 (−0.02000 to −0.00002)"),
        ((0.0001, -0.0002, 0.0004), "+0.000 (+0.000 to +0.000)"),
    ],
)
def test_an_interval_that_excludes_zero_does_not_round_to_it(estimate, text):
    assert signed(Estimate(*estimate)) == text


def test_lines_differ_without_colour_and_where_they_coincide():
    styles = line_styles(8)
    assert len({own["marker"] for own in styles}) == len({own["markevery"] for own in styles}) == 8


def test_a_sweep_says_whether_its_runs_share_test_rows(metrics):
    def said(name, **changed):
        first = replace(metrics, evaluation=replace(metrics.evaluation, name=name))
        second = replace(first, settings=first.settings | changed)
        return sweep_page([SweepRun(str(n), {}, own, None) for n, own in enumerate((first, second))])

    assert "the same rows" in said("holdout", scaler="robust") and "the same rows" in said("nested", seed=1)
    assert "different rows" in said("holdout", seed=1) and "different rows" in said("nested", **{"data.seed": 1})
    assert "different rows" in said("holdout", **{"federation.clients": 4})


@pytest.mark.parametrize("kind", ["cnn_lstm", "gso_elm"])
def test_run_folders_stored_in_format_1_still_make_a_page(kind):
    metrics = RunFolder(ROOT / "tests" / "stored" / "version1" / kind).metrics()
    assert f"{metrics['models'][kind]['auc']:.3f}" in run_page(metrics)
