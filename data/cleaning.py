"""Turns a table's cells into the schema's values. A stray value is missing; a doubtful coding is refused."""

from dataclasses import dataclass

import numpy as np

from conf.bounds import AgeUnit
from data.body import sample
from data.coding import UNLISTED, UNREADABLE, Coding, Doubt
from data.columns import Matched
from data.dates import months_between
from data.numbering import as_run, expanded
from data.options import Options
from data.schema import MONTHS_IN, Field, Schema, date_roles
from data.spelling import header_key, is_missing, number, says_no_answer, value_key
from runs.arrays import Array
from runs.errors import UserError

# More unreadable cells than both of these are another coding, not slips of the pen.
STRAY_CELLS = 2
STRAY_SHARE = 0.05
STRAY_AGE_SHARE = 0.2  # the other unit would put far more ages out of range
MOST_CELLS_SHOWN = 12


@dataclass(frozen=True)
class Cleaned:
    """A table's values, with a column for each of the schema's fields."""

    values: Array
    impossible: Array  # which values were there but could not be true; they are NaN in `values`
    unlisted: Array  # which texts the schema does not list; they are its `otherwise` category
    labels: Array  # NaN where a row has no label
    headers: dict[str, str]  # where each role was read from


def stated_unit(header: str) -> AgeUnit | None:
    """The unit that a header such as Age (years) gives."""
    return "months" if "mon" in header_key(header) else "years" if "year" in header_key(header) else None


def is_missing_code(text: str) -> bool:
    """Whether a text looks like one of the usual codes for missing, such as −99, 999 or UNK."""
    digits = f"{value:g}" if (value := number(text)) is not None else ""
    return digits in ("-1", "-8", "-88", "-7", "-77", "88", "888", "77", "777", "98", "998") or (
        set(digits.removeprefix("-")) == {"9"} or says_no_answer(text)
    )


def _missing_codes(spec: Field, schema: Schema, options: Options) -> dict[str, str | None]:
    return dict.fromkeys(map(value_key, [*schema.missing, *spec.missing, *(options.reading.missing or ())]))


def _coding(name: str, spec: Field, matched: Matched, schema: Schema, options: Options) -> Coding:
    column, factor = matched.columns[name], 1.0
    if spec.unit:
        factor = MONTHS_IN[options.reading.age_unit or stated_unit(column.header) or spec.unit] / MONTHS_IN[spec.unit]
    given = options.recoding(name, name in schema.items)
    recoding = _missing_codes(spec, schema, options) | {value_key(cell): meaning for cell, meaning in given.items()}
    coding = Coding(spec.under(column.header), column, recoding, name in schema.scored_items, factor)
    for meaning in given.values():
        if meaning is not None and coding.meaning_of(meaning) == UNREADABLE:
            raise UserError(
                f"In {options.prefix}values, {meaning!r} is no meaning for {name}. {_meanings(coding.spec)}"
            )
    return coding


def _meanings(spec: Field) -> str:
    expected = ", ".join(spec.categories or [word for texts in spec.words.values() for word in texts[:3]])
    if spec.range and not spec.turns_yes_over and all(number(key) is None for key in spec.listed):
        expected = ", ".join(filter(None, ["a number from {:g} to {:g}".format(*spec.bounds), expected]))
    return f"A meaning is {expected}, or null for missing."


def _too_many_strays(name: str, spec: Field, values: Array) -> bool:
    share = STRAY_AGE_SHARE if spec.unit else STRAY_SHARE
    tolerated = 0 if name == "label" else max(STRAY_CELLS, share * np.count_nonzero(~np.isnan(values)))
    return bool(np.count_nonzero(values == UNREADABLE) > tolerated)


def _as_shown(text: str, coding: Coding) -> str:
    """A cell as the user knows it, in a form that can be typed and has the same key."""
    shown = (coding.column.label_of(text) if coding.spec.categories else None) or text
    return "".join(c for c in " ".join(shown.split()) if c.isprintable() and c != '"')


