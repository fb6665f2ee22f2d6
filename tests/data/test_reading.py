"""A table in the forms that people save it gives the clean file's matrix, or a message that names the cause."""

import csv
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from data import table
from data.schema import load_schema
from runs.errors import UserError
from tests.support import HEADER, questionnaire, read, saved

FRAME = questionnaire(30)
ITEMS = HEADER[1:11]


def assert_clean(dataset, frame=FRAME):
    expected = np.c_[frame[[*ITEMS, "age"]], frame.sex == "m", frame.jaundice == "yes"].astype(float)
    np.testing.assert_array_equal(dataset.records.values[:, :13], expected)
    np.testing.assert_array_equal(dataset.records.labels, frame["class"] == "yes")


def in_some_form(seed):
    """The table's rows, as one person might have typed them."""
    generator = np.random.default_rng(seed)

    def pick(*options):
        return options[generator.integers(len(options))]

    frame, expected = FRAME.astype(str), FRAME.astype(dict.fromkeys(ITEMS, float))
    no, yes = pick(("0", "1"), ("No", "Yes"), ("FALSE", "TRUE"), (" n", "Y "), ("0.0", "1.0"))
    frame[[*ITEMS, "jaundice", "class"]] = frame[[*ITEMS, "jaundice", "class"]].replace(
        {"0": no, "no": no, "1": yes, "yes": yes}
    )
    frame["sex"] = frame.sex.map(pick({"f": "Female", "m": "MALE"}, {"f": "'f'", "m": "'m '"}, {"f": "F.", "m": "M."}))
    frame["age"] = frame.age.str.replace(".", pick(".", ","))
    frame.loc[3, "A2"], expected.loc[3, "A2"] = pick("", "?", "NA", "n/a", " "), np.nan
    frame["Remarks"] = pick("", "naïve, très; gai", "it's 5\" tall", "two\nlines")
    frame["Total score"] = "3"
    frame = frame[generator.permutation(frame.columns)]
    respell = pick(str, str.upper, lambda h: f" {h.title()}:", lambda h: h.replace("A", "a_"))
    rows = [list(map(respell, frame.columns)), *frame.to_numpy().tolist()]
    for _ in range(pick(0, 3)):
        rows.insert(generator.integers(1, len(rows) + 1), pick([], [""] * frame.shape[1]))
    return pick([], [["Synthetic screening, 2026; résumé"], []], [[""] * frame.shape[1]]) + rows, expected, pick


@pytest.mark.parametrize("seed", range(120))
def test_any_usual_text_form_reads_the_same(tmp_path, seed):
    rows, expected, pick = in_some_form(seed)
    text = io.StringIO()
    quoting = pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
    csv.writer(text, delimiter=pick(*",;\t|"), lineterminator="\r\n", quoting=quoting).writerows(rows)
    content = text.getvalue().replace("\r\n", pick("\r\n", "\n", "\r"))
    path = tmp_path / pick("f.csv", "f.tsv", "f.txt", "F.CSV")
    path.write_bytes(content.encode(pick("utf-8", "utf-8-sig", "utf-16", "cp1252")))
    assert_clean(read(path), expected)


@pytest.mark.parametrize("seed", range(10))
def test_any_usual_workbook_reads_the_same(tmp_path, seed):
    rows, expected, _ = in_some_form(seed)
    book = openpyxl.Workbook()
    book.active.append(["Read me: age is in months"])
    sheet = book.create_sheet("Records")
    for row in rows:
        sheet.append([{"0": 0, "1": 1, "TRUE": True, "FALSE": False}.get(cell, cell) for cell in row])
    book.save(tmp_path / "f.xlsx")
    assert_clean(read(tmp_path / "f.xlsx"), expected)


def as_arff(frame):
    header = "".join(f"@ATTRIBUTE '{name}' {'numeric' if name == 'age' else '{x}'}\n" for name in frame)
    return f"% synthetic\n@relation test\n{header}\n@data\n" + frame.to_csv(header=False, index=False, quotechar="'")


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_arff_and_wekas_quotes(tmp_path, line_end):
    frame = FRAME.assign(place="Korea, South")
    (tmp_path / "f.arff").write_text(as_arff(frame), encoding="utf-8-sig", newline=line_end)
    frame.to_csv(tmp_path / "f.csv", index=False, quotechar="'")
    assert_clean(read(tmp_path / "f.arff"))
    assert_clean(read(tmp_path / "f.csv"))


def test_spss_codes_mean_what_their_labels_say(tmp_path):
    frame = FRAME.assign(sex=1.0 + (FRAME.sex == "f"), **{"class": 2.0 - (FRAME["class"] == "no")})
    labels = {"sex": {1: "Male", 2: "Female"}, "class": {1: "No", 2: "Yes"}, "A1": {0: "typical", 1: "a concern"}}
    pyreadstat.write_sav(frame, tmp_path / "f.sav", variable_value_labels=labels)
    assert_clean(read(tmp_path / "f.sav"))


