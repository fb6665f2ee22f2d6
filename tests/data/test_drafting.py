"""A drafted schema reads its own files, and proposes nothing unfit as an input."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import yaml

from data.drafting import draft_schema
from data.table import read_tables
from runs.errors import UserError
from tests.data.clinic import ITEMS, answers, as_csv, as_workbook, coded, in_events, read_with, rows_of, settings_from

FRAME = coded(answers(60))
INPUTS = [*ITEMS, "age", "sex"]


def draft(paths, *arguments):
    return draft_schema([table for path in paths for table in read_tables(path)], settings_from(*arguments))


def inputs_of(text):
    content = yaml.safe_load(text)
    return content.get("items", {}) | content.get("covariates", {})


def test_nothing_that_identifies_dates_or_sums_is_an_input(tmp_path):
    generator = np.random.default_rng(0)
    unfit = {
        "": np.arange(60),
        "Unnamed": np.arange(60) + 1,
        "contact": generator.integers(7_000_000_000, 8_000_000_000, 60),
        "area": generator.choice(["01234", "04321", "20001"], 60),
        "ChildName": generator.choice(["aa", "bb", "cc"], 60),
        "zip": generator.choice([10001, 94105], 60),
        "visit": generator.choice(["03/04/2025", "05/04/2025"], 60),
        "screen_date": generator.choice([45001, 45002, 45003], 60),
        "outcome_complete": generator.choice([0, 2], 60),
        "Progress": generator.choice([50, 100], 60),
        "points": FRAME[ITEMS].sum(axis=1),
    }
    text = draft([as_csv(pd.concat([pd.DataFrame(unfit), FRAME], axis=1), tmp_path / "f.csv")])
    assert list(inputs_of(text)) == INPUTS and yaml.safe_load(text)["site"] == ["clinic"]
    assert len(read_with(tmp_path / "f.csv", schema=text).records) == 60


def test_missing_codes_are_proposed_and_stay_out_of_the_range(tmp_path):
    frame = FRAME.astype(object).assign(weight=np.r_[99, 60:119])
    frame.loc[:2, "q1"], frame.loc[3, "age"], frame.loc[4, "q2"], frame.loc[5, "q3"] = -9, 999, "UNK", 9
    inputs = inputs_of(draft([as_csv(frame, tmp_path / "f.csv")]))
    assert {name: spec["missing"] for name, spec in inputs.items() if "missing" in spec} == {
        "q1": ["-9"], "q2": ["UNK"], "q3": ["9"], "age": ["999"]}  # fmt: skip
    assert inputs["q1"]["range"] == inputs["q2"]["range"] == [0, 1] and inputs["age"]["range"][1] <= 30


def test_every_file_sheet_and_setting_is_used(tmp_path):
    sheets = {"a": rows_of(FRAME.assign(age=[5, 55] * 30)), "b": rows_of(FRAME.assign(age=[3, 20, 44] * 20))}
    paths = [
        as_workbook(sheets, tmp_path / "f.xlsx"),
        as_csv(FRAME.assign(sex=[1, 2] * 30, age=70), tmp_path / "g.csv"),
    ]
    text = draft(paths, "data.sheet=all", "data.missing=[44]", "data.values={sex: {1: male, 2: female}}")
    assert inputs_of(text)["age"] == {"range": [3, 70], "missing": ["44"]}
    assert read_with(paths[1], schema=text).records.values[:2, 7].tolist() == [1, 0]


@pytest.mark.parametrize(
    "more", [{"outcome": [0, 1] * 30}, {"dx": [0, 1, 2] * 20}, {"dx": 1, "family_dx": [0, 1] * 30}]
)
def test_a_doubtful_label_is_asked_for(tmp_path, more):
    with pytest.raises(UserError, match="Which column is the label"):
        draft([as_csv(FRAME.assign(**more), tmp_path / "f.csv")])


@pytest.mark.parametrize(("header", "unit"), [("Age_Mons", "months"), ("age (yrs)", "years"), ("age", None)])
def test_an_ages_header_gives_its_unit(tmp_path, header, unit):
    assert (
        inputs_of(draft([as_csv(FRAME.rename(columns={"age": header}), tmp_path / "f.csv")]))[header].get("unit")
        == unit
    )


def test_a_number_too_large_to_hold_is_text(tmp_path):
    assert (
        "1e999"
        in inputs_of(draft([as_csv(FRAME.assign(x=["1e999", "1"] * 30), tmp_path / "f.csv")]))["x"]["categories"]
    )


def test_a_label_with_five_values(tmp_path):
    path = as_csv(FRAME.drop(columns="dx").assign(num=[0, 1, 2, 3, 4] * 12), tmp_path / "f.csv")
    assert "negative: [...] for 0, 1, 2, 3, 4." in draft([path], "data.columns={label: num}")
    text = draft([path], "data.columns={label: num}", "data.values={label: {0: no, 1: yes, 2: yes, 3: yes, 4: null}}")
    assert read_with(path, schema=text).records.labels.tolist() == [0, 1, 1, 1] * 12


def test_a_file_without_a_header_gets_columns(tmp_path):
    path = as_csv(rows_of(FRAME[[*INPUTS, "dx"]])[1:], tmp_path / "f.csv")
    dataset = read_with(path, schema=draft([path], "data.columns={label: column9}"))
    np.testing.assert_array_equal(dataset.records.values[:, :7], FRAME[INPUTS[:7]])


def test_a_labelled_code_for_missing_is_proposed(tmp_path):
    frame = FRAME.assign(age=[33, *FRAME.age[1:]])
    pyreadstat.write_sav(frame, tmp_path / "f.sav", variable_value_labels={"age": {33: "Not asked"}})
    assert inputs_of(draft([tmp_path / "f.sav"]))["age"]["missing"] == ["33"]


# Name, kind, label, choices, validation, lowest, highest, identifier.
PROJECT = [
    ("study_no", "text", "Study number", "", "", "", "", ""),
    ("guardian", "text", "Guardian", "", "", "", "", "y"),
    ("born_in", "dropdown", "Place of birth", "1, Here | 2, Elsewhere", "", "", "", "y"),
    ("intro", "descriptive", "Please answer all", "", "", "", "", ""),
    ("weight", "text", "<b>Weight</b>", "", "number", "5", "30", ""),
    ("twin", "radio", "Twin?", "1, Yes | 2, No | 9, Don't know", "", "", "", ""),
    ("worry", "checkbox", "Worries", "1, Speech | 2, Sleep, or food", "", "", "", ""),
    *((f"f{n}", "radio", f"How often, {n}?", "1, Never | 2, At times | 3, Often", "", "", "", "") for n in (1, 2, 3)),
    ("f_all", "calc", "All", "[f1]+[f2]+[f3]", "", "", "", ""),
    ("final_dx", "radio", "Final view", "1, Yes | 2, No", "", "", "", ""),
]


@pytest.fixture
def project(tmp_path):
    """A dictionary, and the raw and the label export of four records in two events."""
    header = ["Variable / Field Name", "Form Name", "Section Header", "Field Type", "Field Label", *"cnvlhi"]
    rows = [[name, "form", "", kind, label, choices, "", *rest] for name, kind, label, choices, *rest in PROJECT]
    columns = {
        ("weight", "Weight"): ([9.5, 12, 14, 20], None),
        ("twin", "Twin?"): ([1, 2, 9, 2], {1: "Yes", 2: "No", 9: "Don't know"}),
        ("worry___1", "Worries (choice=Speech)"): ([1, 0, 0, 1], {0: "Unchecked", 1: "Checked"}),
        ("worry___2", "Worries (choice=Sleep, or food)"): ([0, 0, 1, 1], {0: "Unchecked", 1: "Checked"}),
        **{(f"f{n}", f"How often, {n}?"): ([n, 1, 2, 3], {1: "Never", 2: "At times", 3: "Often"}) for n in (1, 2, 3)},
        ("final_dx", "Final view"): ([1, 2, 2, 1], {1: "Yes", 2: "No"}),
    }
    wide = pd.DataFrame({"record_id": range(1, 5)} | {name: codes for (name, _), (codes, _) in columns.items()})
    raw = in_events(wide, ["final_dx"], list(wide.columns[1:-1])).fillna({"worry___1": 0, "worry___2": 0})
    labels = raw.replace({name: words for (name, _), (_, words) in columns.items() if words})
    labels = labels.rename(
        columns=dict(list(columns)) | {"record_id": "Study number", "redcap_event_name": "Event Name"}
    )
    raw = raw.rename(columns={"record_id": "study_no"})
    return [as_csv(table, tmp_path / f"{n}.csv") for n, table in enumerate([[header, *rows], raw, labels])]


@pytest.mark.parametrize("with_export", [None, 1, 2])
def test_a_schema_from_the_dictionary_reads_both_exports_alike(project, with_export):
    text = draft([project[with_export]] if with_export else [], f"data.dictionary={project[0]}")
    assert list(inputs_of(text)) == ["f1", "f2", "f3", "weight", "twin", "worry___1", "worry___2"]
    expected = [[1, 2, 3, 9.5, 1, 1, 0], [1, 1, 1, 12, 0, 0, 0], [2, 2, 2, 14, np.nan, 0, 1], [3, 3, 3, 20, 0, 1, 1]]
    for export in project[1:]:
        dataset = read_with(export, schema=text)
        np.testing.assert_array_equal(dataset.records.values, expected)
        assert dataset.records.labels.tolist() == [1, 0, 0, 1] and dataset.unlabelled is None


def test_the_dictionary_also_explains_an_export_to_a_schema_in_words(project):
    schema = "label: {headers: [final_dx]}\nid: [study_no]\n"
    schema += "items: {f1..f3: {answers: {2: [never], 1: [at times], 0: [often]}}}"
    for export in project[1:]:
        dataset = read_with(export, f"data.dictionary={project[0]}", schema=schema)
        assert dataset.records.values.tolist() == [[2, 1, 0], [2, 2, 2], [1, 1, 1], [0, 0, 0]]
    with pytest.raises(UserError, match="not a REDCap data dictionary"):
        read_with(project[1], f"data.dictionary={project[2]}", schema=schema)
