"""Refuses a column whose coding is doubtful, with the setting that would settle it."""

import numpy as np

from data.body import sample
from data.coding import UNREADABLE, Coding, Doubt
from data.columns import Matched
from data.numbering import as_run
from data.options import Options
from data.schema import Field, Schema
from data.spelling import is_missing, is_missing_code, number, value_key
from runs.errors import UserError

MOST_CELLS_SHOWN = 12


def possible_meanings(spec: Field) -> str:
    """A sentence on what a field's cells may be said to mean."""
    expected = ", ".join(spec.categories or [word for texts in spec.words.values() for word in texts[:3]])
    if spec.range and not spec.turns_yes_over and all(number(key) is None for key in spec.listed):
        expected = ", ".join(filter(None, ["a number from {:g} to {:g}".format(*spec.bounds), expected]))
    return f"A meaning is {expected}, or null for missing."


def _as_shown(text: str, coding: Coding) -> str:
    """A cell as the user knows it, in a form that can be typed and has the same key."""
    shown = (coding.column.label_of(text) if coding.spec.categories else None) or text
    return "".join(c for c in " ".join(shown.split()) if c.isprintable() and c != '"')


def not_understood(coding: Coding) -> Doubt:
    """The doubt about a column with too many unreadable cells."""
    strange = [text for text, value in zip(coding.column.texts, coding.values, strict=True) if value == UNREADABLE]
    # Numbers beside unknown ones are part of the same coding, unless the unknown ones just mean missing.
    if any(number(text) is not None and not is_missing_code(text) for text in strange) and not coding.spec.unit:
        beside = [text for text in coding.bare_numbers.values() if len(coding.bare_numbers) <= MOST_CELLS_SHOWN]
        strange = [*strange, *beside]
    cells = sorted({value_key(text): _as_shown(text, coding) for text in strange[: 2 * MOST_CELLS_SHOWN]}.values())
    return Doubt("has values that are not understood", tuple(cells[:MOST_CELLS_SHOWN]))


def _fields_alike(name: str, doubt: Doubt, codings: dict[str, Coding], doubts: dict[str, Doubt]) -> list[str]:
    """The fields that one recoding would settle together."""

    def is_alike(other: str) -> bool:
        if codings[other].spec.bounds != codings[name].spec.bounds:
            return False
        if other in doubts and doubts[other].cause == doubt.cause and set(doubts[other].cells) <= set(doubt.cells):
            return True
        texts = {value_key(text) for text in codings[other].column.texts if not is_missing(text)}
        return doubt.is_shared and texts <= set(map(value_key, doubt.cells))

    return [other for other in codings if other == name or is_alike(other)]


def _remedy(name: str, codings: dict[str, Coding], doubts: dict[str, Doubt], schema: Schema, options: Options) -> str:
    spec, doubt = codings[name].spec, doubts[name]
    are_numbers = all(number(cell) is not None for cell in doubt.cells)
    if all(map(is_missing_code, doubt.cells)) and not doubt.is_shared and "-" not in doubt.cells:
        codes = [*(options.reading.missing or ()), *doubt.cells]
        opening = f"If that means missing in every column, say so with {options.setting('missing', codes)}. Or say"
    elif spec.unit and are_numbers and not codings[name].doubt():
        low, high = spec.bounds
        return (
            f"Expected {low:g} to {high:g} {spec.unit}. Check that the schema fits the questionnaire, and give the "
            f"column's unit with {options.setting('age_unit', 'months')} or {options.setting('age_unit', 'years')}."
        )
    else:
        opening = "Say"
    names = [name]
    if name in schema.items:
        items = {item: coding for item, coding in codings.items() if item in schema.items}
        names = _fields_alike(name, doubt, items, doubts)
        run = "items" if len(names) == len(items) > 1 else as_run(names)
        names = [run] if run else names
    setting = options.with_values(names, dict.fromkeys(doubt.cells, "MEANING"))
    return f"{opening} what each value means with {setting}. {possible_meanings(spec)}"


def refuse_first(
    codings: dict[str, Coding], doubts: dict[str, Doubt], matched: Matched, schema: Schema, options: Options
) -> None:
    """Raises the error for the first of the doubts. Its remedy also covers items that are coded alike."""
    name, doubt = next(iter(doubts.items()))
    coding = codings[name]
    keys = set(map(value_key, doubt.cells))
    is_named = np.array([value_key(_as_shown(text, coding)) in keys for text in coding.column.texts])
    is_strange = np.array(coding.values) == UNREADABLE
    rows = matched.row_numbers[(is_strange if is_strange.any() else is_named)[coding.column.codes]]
    cause = doubt.cause
    if not coding.doubt():
        strange = dict.fromkeys(_as_shown(text, coding)[:30] for text in coding.column.texts[is_strange][:5])
        cause += f" as {name}: {', '.join(map(repr, strange))}"
    raise UserError(
        f"In {matched.name}, column {coding.column.header!r} {cause}{f' ({sample(rows)})' if len(rows) else ''}. "
        + _remedy(name, codings, doubts, schema, options)
    )
