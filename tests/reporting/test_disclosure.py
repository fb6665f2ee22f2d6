"""Tries to recover a count of one to four from what a coordinator writes."""

import json
import re
from dataclasses import fields, replace
from itertools import combinations

import numpy as np
import pytest

from data.site import Site
from data.split_plans import plan_splits
from evaluation import findings
from evaluation import metrics as records
from evaluation.measures import TestSums
from evaluation.metrics import as_json
from evaluation.outcomes import Grouping, HeldOut, ScoredRows, Scores
from evaluation.results import assemble
from evaluation.summary import rule_sensitivity, summarise, training_sums
from reporting.disclosure import require_reportable, withhold_from_search, withhold_small_counts
from reporting.paper import write_report
from reporting.small_counts import safe_parts
from runs.arrays import add_up
from runs.errors import UserError
from tests.deployment.consortium import Consortium, run_settings
from tests.support import csv_rows, questionnaire, read, saved

ITEMS = [f"A{n}" for n in range(1, 11)]
COUNTS = ("Rows", "Positive", "Negative")


def table_cells(name, rows, total):
    """Each known row of a table, and what they leave of its total."""
    rows = [np.array(row, dtype=float) for row in rows]
    yield from ((name, row) for row in rows)
    if total is not None:
        yield f"the rest of {name}", np.array(total) - sum(rows)


def classes(own):
    return [own.get("rows", own.get("n")) - own["positives"], own["positives"]]


def by_flag(own, label):
    """A class's rows that are not flagged and flagged, by any of the ways that its measures allow."""
    (negatives, positives), tp, fp = classes(own), None, None
    if own["recall"] is not None:
        tp = own["recall"] * positives
    if own["specificity"] is not None:
        fp = (1 - own["specificity"]) * negatives
    if own["accuracy"] is not None or own["precision"] is not None or own["f1"] is not None or own["confusion"]:
        assert (tp is not None or not positives) and (fp is not None or not negatives)  # else these would give them
    flagged = [fp, tp][label]
    return None if flagged is None else [classes(own)[label] - flagged, flagged]


def of_a_model(name, own):
    totals = np.array(classes(own))
    yield name, totals
    for by, groups in own["groups"].items():
        yield from table_cells(f"{name} by {by}", map(classes, groups.values()), totals)
    for label in (0, 1):
        overall = by_flag(own, label)
        yield f"{name}'s flags", overall or []
        assert overall or not totals[label] or not own["predictive_values"]
        for by, groups in own["groups"].items():
            rows = [row for group in groups.values() if (row := by_flag(group, label))]
            yield from table_cells(f"{name}'s flags by {by}", rows, overall)
            if rows and overall is None and sum(map(sum, rows)) == totals[label]:
                yield f"{name}'s flags, added up by {by}", np.sum(rows, axis=0)
        # Every cut of the ranking that some curve or the threshold shows, as the rows of this class above it.
        curves, cuts = own["curves"], [0, totals[label], *(overall or [])[1:]]
        cuts += [
            rate * totals[label]
            for rate in curves.get("roc", {}).get(["false_positive_rate", "sensitivity"][label], [])
        ]
        cuts += list(np.cumsum(curves.get("distribution", {}).get(["negative", "positive"][label], [])[::-1]))
        if points := curves.get("calibration"):
            cuts += list(
                np.cumsum(
                    (np.array(points["positives"]) * (2 * label - 1) + np.array(points["rows"]) * (1 - label))[::-1]
                )
            )
        yield f"{name}'s curves", np.diff(np.sort(cuts))


