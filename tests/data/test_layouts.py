"""Each kind of export, on a file made here: the clean file's result, or a refusal that names the cause."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from data.loading import load
from data.spelling import value_key
from runs.errors import UserError
from tests.data.clinic import (
    ITEMS,
    SCHEMA,
    answers,
    as_csv,
    as_workbook,
    assert_read,
    coded,
    in_events,
    points,
    read_with,
    rows_of,
    settings_from,
    with_dates,
)

FRAME = answers()
ROWS = rows_of(FRAME)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "f.csv"


@pytest.mark.parametrize(
    ("yes", "no"), [("Yes", "No"), (1, 0), ("Y", "n"), ("TRUE", "FALSE"), ("Checked", "Unchecked")]
)
def test_reversed_items_score_alike_as_words_and_as_codes(path, yes, no):
    assert_read(read_with(as_csv(coded(FRAME, yes, no), path)), FRAME)


@pytest.mark.parametrize(
    ("one", "other"),
    [("?ASD", "ASD"), ("I/II", "III"), ("I-II", "III"), ("A-", "A"), ("+", "-"), ("-", ""), ("1-2", "12"),
     ("1 2", "12"), ("≥5", "5"), ("ASD*", "ASD"), ("हाँ", "ही")],
)  # fmt: skip
def test_punctuation_with_a_meaning_is_kept(one, other):
    assert value_key(one) != value_key(other)


@pytest.mark.parametrize(
    "texts",
    [("White-European", "white_european", "'White European '"), ("F.", "f"), ("don’t", "Don't", "dont"),
     ("Non ASD", "nonASD"), ("Yes (sure)", "yes, sure"), ("4–11 years", "4-11 Years", "4 - 11 years")],
)  # fmt: skip
def test_other_punctuation_is_not(texts):
    assert len(set(map(value_key, texts))) == 1


def test_signs_for_yes_and_no_leave_blanks_missing(path):
    frame = coded(FRAME, "+", "-")
    frame.loc[[2, 5], "dx"] = ["", "?"]
    dataset = read_with(as_csv(frame, path), "data.values={items: {+: yes, -: no}, label: {+: yes, -: no}}")
    np.testing.assert_array_equal(dataset.records.values[:, :6], points(FRAME.drop([2, 5])))
    assert dataset.unlabelled.ids.tolist() == ["r2", "r5"]
    with pytest.raises(UserError, match="'-'"):
        read_with(path, "data.values={items: {+: yes}, label: {+: yes}}")


def test_a_one_two_coding_is_refused_however_rare_the_two(path):
    frame = FRAME.assign(q3=[2] + [1] * 23)
    for arguments in ([], ["data.values={q3: {2: yes}}"]):
        with pytest.raises(UserError, match="'q3' holds '2' and no 0"):
            read_with(as_csv(frame, path), *arguments)
    assert read_with(path, "data.values={q3: {1: no, 2: yes}}").records.values[:, 2].sum() == 1


def test_a_scale_that_starts_one_lower_is_refused(path):
    schema = SCHEMA.replace("[0, 1]", "[1, 4]").replace("cutoff: 3", "cutoff: 12")
    with pytest.raises(UserError, match="holds '0' and no 4, so it may be coded 0 to 3"):
        read_with(as_csv(FRAME.assign(**dict.fromkeys(ITEMS, (0, *[1, 2, 3] * 7, 2, 2))), path), schema=schema)


def test_a_number_that_the_schemas_codes_leave_out_is_no_point(path):
    schema = "label: {headers: [dx]}\nitems: {q1: {answers: {0: [never, 1], 1: [at times, 2], 2: [often, 3]}}}"
    dataset = read_with(as_csv(FRAME.assign(q1=[0, *[1, 2, 3] * 7, 2, 2])[["q1", "dx"]], path), schema=schema)
    np.testing.assert_array_equal(dataset.records.values[:4, 0], [np.nan, 0, 1, 2])


@pytest.mark.parametrize(("suffix", "write"), [("sav", pyreadstat.write_sav), ("dta", pyreadstat.write_dta)])
def test_value_labels_give_answers_sites_and_missing_values(tmp_path, suffix, write):
    frame = coded(FRAME, 1, 2).assign(clinic=FRAME.clinic.map({"Bay": 3, "Moor": 1, "Vale": 2}))
    frame.loc[4, "age"] = 59
    labels = dict.fromkeys([*ITEMS, "dx"], {1: "Yes", 2: "No"})  # noqa: RUF024
    labels |= {"clinic": {3: "Bay", 1: "Moor", 2: "Vale"}, "age": {59: "Don't know"}}
    write(frame, tmp_path / f"f.{suffix}", variable_value_labels=labels)
    dataset = read_with(tmp_path / f"f.{suffix}")
    assert_read(dataset, FRAME.assign(age=FRAME.age.mask(FRAME.index == 4)))
    assert dataset.sites.tolist() == FRAME.clinic.tolist()


def test_a_sas_transport_file(tmp_path):
    pyreadstat.write_xport(coded(FRAME), tmp_path / "f.xpt")
    assert_read(read_with(tmp_path / "f.xpt"), FRAME)


def test_a_sparse_arff_row_leaves_out_the_first_declared_value(tmp_path):
    frame = FRAME[[*ITEMS, "age", "sex", "dx"]]
    kinds = dict.fromkeys(frame, "{Yes,No}") | {"age": "numeric", "sex": "{male,female}"}
    lines = ["@relation r", *(f"@attribute {name} {kind}" for name, kind in kinds.items()), "@data"]
    for row in frame.to_numpy():
        lines.append("{" + ",".join(f"{i} {cell}" for i, cell in enumerate(row) if cell not in ("Yes", "male")) + "}")
    (tmp_path / "f.arff").write_text("\n".join(lines))
    assert_read(read_with(tmp_path / "f.arff"), FRAME)


def test_merged_cells_hold_for_each_of_their_rows(tmp_path):
    dataset = read_with(as_workbook({"s": ROWS}, tmp_path / "f.xlsx", merged=["B2:B9", "B10:B17", "B18:B25"]))
    assert dataset.sites.tolist() == FRAME.clinic.tolist()


def test_each_sheet_is_a_site_and_other_sheets_are_named(tmp_path):
    sheets = {name: rows_of(rows.drop(columns="clinic")) for name, rows in FRAME.groupby("clinic")}
    dataset = read_with(as_workbook(sheets | {"Key": [["dx", "1 = yes"]]}, tmp_path / "f.xlsx"), "data.sheet=all")
    assert_read(dataset, FRAME)
    assert dataset.sites.tolist() == dataset.sources.tolist() == FRAME.clinic.tolist()
    assert "columns: Key" in dataset.files[0].notes[0]


def test_a_header_over_two_rows(path):
    upper, lower = [*ROWS[0][:4], "Checklist", *[""] * 5, "dx"], ["", "", "", "", *ITEMS, ""]
    assert_read(read_with(as_csv([["Audit of 2026"], upper, lower, *ROWS[1:]], path)), FRAME)


@pytest.mark.parametrize("style", ["form/part/{}", "{}. Is it so?", "{} - Is it so?", "Checklist [{}]", "form.{}"])
def test_a_name_within_a_longer_header(path, style):
    frame = FRAME.rename(columns={item: style.format(item.upper()) for item in ITEMS})
    assert_read(read_with(as_csv(frame, path)), FRAME)


def test_the_mothers_age_is_not_the_childs(path):
    frame = FRAME.rename(columns={item: f"form/{item}" for item in ITEMS} | {"age": "mother/age"})
    dataset = read_with(as_csv(frame, path))
    assert np.isnan(dataset.records.values[:, 6]).all() and dataset.files[0].ignored == ["mother/age"]


def test_a_questions_text_is_a_header(path):
    schema = SCHEMA.replace("reversed:", '  q3: {question: "Is it so?"}\nreversed:')
    assert_read(read_with(as_csv(FRAME.rename(columns={"q3": "Is it so"}), path), schema=schema), FRAME)


@pytest.mark.parametrize("extra", ["q0", "q7", "Q7. One more?"])
def test_a_longer_series_is_questioned_unless_the_schema_knows_of_it(path, extra):
    as_csv(FRAME.assign(**{extra: "Yes"}), path)
    with pytest.raises(UserError, match="continues the series"):
        read_with(path)
    assert_read(read_with(path, schema=SCHEMA + "ignored: [q0, q7..q9]"), FRAME)


@pytest.mark.parametrize(
    ("row", "place"),
    [
        (["TOTAL:", "", "", "", *[9] * 7], 25),
        (["", "Bay total", "", "", *[1] * 7], 9),
        (["Σύνολο", "", "", "", *(FRAME[[*ITEMS, "dx"]] == "Yes").sum()], 25),
        (["", "", "", "", *(FRAME[[*ITEMS, "dx"]] == "Yes").mean().round(2)], 25),
        (["Exported from the ward's system"], 25),
        ([f"About {name}" for name in FRAME], 1),
        (["", "", "(months)"], 1),
    ],
)
def test_totals_footnotes_and_headings_are_not_people(path, row, place):
    rows = rows_of(coded(FRAME))
    dataset = read_with(as_csv([*rows[:place], row, *rows[place:]], path))
    assert_read(dataset, FRAME)
    assert dataset.files[0].notes[0].endswith(f"row {place + 1}")


def test_a_comment_over_several_lines_is_no_unclosed_quote(path):
    comment = "Points at cars, buses, vans, trains, boats, planes.\nSays up, down, in, out, more, gone, again, mine."
    assert_read(read_with(as_csv(FRAME.assign(note=[comment] + [""] * 23), path)), FRAME)


@pytest.mark.parametrize(("encoding", "name", "given"), [("cp1252", "King’s Lynn", False), ("cp1250", "Łęczna", True)])
def test_a_windows_code_page(path, encoding, name, given):
    as_csv(coded(answers(400)).assign(clinic=name), path, encoding, ";")
    assert set(read_with(path, *[f"data.encoding={encoding}"] * given).sites) == {name}


def test_one_setting_or_key_gives_the_missing_codes_of_every_column(path):
    frame = coded(FRAME).astype(object)
    frame.loc[:3, ["q1", "age"]], frame.loc[4:7, ["sex", "record_id"]], frame.loc[8, "dx"] = -9, "NK", "nk"
    as_csv(frame, path)
    for dataset in (read_with(path, "data.missing=[-9,NK]"), read_with(path, schema=SCHEMA + "missing: [-9, NK]")):
        assert np.isnan(dataset.records.values).sum(axis=0).tolist() == [4, 0, 0, 0, 0, 0, 4, 4]
        assert (dataset.has_id.sum(), dataset.unlabelled.ids.tolist()) == (19, ["r8"])


def test_a_file_without_a_header(path):
    schema = SCHEMA + "columns: [record_id, clinic, age, sex, q1..q6, dx]"
    assert_read(read_with(as_csv(ROWS[1:], path), schema=schema), FRAME)
    assert_read(read_with(as_csv(FRAME.iloc[:, ::-1], path), schema=schema), FRAME)
    with pytest.raises(UserError, match="10 columns, but the schema lists 11"):
        read_with(as_csv([row[1:] for row in ROWS[1:]], path), schema=schema)
    with pytest.raises(UserError, match="header row, but not with the schema's names"):
        read_with(as_csv([list("abcdefghijk"), *rows_of(coded(FRAME))[1:]], path), schema=schema)


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y %H:%M", "%d %b %Y", "%B %d, %Y"])
def test_age_from_two_dates(path, form):
    assert_read(read_with(as_csv(with_dates(FRAME, form), path)), FRAME)


def test_dates_that_a_spreadsheet_half_converted_are_refused(path):
    frame = with_dates(FRAME, "%d/%m/%Y")
    for column in ("dob", "seen_on"):
        swapped = pd.to_datetime(frame[column], format="%m/%d/%Y", errors="coerce").dt.strftime("%Y-%m-%d")
        frame[column] = swapped.fillna(frame[column])
    with pytest.raises(UserError, match="swapped their days and months"):
        read_with(as_csv(frame, path))


def test_dates_in_the_wrong_order_or_that_are_none_are_refused(path):
    frame = with_dates(FRAME)
    for wrong in (frame.assign(dob=frame.seen_on, seen_on=frame.dob), frame.assign(dob=45000)):
        with pytest.raises(UserError, match="give no age from 6 to 60 months"):
            read_with(as_csv(wrong, path))


@pytest.mark.parametrize(
    "forms",
    [
        (["clinic", "age", "sex", *ITEMS], ["dx"]),
        (["dx"], ["clinic", "sex"], ["age", *ITEMS[:2]], ITEMS[2:]),
    ],
)
@pytest.mark.parametrize("dropped", [[], ["redcap_event_name"]])
def test_the_rows_of_a_record_are_joined(path, forms, dropped):
    dataset = read_with(as_csv(in_events(FRAME, *forms).drop(columns=dropped), path))
    assert_read(dataset, FRAME)
    assert dataset.sites.tolist() == FRAME.clinic.tolist() and dataset.has_id.all()


def test_visits_stay_apart_and_share_the_diagnosis(path):
    later = answers(seed=1).assign(sex=FRAME.sex, dx=FRAME.dx)
    again = in_events(later, ["age", *ITEMS]).assign(redcap_event_name="review_arm_1")
    dataset = read_with(as_csv(pd.concat([in_events(FRAME, ["sex", "age", *ITEMS], ["dx"]), again]), path))
    assert_read(dataset, pd.concat([FRAME, later]))
    assert dataset.ids.tolist() == FRAME.record_id.tolist() * 2


def test_a_record_without_a_diagnosis_is_one_unlabelled_person(path):
    dataset = read_with(as_csv(in_events(FRAME.assign(dx=FRAME.dx[2:]), ["sex"], ["age", *ITEMS], ["dx"]), path))
    assert dataset.unlabelled.ids.tolist() == ["r0", "r1"]
    np.testing.assert_array_equal(dataset.unlabelled.records.values[:, :6], points(FRAME[:2]))


def test_one_id_at_two_sites_is_two_people(path):
    frame = FRAME.assign(record_id=[f"r{n % 8}" for n in range(24)])
    assert_read(read_with(as_csv(in_events(frame, ["clinic", "age", "sex", *ITEMS], ["clinic", "dx"]), path)), frame)


def test_the_id_is_the_column_that_tells_who_came_twice(path):
    frame = FRAME.assign(child=[f"k{n // 2}" for n in range(24)])
    dataset = read_with(as_csv(frame, path), schema=SCHEMA.replace("[record_id]", "[record_id, child]"))
    assert dataset.ids.tolist() == frame.child.tolist()


def test_a_record_with_two_diagnoses_is_refused(path):
    second = pd.DataFrame({"record_id": ["r3"], "dx": ["No" if FRAME.dx[3] == "Yes" else "Yes"]})
    with pytest.raises(UserError, match="different labels in rows 9, 50"):
        read_with(as_csv(pd.concat([in_events(FRAME, ITEMS, ["dx"]), second]), path))


def test_several_files_with_their_own_site_codes(tmp_path):
    for name, clinics in (("a", {1: "Bay", 2: "Moor"}), ("b", {1: "Vale", 2: "Fen"})):
        frame = coded(FRAME).assign(clinic=[1, 2] * 12)
        pyreadstat.write_sav(frame, tmp_path / f"{name}.sav", variable_value_labels={"clinic": clinics})
    (tmp_path / "s.yaml").write_text(SCHEMA)
    dataset = load(settings_from(f"data.path=[{tmp_path}/a.sav,{tmp_path}/b.sav]", f"data.schema={tmp_path}/s.yaml"))
    assert pd.Series(dataset.sites).value_counts().to_dict() == dict.fromkeys(["Bay", "Moor", "Vale", "Fen"], 12)


def test_an_item_that_runs_against_the_others_is_reported(path):
    generator = np.random.default_rng(0)
    already_scored = (generator.random((300, 6)) < generator.random((300, 1))).astype(int)
    frame = answers(300).assign(**dict(zip(ITEMS, already_scored.T, strict=True)))
    once_more = SCHEMA.replace("[q2, q5]", "[q2]")
    assert read_with(as_csv(frame, path), schema=once_more).files[0].notes[0].endswith("upside down: q2")
    assert read_with(path, schema=SCHEMA.replace("[q2, q5]", "[]")).files[0].notes == []