@pytest.mark.parametrize(
    ("schema", "answer", "points"),
    [
        ("qchat10", "A", [10]),
        ("qchat10", "c", range(1, 11)),
        ("qchat10", "E", range(1, 10)),
        ("aq10_child", "Definitely Agree", [1, 5, 7, 10]),
        ("aq10_adolescent", "slightly agree", [1, 5, 8, 10]),
        ("aq10_adult", "Disagree", [2, 3, 4, 5, 6, 9]),
    ],
)
def test_raw_answers_are_scored_by_the_schema(tmp_path, schema, answer, points):
    frame = FRAME.drop(columns="age").assign(**dict.fromkeys(ITEMS, answer))
    values = read(saved(frame, tmp_path / "f.csv"), schema).records.values
    assert (np.flatnonzero(values[0, :10]) + 1).tolist() == list(points)


SEX_AS_NUMBERS = FRAME.assign(sex=(FRAME.sex == "m").astype(int))
AGE_IN_YEARS = FRAME.assign(age=FRAME.age / 12)
OWN_LABELS = FRAME.replace({"class": {"yes": "refer", "no": "clear"}})


@pytest.mark.parametrize(
    ("frame", "message", "reading"),
    [
        (SEX_AS_NUMBERS, r"'sex'.*rows 2, 3, 4.*data\.values=\{sex", {"values": {"sex": {"0": "female", "1": "male"}}}),
        (OWN_LABELS, r"'class'.*data\.values=\{label", {"values": {"label": {"refer": "yes", "clear": "no"}}}),
        (AGE_IN_YEARS, r"'age'.*data\.age_unit=years", {"age_unit": "years"}),
        (FRAME.assign(Gender="f"), r"'sex' and 'Gender'.*data\.columns=\{sex", {"columns": {"sex": "sex"}}),
        (FRAME.rename(columns={"class": "Outcome"}), r"no column for label", {"columns": {"label": "outcome"}}),
        (FRAME.assign(A3=FRAME.A3 + 1), r"'A3'.*'2'", {"values": {"A3": {"1": "0", "2": "1"}}}),
    ],
)
def test_what_is_ambiguous_is_refused_until_the_named_setting_settles_it(tmp_path, frame, message, reading):
    path = saved(frame, tmp_path / "clinic.csv")
    with pytest.raises(UserError, match=rf"clinic\.csv.*{message}"):
        read(path)
    records = read(path, **reading).records
    np.testing.assert_allclose(records.values, read(saved(FRAME, tmp_path / "clean.csv")).records.values)
    np.testing.assert_array_equal(records.labels, FRAME["class"] == "yes")


def test_a_header_may_state_the_unit(tmp_path):
    values = read(saved(AGE_IN_YEARS.rename(columns={"age": "Age (years)"}), tmp_path / "f.csv")).records.values
    np.testing.assert_allclose(values[:, 10], FRAME.age)


def test_impossible_values_are_missing_and_unlabelled_rows_are_left_out(tmp_path):
    frame = FRAME.copy()
    frame.loc[4, "age"], frame.loc[[7, 9], "class"] = 383, ["", "?"]
    dataset = read(saved(frame, tmp_path / "f.csv"))
    assert np.isnan(dataset.records.values[4, 10]) and dataset.ids.tolist() == FRAME.id.drop([7, 9]).tolist()
    assert dataset.files[0].notes[:2] == [
        "age is impossible, so counts as missing, in row 6",
        "left out for lack of a label: rows 9, 11",
    ]


def test_an_unlisted_category_counts_as_other_and_is_reported(tmp_path):
    dataset = read(saved(FRAME.assign(ethnicity=["Black"] * 29 + ["Māori"]), tmp_path / "f.csv"))
    assert dataset.records.values[-2:, 14].tolist() == [1, 6]
    assert dataset.files[0].notes[0].endswith("counts as other, in row 31")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late_in_a_large_file(tmp_path, encoding):
    frame = questionnaire(8000)
    frame.loc[7999, "id"] = "Zoë Müller, résumé"
    frame.to_csv(tmp_path / "f.csv", index=False, encoding=encoding)
    assert read(tmp_path / "f.csv").ids[-1] == "Zoë Müller, résumé"


def test_one_unknown_label_is_refused(tmp_path):
    frame = FRAME.copy()
    frame.loc[4, "class"] = "maybe"
    with pytest.raises(UserError, match=r"'maybe' \(row 6\)"):
        read(saved(frame, tmp_path / "f.csv"))
    assert len(read(tmp_path / "f.csv", values={"label": {"maybe": None}}).records) == 29


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (",".join(HEADER), "no records"),
        (FRAME.to_csv(index=False, header=False), "no header row"),
        (FRAME.to_csv(index=False).replace("c5,", "c5,Jr,"), "more cells than headers in row 7"),
        (FRAME.to_csv(index=False).replace("c5,", '"c5,').replace("c9,", 'c9",'), "quote in row 7 is not closed"),
        (as_arff(FRAME).replace("\n", ",,,\n"), "ARFF file that a spreadsheet saved"),
    ],
)
def test_a_broken_file_is_named_as_such(tmp_path, content, message):
    (tmp_path / "f.csv").write_text(content)
    with pytest.raises(UserError, match=message):
        read(tmp_path / "f.csv")


