"""Every setting that a refusal suggests is taken from the message, as a shell would split it, and tried."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import data
from conf.notation import parse, write
from data.drafting import draft_schema
from data.loading import load
from data.table import read_tables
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
    read_with,
    rows_of,
    settings_from,
    with_dates,
)
from tests.support import settings

FRAME = answers()
SUGGESTED = re.compile(r"(?:'(?:data|federation)\.\w+=(?:[^']|'\"'\"')*'|(?:data|federation)\.\w+=[^\s,]*[^\s,.])")
IN_WORDS = SCHEMA.replace(
    "reversed: [q2, q5]", "  q2: {answers: {1: [no], 0: [yes]}}\n  q5: {answers: {1: [no], 0: [yes]}}"
)
FEW = FRAME[:1].assign(age=12)


def suggestions(error):
    return [shlex.split(found)[0] for found in SUGGESTED.findall(str(error))]


def filled_in(suggestion, blanks):
    """Puts the user's knowledge where the message has a word in capitals, and leaves the rest as it is."""
    key, _, value = suggestion.partition("=")
    for placeholder, text in blanks.items():
        value = value.replace(placeholder, text)
    assert not re.search("MEANING|HEADER|FIRST", value), value
    return f"{key}={value}"


def meanings(**by_meaning):
    return {f"{write(cell)}: MEANING": f"{write(cell)}: {meaning}" for meaning, cell in by_meaning.items()}


def csv_of(frame):
    return lambda folder: as_csv(frame, folder / "f.csv")


def sav_of(frame, **labels):
    def make(folder):
        pyreadstat.write_sav(frame, folder / "f.sav", variable_value_labels=labels)
        return folder / "f.sav"

    return make


def sheets(**frames):
    return lambda folder: as_workbook({title: rows_of(frame) for title, frame in frames.items()}, folder / "f.xlsx")


def in_own_words(yes, no):
    return csv_of(coded(FRAME, yes, no)), meanings(yes=yes, no=no)


SHIFTED_SERIES = FRAME.rename(columns={f"q{n}": f"q{n + 1}" for n in range(1, 7)}).assign(q1="Yes")
SEX_IN_POLISH = sav_of(FRAME.assign(sex=1 + (FRAME.sex == "male")), sex={1: "Dziewczynka", 2: "Chłopiec"})
SOME_MISSING = FRAME.assign(age=FRAME.age.mask(FRAME.index < 6))
# Each has a file, what the user fills in, which suggestion they take, and what else differs from the usual.
CASES = {
    "Spanish": in_own_words("Sí", "Nunca"),
    "Bulgarian": in_own_words("да", "никога"),
    "Arabic": in_own_words("نعم", "لا"),
    "Chinese": in_own_words("是", "否"),
    "signs": in_own_words("+", "-"),
    "punctuation": in_own_words("it's so: {sure}, [yes]", "${never} \\ $HOME !"),
    "one and two": (csv_of(coded(FRAME, 2, 1)), meanings(yes="2", no="1")),
    "only some items show a two": (
        csv_of(coded(FRAME.assign(q4="No"), 2, 1)), meanings(yes="2", no="1"), {"frame": FRAME.assign(q4="No")}),
    "codes against the schema's words": (csv_of(coded(FRAME)), meanings(yes="1", no="0"), {"schema": IN_WORDS}),
    "codes against their labels": (sav_of(coded(FRAME), q1={0: "Yes", 1: "No"}), meanings(yes="1", no="0")),
    "a labelled age": (
        sav_of(SOME_MISSING.fillna(55), age={55: "nie podano"}), meanings(null="55"), {"frame": SOME_MISSING}),
    "unknown labels of codes": (SEX_IN_POLISH, meanings(female="Dziewczynka", male="Chłopiec")),
    "a missing code": (csv_of(SOME_MISSING.fillna(-999)), {}, {"frame": SOME_MISSING}),
    "a missing code of one column": (
        csv_of(SOME_MISSING.astype(object).fillna("UNK")), meanings(null="UNK"), {"frame": SOME_MISSING, "take": 1}),
    "years": (csv_of(FRAME.assign(age=FRAME.age / 12)), {}, {"take": 1}),
    "months": (csv_of(FRAME.rename(columns={"age": "age_years"})), {},
               {"schema": SCHEMA.replace("unit:", "headers: [age_years], unit:")}),
    "day first": (csv_of(with_dates(FEW, "%d/%m/%Y")), {}, {"frame": FEW}),
    "month first": (csv_of(with_dates(FEW, "%m/%d/%Y")), {}, {"frame": FEW, "take": 1}),
    "short years": (csv_of(with_dates(FEW, "%y-%m-%d", "2012-01-03")), {}, {"frame": FEW, "take": 2}),
    "an unknown header": (csv_of(FRAME.rename(columns={"dx": "Діагноз"})), {"HEADER": "Діагноз"}),
    "an unknown series": (
        csv_of(FRAME.rename(columns=lambda name: name.replace("q", "pytanie "))),
        {"FIRST": "pytanie 1", "LAST": "pytanie 6"}),
    "an unknown id": (
        csv_of(in_events(FRAME, ["age", "sex", *ITEMS], ["dx"]).rename(columns={"record_id": "nr"})), {"HEADER": "nr"}),
    "two columns": (csv_of(FRAME.assign(**{"Diagnosed?": FRAME.dx, "dx": "No"})), {}, {"take": 1}),
    "a longer series": (csv_of(FRAME.assign(q7="Yes")), {}),
    "a shifted series": (csv_of(SHIFTED_SERIES), {": q1..q6": ": q2..q7"}),
    "one sheet": (sheets(**{"2025_26": FRAME, "1.10": FRAME[:5]}), {}),
    "a sheet with an odd name": (sheets(**{"Łódź, St Mary's (1)": FRAME, "b": FRAME[:5]}), {}),
    "every sheet": (sheets(a=FRAME[:5], b=FRAME[5:]), {}, {"take": 1}),
    "no such sheet": (sheets(**{"007": FRAME}), {}, {"typed": ["data.sheet=7"]}),
}  # fmt: skip


