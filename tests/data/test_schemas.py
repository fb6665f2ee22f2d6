"""A schema's brief forms come out as plain fields."""

import re

import pytest
from pydantic import TypeAdapter

from data.schema import Schema, load_schema
from runs.errors import UserError
from tests.support import ROOT

LABEL = "label: {headers: [dx]}\n"


@pytest.fixture
def schema(tmp_path):
    def load(text):
        (tmp_path / "s.yaml").write_text(text)
        return load_schema(str(tmp_path / "s.yaml"))

    return load


def test_the_checklist_in_the_docs(schema):
    text = re.search(r"```yaml\n(.*?)```", (ROOT / "docs" / "schemas.md").read_text(), re.DOTALL)[1]
    checklist = schema(text)
    assert len(text.splitlines()) <= 11 and len(checklist.items) == 20
    assert sum(item.meanings["yes"] == item.meanings["1.0"] == 0 for item in checklist.items.values()) == 3
    stored = TypeAdapter(Schema).dump_json(checklist)
    assert TypeAdapter(Schema).validate_json(stored) == checklist


def test_a_run_shares_its_keys_and_a_member_may_differ(schema):
    items = schema(
        LABEL + "items:\n  s09_b: {question: Why}\n  s08_b..s11_b: {headers: [Q1..Q4], range: [1, 5]}\n  s10_b: null"
    ).items
    assert {name: item.headers for name, item in items.items()} == {"s08_b": ["Q1"], "s09_b": ["Q2"], "s11_b": ["Q4"]}
    assert list(items) == ["s08_b", "s09_b", "s11_b"] and items["s09_b"].question == "Why"


@pytest.mark.parametrize(
    ("shared", "expected"),
    [
        ("range: [1, 3]", {"1.0": 3, "2.0": 2, "3.0": 1}),
        ("answers: {0: [never], 2: [often]}", {"never": 2, "often": 0, "0.0": 2, "1.0": 1, "2.0": 0}),
        ("answers: {0: [never, 1], 1: [often, 2]}", {"never": 1, "often": 0, "1.0": 1, "2.0": 0}),
        ("answers: {1: [no, 0], 0: [yes, 1]}", {"yes": 1, "y": 1, "1.0": 1, "no": 0, "0.0": 0}),
        ("answers: {1: [no], 0: [yes]}", {"yes": 1, "1.0": 1, "no": 0, "0.0": 0}),
    ],
)
def test_a_reversed_item(schema, shared, expected):
    item = schema(LABEL + f"items: {{q1..q3: {{{shared}}}}}\nreversed: [q2]").items["q2"]
    assert {key: item.meanings[key] for key in expected} == expected


def test_a_form_gets_the_answers_words_without_their_codes(schema):
    items = schema(LABEL + "items: {q1..q2: {answers: {0: [never], 1: [often]}}}\nreversed: [q2]").items
    assert items["q2"].words == {1: ["never"], 0: ["often"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("items: {q1..q4: {range: [0, 1]}}\nscore: {cutoff: 5}", "no score can reach 5, as the score runs from 0 to 4"),
        ("items: {q1..q4: {range: [1, 4]}}\nscore: {cutoff: 4}", "every score reaches 4"),
        ("items: {q1..q4: {range: [0, 4]}}\nscore: {cutoff: 5, point_from: 2}", "no score can reach 5"),
        ("items: {q1..q4: {range: [0, 1]}}\nreversed: [q5]", "q5 is not one of the items"),
        ("items: {q1: {categories: {a: [], b: []}}}\nreversed: [q1]", "q1 needs a range"),
        ("items: {q4..q1: {range: [0, 1]}}", "must count upwards"),
        ("items: {q1..q99999999: {range: [0, 1]}}", "at most 2,000 names"),
        ("items: {q1..q4: {range: [0, 1], headers: [a1..a3]}}", "a run of 4 names"),
        ("covariates: {age: {range: [0, 9], born: [dob]}}", "needs born, seen and a unit"),
    ],
)
def test_a_wrong_schema_is_explained(schema, text, message):
    with pytest.raises(UserError, match=message):
        schema(LABEL + text)