def test_two_sheets_of_records_need_a_choice(tmp_path):
    with pd.ExcelWriter(tmp_path / "f.xlsx") as book:
        FRAME[:9].to_excel(book, sheet_name="2025", index=False)
        FRAME.to_excel(book, sheet_name="2026", index=False)
    with pytest.raises(UserError, match=r"data\.sheet="):
        read(tmp_path / "f.xlsx")
    assert_clean(read(tmp_path / "f.xlsx", sheet="2026"))


@pytest.mark.parametrize("suffix", ["csv", "arff", "xlsx", "sav"])
def test_mutated_files_give_a_result_or_a_clear_error(tmp_path, suffix):
    path = tmp_path / f"f.{suffix}"
    writers = {"csv": saved, "arff": lambda f, p: p.write_text(as_arff(f)), "sav": pyreadstat.write_sav}
    writers.get(suffix, lambda f, p: f.to_excel(p, index=False))(FRAME, path)
    original, refused = path.read_bytes(), 0
    for seed in range(60):
        generator = np.random.default_rng(seed)
        start, length = generator.integers(len(original)), generator.integers(1, 30)
        middle = [b"", generator.bytes(length), b'"', b"\n", b",", b"9" * 400][seed % 6]
        path.write_bytes(original[:start] + middle + (original[start + length :] if seed % 7 else b""))
        try:
            assert not np.isinf(read(path).records.values).any()
        except UserError as error:
            assert path.name in str(error)
            refused += 1
    assert refused


def test_limits_are_refused_before_the_file_is_parsed(tmp_path, monkeypatch):
    monkeypatch.setattr(pd, "read_csv", None)
    monkeypatch.setattr(pd, "read_excel", None)
    (tmp_path / "wide.csv").write_text("a," * 2500 + "\n" + "1," * 2500)
    book = openpyxl.Workbook()
    book.active["A1"], book.active["ZZ1000000"] = "id", 1
    book.save(tmp_path / "sparse.xlsx")
    with zipfile.ZipFile(tmp_path / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED) as bomb:
        bomb.writestr("xl/sharedStrings.xml", " " * 2_000_000)
    (tmp_path / "large.csv").write_text("a" * 1_000_001)
    (tmp_path / "long.csv").write_text("a,b\n" * 200)
    monkeypatch.setattr(table, "MAX_BYTES", 1_000_000)
    limits = {"wide.csv": "2,000 columns", "sparse.xlsx": "cells", "bomb.xlsx": "unpacks", "large.csv": "bytes"}
    for name, message in limits.items():
        with pytest.raises(UserError, match=message):
            read(tmp_path / name)
    monkeypatch.setattr(table, "MAX_ROWS", 100)
    with pytest.raises(UserError, match="100 rows"):
        read(tmp_path / "long.csv")


OWN_SCHEMA = """
label: {headers: [outcome], positive: [died], negative: [lived]}
covariates:
  weight: {range: [0, 6000]}
  blood: {categories: {A+: [], A-: [], "NA": [not applicable]}}
"""


def test_a_users_schema_serves_any_table_and_reads_only_what_it_names(tmp_path):
    (tmp_path / "s.yaml").write_text(OWN_SCHEMA)
    (tmp_path / "f.csv").write_text("total,blood,Weight,outcome\n9,a+,3100,died\n1,A-,2.5e3,lived\n1,NA,,0\n")
    records = read(tmp_path / "f.csv", tmp_path / "s.yaml").records
    np.testing.assert_array_equal(records.values, [[3100, 0], [2500, 1], [np.nan, 2]])
    assert records.labels.tolist() == [1, 0, 0]
    (tmp_path / "f.csv").write_text('weight,outcome\n"3,100",died\n900,lived\n')
    with pytest.raises(UserError, match="decimal or thousands"):
        read(tmp_path / "f.csv", tmp_path / "s.yaml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("label: [", "not valid YAML"),
        ("- a", "must be a YAML mapping"),
        ("extends: s.yaml", "extends itself"),
        (OWN_SCHEMA + "  weight: {range: [0, 1]}", "key is repeated"),
        (OWN_SCHEMA + "  x: {rnage: [0, 1]}", r"covariates\.x\.rnage: there is no such key"),
        (OWN_SCHEMA + "  x: {range: [1, 0]}", "from low to high"),
        (OWN_SCHEMA + "  x: {range: [0, 1], headers: [Outcome]}", "belongs to both x and label"),
        (OWN_SCHEMA + "  x: {categories: {a: [z], b: [Z]}}", "two meanings"),
        (OWN_SCHEMA + "score: {cutoff: 3}", r"score\.items"),
        (OWN_SCHEMA + f"  x: {{categories: {dict.fromkeys(range(101), ())}}}".replace("()", "[]"), "at most 100"),
    ],
)
def test_a_wrong_schema_is_explained(tmp_path, text, message):
    (tmp_path / "s.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        load_schema(str(tmp_path / "s.yaml"))