def of_profiles(content):
    labels, sites = (content["characteristics"][part].values() for part in ("by_label", "by_site"))
    for profile in (*labels, *sites):
        yield "incomplete", [profile["incomplete"] or 0]
        for field, categories in profile["counts"].items():
            known = [[n] for n in (*categories.values(), profile["missing"].get(field, 0)) if n is not None]
            yield from table_cells(field, known, [profile["rows"]])
        hidden = [item for item in ITEMS if item in profile["counts"] and profile["counts"][item]["1"] is None]
        assert not hidden or findings.SCORE not in profile["means"]
    counts = {
        f"blank {f}": (lambda p, f=f: p["missing"].get(f, 0), total) for f, total in content["data"]["missing"].items()
    }
    counts |= {sex: (lambda p, sex=sex: p["counts"]["sex"][sex], None) for sex in next(iter(labels))["counts"]["sex"]}
    for name, (count, total) in counts.items():
        for parts in (labels, sites):
            if parts and None not in map(count, parts) and sum(p["rows"] for p in parts) == content["data"]["rows"]:
                total = sum(map(count, parts))
        for parts in (labels, sites):
            yield from table_cells(name, [[count(p)] for p in parts if count(p) is not None], total and [total])


def recoverable(content):
    """The names of all figures from which a count of one to four follows."""
    data, evaluation, sites = content["data"], content["evaluation"], content["data"]["sites"].values()
    tested = classes(content["models"]["chosen"])
    splits = [own for own in evaluation["splits"].values() if own]
    found = [
        *table_cells("sites", map(classes, sites), classes(data)),
        *table_cells("sites' test rows", [classes(own["test"]) for own in sites if own["test"]], tested),
        *table_cells("splits", [classes(own["test"]) for own in splits], tested),
        *(("a site's training rows", np.subtract(classes(own), classes(own["test"]))) for own in sites if own["test"]),
        *of_profiles(content),
        (
            "repeats",
            [data["repeats"] or 0, data["people_with_several_rows"] or 0, data["rows"] - (data["people"] or 0)],
        ),
        ("undecided", [evaluation["undecided_by_rule"] or 0]),
    ]
    if evaluation["wanted_sensitivity"] is not None:
        cases = data["positives"] - tested[1] * (evaluation["name"] == "holdout")
        found.append(("wanted sensitivity", [cases * (1 - evaluation["wanted_sensitivity"])]))
    trained = data["rows"] - sum(tested) * (evaluation["name"] == "holdout")
    for term in (content["equation"] or {"terms": []})["terms"]:
        if term["field"] in ITEMS and term["fill"] is not None:
            found.append(("an item's mean", [trained * term["fill"], trained * (1 - term["fill"])]))
    for name, own in content["models"].items():
        found += of_a_model(name, own)
    return {name for name, counts in found if any(0.5 < count < 4.5 for count in np.ravel(counts))}


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    table, generator = questionnaire(6000), np.random.default_rng(0)
    for column, share in (("sex", 0.02), ("age", 0.01), ("A1", 0.004)):
        table[column] = table[column].astype(object).mask(generator.random(len(table)) < share)
    table.loc[generator.random(len(table)) < 0.01, "id"] = "twice"
    return read(saved(table, tmp_path_factory.mktemp("pool") / "pool.csv"))


def study_of(pool, sizes, evaluation, named, generator):
    """The exact and the withheld metrics of a model that adds noise to the score."""
    rows = np.split(generator.permutation(len(pool.records))[: sum(sizes)], np.cumsum(sizes)[:-1])
    sites = [Site.from_dataset(f"site {number}", pool[own]) for number, own in enumerate(rows)]
    settings, names = run_settings(f"evaluation={evaluation}"), [site.name for site in sites]
    plan = plan_splits(settings.evaluation, 0, names)
    summary, held = summarise(sites, plan, names[:named]), HeldOut.of(sites, plan.tested, names[:named])
    require_reportable(summary)
    odds = np.nansum(held.records.values[:, :10], axis=1) - 4 + generator.normal(size=len(held.records))
    sums = TestSums.of(ScoredRows(held, {"chosen": Scores(odds, odds > -1)}, Grouping(names[:named], (20, 28))))
    importance = {"importance": np.zeros(len(pool.schema.fields)), "importance_rows": np.ones(1)}
    exact, training = (
        assemble(settings, pool.schema, plan, summary, sums, importance),
        add_up(training_sums(site, plan.final) for site in sites),
    )
    exact = replace(
        exact, evaluation=replace(exact.evaluation, wanted_sensitivity=rule_sensitivity(pool.schema, training))
    )
    return as_json(exact), as_json(withhold_small_counts(exact, pool.schema, summary, sums, training))