@pytest.mark.parametrize("name", CASES)
def test_a_suggested_setting_gives_the_right_result(tmp_path, name):
    make, blanks, options = (*CASES[name], {})[:3]
    path, typed = make(tmp_path), list(options.get("typed", []))
    for attempt in range(4):
        try:
            dataset = read_with(path, *typed, schema=options.get("schema", SCHEMA))
            assert attempt, "it was not refused"
            return assert_read(dataset, options.get("frame", FRAME))
        except UserError as error:
            typed.append(filled_in(suggestions(error)[options.get("take", 0)], blanks))
    pytest.fail(f"still refused after {typed}")


def test_the_drafts_question_can_be_answered(tmp_path):
    tables = read_tables(as_csv(FRAME.rename(columns={"dx": "結果"}), tmp_path / "f.csv"))
    with pytest.raises(UserError) as refusal:
        draft_schema(tables, None)
    assert "headers: [結果]" in draft_schema(
        tables, settings_from(filled_in(*suggestions(refusal.value), {"HEADER": "結果"}))
    )


def test_the_site_column_can_be_named(tmp_path):
    (tmp_path / "s.yaml").write_text(SCHEMA)
    path = as_csv(FRAME.rename(columns={"clinic": "ward"}), tmp_path / "f.csv")
    typed = ["data=file", f"data.path={path}", f"data.schema={tmp_path / 's.yaml'}", "federation.partition=column"]
    with pytest.raises(UserError) as refusal:
        load(settings(*typed).data, by_site=True)
    study = settings(*typed, filled_in(*suggestions(refusal.value), {"HEADER": "ward"}))
    assert load(study.data, True, study.federation.column).sites.tolist() == FRAME.clinic.tolist()


def test_a_second_site_column_can_be_chosen(tmp_path):
    path, schema = as_csv(FRAME.assign(ward="W"), tmp_path / "f.csv"), SCHEMA.replace("[clinic]", "[clinic, ward]")
    note = read_with(path, schema=schema).files[0].notes[0]
    assert set(read_with(path, *suggestions(note), schema=schema).sites) == {"W"}


def test_no_message_suggests_a_setting_that_is_not_tried_here():
    source = "".join(file.read_text() for file in Path(data.__file__).parent.glob("*.py"))
    named = set(re.findall(r"""\.setting\(["'](\w+)""", source))
    assert named == {"columns", "values", "missing", "age_unit", "date_order", "sheet"}


def test_a_meaning_that_is_none_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"'MEANING' is no meaning for q1\. A meaning is a number from 0 to 1"):
        read_with(as_csv(coded(FRAME, "oui", "non", ITEMS), tmp_path / "f.csv"), "data.values={items: {oui: MEANING}}")


@pytest.mark.parametrize("seed", range(20))
def test_any_mapping_survives_the_command_line(seed):
    generator = np.random.default_rng(seed)
    words = ["".join(generator.choice(list("ab1 ,:{}[]'\\$=~?+-é字"), generator.integers(1, 7))) for _ in range(6)]
    values = {"sex": dict(zip(pd.unique(np.array(words[:3])).tolist(), [*words[3:5], None], strict=False))}
    assert parse(write(values)) == values == settings_from(f"data.values={write(values)}").values


@pytest.mark.parametrize("text", ["{a: b", "{a b}", "{a: b}}", "{a: b, a: c}", "[" * 99, "sex"])
def test_a_mistyped_mapping_is_refused(text):
    with pytest.raises(UserError, match=r"data\.columns"):
        settings_from(f"data.columns={text}")