def _doubt(name: str, coding: Coding, values: Array) -> Doubt | None:
    if (doubt := coding.doubt()) or not _too_many_strays(name, coding.spec, values):
        return doubt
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
        names = ["items"] if len(names) == len(items) > 1 else [as_run(names) or ""] if as_run(names) else names
    setting = options.with_values(names, dict.fromkeys(doubt.cells, "MEANING"))
    return f"{opening} what each value means with {setting}. {_meanings(spec)}"


def _refuse(
    name: str, codings: dict[str, Coding], doubts: dict[str, Doubt], matched: Matched, schema: Schema, options: Options
) -> None:
    coding, doubt = codings[name], doubts[name]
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


def _age_from_dates(name: str, spec: Field, matched: Matched, schema: Schema, options: Options) -> Array:
    born, seen = (matched.columns[role] for role in date_roles(name))
    codes = _missing_codes(spec, schema, options)
    months = months_between(born, seen, lambda t: is_missing(t) or value_key(t) in codes, matched.name, options)
    ages, (low, high) = months / MONTHS_IN[str(spec.unit)], spec.bounds
    values = np.where((ages < low) | (ages > high), UNREADABLE, ages)
    if _too_many_strays(name, spec, values):
        row = np.flatnonzero(values == UNREADABLE)
        raise UserError(
            f"In {matched.name}, columns {born.header!r} and {seen.header!r} give no age from {low:g} to {high:g} "
            f"{spec.unit} in {sample(matched.row_numbers[row])}, as from {born.cells[row[0]][:30]!r} to "
            f"{seen.cells[row[0]][:30]!r}. Write dates as 2025-01-23, and check the schema's range."
        )
    return values


def clean(matched: Matched, schema: Schema, options: Options) -> Cleaned:
    """The values of every field, and the label, that the table has a column for."""
    specs = schema.fields | {"label": schema.label.as_field()}
    if unknown := set(expanded(options.reading.values or {})) - {*specs, "items"}:
        raise UserError(f"{options.prefix}values names {min(unknown)!r}, which is not one of {', '.join(specs)}.")
    columns = matched.columns
    codings = {name: _coding(name, spec, matched, schema, options) for name, spec in specs.items() if name in columns}
    headers = {role: column.header for role, column in columns.items() if role in (*specs, "id", "site")}
    by_field, doubts = np.full((len(specs), len(matched.row_numbers)), np.nan), {}
    for values, (name, spec) in zip(by_field, specs.items(), strict=True):
        if coding := codings.get(name):
            if text := coding.thousands():
                raise UserError(
                    f"In {matched.name}, column {coding.column.header!r} has {text!r}, which may be a decimal or "
                    "thousands. Save the numbers without a thousands separator, or narrow the range in the schema."
                )
            values[:] = np.array(coding.values)[coding.column.codes]
            if doubt := _doubt(name, coding, values):
                doubts[name] = doubt
        if all(role in columns for role in date_roles(name)) and np.isnan(values).any():
            values[:] = np.where(np.isnan(values), _age_from_dates(name, spec, matched, schema, options), values)
            dates = " to ".join(columns[role].header for role in date_roles(name))
            headers[name] = f"{headers[name]}, else {dates}" if coding else dates
    if doubts:
        _refuse(next(iter(doubts)), codings, doubts, matched, schema, options)

    impossible, unlisted = by_field == UNREADABLE, by_field == UNLISTED
    by_field[impossible] = np.nan
    for index, spec in enumerate(schema.fields.values()):
        if spec.otherwise is not None:
            by_field[index, unlisted[index]] = list(spec.categories).index(spec.otherwise)
    return Cleaned(np.ascontiguousarray(by_field[:-1].T), impossible[:-1].T, unlisted[:-1].T, by_field[-1], headers)