def test_no_small_count_can_be_worked_out_in_studies_of_many_shapes(pool):
    generator, leaks = np.random.default_rng(0), set()
    for number in range(30):
        evaluation = ("holdout", "nested", "leave_site_out")[number % 3]
        sizes = generator.choice([8, 30, 60, 200], generator.integers(3, 7)) + np.array([100]) * (number % 2)
        named = len(sizes) if evaluation == "leave_site_out" else generator.choice([0, 2, len(sizes), len(sizes)])
        exact, shown = study_of(pool, [*sizes[:-1], 150], evaluation, named, generator)
        assert not recoverable(shown), number
        assert shown["models"]["chosen"]["auc"] == exact["models"]["chosen"]["auc"]
        leaks |= recoverable(exact)
    # The same search finds them in the exact figures.
    assert leaks >= {"sites", "splits", "chosen's flags", "chosen's curves", "sex", "blank age", "wanted sensitivity"}


def test_a_study_without_small_counts_keeps_its_exact_results(pool):
    in_file = [pool.schema.position(field) for field in ("A1", "age", "sex")]
    complete = pool[~np.isnan(pool.records.values[:, in_file]).any(axis=1) & (pool.ids != "twice")]
    exact, shown = study_of(complete, [1800] * 3, "nested", 3, np.random.default_rng(0))
    roc, exact_roc = (own["models"]["chosen"]["curves"]["roc"] for own in (shown, exact))
    between = np.interp(roc["false_positive_rate"], exact_roc["false_positive_rate"], exact_roc["sensitivity"])
    assert len(between) > 50 and np.median(np.abs(between - roc["sensitivity"])) < 0.002
    for content in (exact, shown):
        content["withheld"] = None
        for own in content["models"].values():
            own["curves"] = list(own["curves"])
    assert shown == exact


def test_a_paired_difference_is_withheld_when_the_two_disagree_on_a_few(pool):
    for seed in range(8):
        exact, shown = study_of(pool, [100] * 3, "nested", 0, np.random.default_rng(seed))
        for rate, among in (("recall", 1), ("specificity", 0)):
            if difference := shown["models"]["chosen"]["versus"]["score_rule"][rate]:
                # Agresti and Min's interval, solved for the two kinds of disagreement.
                n = classes(exact["models"]["chosen"])[among]
                net, reach = difference["value"] * n, (difference["high"] - difference["low"]) / 2 / 1.959964
                both = (reach * (n + 2)) ** 2 + net**2 / (n + 2) - 1
                assert not any(0.5 < count < 4.5 for count in ((both + net) / 2, (both - net) / 2))


def test_no_choice_of_shown_rows_leaves_a_small_rest():
    generator = np.random.default_rng(0)
    for _ in range(200):
        table = generator.choice([0, 1, 3, 5, 9, 40], (5, 2))
        shown = safe_parts(dict(enumerate(table[:4])), table.sum(axis=0))
        for some in (own for size in range(1, len(shown) + 1) for own in combinations(shown, size)):
            assert not np.isin(
                [table[list(some)].sum(axis=0), table.sum(axis=0) - table[list(some)].sum(axis=0)], range(1, 5)
            ).any()
    assert safe_parts({"a": [50, 1], "b": [30, 20], "c": [90, 9], "d": [9, 0]}, [179, 30]) == ["c", "d"]


def test_a_search_with_two_mistakes_shows_neither_its_accuracy_nor_its_fitness():
    trials = [{"accuracy": 0.9, "loss": 0.3, "fitness": 0.6}, {"accuracy": 0.99, "loss": 0.1, "fitness": 0.89}]
    search = records.SearchSummary(chosen={}, validation=trials[1], best_by_generation=[0.6, 0.89], loss_by_round=[])
    search, shown = withhold_from_search(search, trials, 200)
    assert shown == [trials[0], search.validation] and search.best_by_generation == [0.6, None]
    assert search.validation == {"accuracy": None, "loss": 0.1, "fitness": None}


def test_a_clinic_with_one_positive_child_is_in_no_file_of_the_coordinator(tmp_path, monkeypatch):
    sites = Consortium(tmp_path, monkeypatch, rows=(200, 120, 150), share_totals=True)
    table = questionnaire(61, 9).assign(A1=0)
    sites.add(
        "Zq7",
        table.assign(**{"class": np.where(table.index == table[ITEMS].sum(axis=1).idxmax(), "yes", "no")}),
        share_totals=True,
    )
    for seed, (name, size) in enumerate(zip("abc", (200, 120, 150), strict=True)):
        sites.write(name, questionnaire(size, seed).assign(A1=(np.arange(size) < 1).astype(int)))
    content = sites.run("study")
    assert "A1" not in content["equation"]["blanks"] and "A2" in content["equation"]["blanks"]
    assert not recoverable(content) and len(content["data"]["sites"]) == 2
    assert json.dumps(content).count("Zq7") == 1 and "Zq7" in content["deployment"]["sites"]
    write_report(records.read_metrics(content), out := tmp_path / "study")
    assert "one to four" in (out / "report.html").read_text() and len(tables := list(out.rglob("*.csv"))) > 5
    assert not any("Zq7" in file.read_text() for file in (*tables, *out.rglob("*.svg")))
    for row in (row for table in out.glob("tables/*.csv") for row in csv_rows(table)):
        assert not any(re.fullmatch(r"[1-4]( \(.*%\))?", cell) for name, cell in row.items() if name in COUNTS), row
    own = json.loads((sites.results("Zq7", "study") / "metrics.json").read_text())
    assert own["data"]["positives"] == 1 and own["withheld"] is None


def test_a_study_with_a_few_positive_test_rows_is_refused(pool):
    with pytest.raises(UserError, match="fewer than 5 of one label"):
        study_of(pool, [10] * 3, "holdout", 0, np.random.default_rng(0))


def test_every_field_of_the_metrics_has_been_considered():
    """A new field may hold a count of people, or a rate of a known total. Withhold it, or else add it here."""
    considered = {
        records.Metrics: "main_model delivered verdict data evaluation models importance settings seed "
        "versions choices searches federation_versus selection deployment characteristics "
        "across_sites sample_size equation validation privacy withheld",
        records.ModelResults: "n positives accuracy precision recall specificity f1 auc intervals confusion "
        "trained_on description method threshold loss brier calibration site_ratios versus "
        "predictive_values groups curves",
        records.Comparison: "n positives auc accuracy recall specificity verdict",
        records.DataSummary: "name rows positives people people_with_several_rows repeats prevalence follow_up "
        "missing synthetic instrument label_meaning label_cutoff score_rule are_children "
        "units gives_label_away score_runs_backwards partition sites files "
        "external_label_meaning external_is_synthetic repeats_across_sites "
        "test_rows_repeating_a_training_row test_patterns_seen_in_training",
        records.EvaluationSummary: "name external_data label_cutoff follow_up score_runs_backwards splits "
        "undecided_by_rule prevalence prevalence_was_set wanted_sensitivity",
        records.FollowUp: "unlabelled labelled_share_below_cutoff labelled_share_from_cutoff gap",
        records.SearchSummary: "chosen validation best_by_generation loss_by_round threshold",
        records.Choice: "family losses threshold settings",
        findings.Profile: "rows incomplete missing counts means",
        findings.Characteristics: "by_label external by_site",
    }
    for record, names in considered.items():
        assert {field.name for field in fields(record)} <= set(names.split()), record


def test_a_few_unlabelled_rows_are_not_counted(tmp_path):
    table = questionnaire(603)
    table.loc[600:, "class"] = ""
    exact, shown = study_of(read(saved(table, tmp_path / "f.csv")), [600], "nested", 0, np.random.default_rng(0))
    assert exact["data"]["follow_up"]["unlabelled"] == 3
    assert not any(shown["data"]["follow_up"].values()) and not any(shown["evaluation"]["follow_up"].values())
