"""Turns a table's cells into the schema's values. A stray value is missing; a doubtful coding is refused."""

from dataclasses import dataclass

import numpy as np

from conf.bounds import AgeUnit
from data.body import sample
from data.coding import UNLISTED, UNREADABLE, Coding, Doubt
from data.columns import Matched
from data.dates import months_between
from data.numbering import expanded
from data.options import Options
from data.refusals import not_understood, possible_meanings, refuse_first
from data.schema import MONTHS_IN, Field, Schema, date_roles
from data.spelling import header_key, is_missing, value_key, words_of
from runs.arrays import Array
from runs.errors import UserError

# More unreadable cells than both of these are another coding, not slips of the pen.
STRAY_CELLS = 2
STRAY_SHARE = 0.05
STRAY_AGE_SHARE = 0.2  # the other unit would put far more ages out of range
ROWS_IN_CACHE = 4096  # filling a large matrix a whole column at a time takes several times as long


@dataclass(frozen=True)
class Cleaned:
    """A table's values, with a column for each of the schema's fields."""

    values: Array
    impossible: Array  # which values were there but could not be true; they are NaN in `values`
    unlisted: Array  # which texts the schema does not list; they are its `otherwise` category
    labels: Array  # NaN where a row has no label
    headers: dict[str, str]  # where each role was read from


@dataclass(frozen=True)
class Values:
    """A field's distinct values, and which of them each row has."""

    distinct: Array
    codes: Array

    def of_rows(self, rows: slice = slice(None)) -> Array:
        """Each row's value."""
        return np.asarray(self.distinct[self.codes[rows]])


def stated_unit(header: str) -> AgeUnit | None:
    """The unit that a header such as Age (years) gives."""
    key, words = header_key(header), words_of(header)
    if "mon" in key or words & {"mo", "mos", "mths"}:
        return "months"
    return "years" if "year" in key or words & {"yr", "yrs"} else None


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
                f"In {options.prefix}values, {meaning!r} is no meaning for {name}. {possible_meanings(coding.spec)}"
            )
    return coding


def _too_many_strays(name: str, spec: Field, values: Array) -> bool:
    share = STRAY_AGE_SHARE if spec.unit else STRAY_SHARE
    tolerated = 0 if name == "label" else max(STRAY_CELLS, share * np.count_nonzero(~np.isnan(values)))
    return bool(np.count_nonzero(values == UNREADABLE) > tolerated)


def _doubt(name: str, coding: Coding, values: Values) -> Doubt | None:
    if (doubt := coding.doubt()) or UNREADABLE not in values.distinct:
        return doubt
    if not _too_many_strays(name, coding.spec, values.of_rows()):
        return None
    return not_understood(coding)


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


def _matrices(read: dict[str, Values], schema: Schema, rows: int) -> tuple[Array, Array, Array]:
    """The values, which of them were impossible, and which unlisted."""
    values = np.empty((rows, len(schema.fields)))
    impossible, unlisted = np.zeros((2, *values.T.shape), dtype=bool)
    settled = {}
    for index, (name, spec) in enumerate(schema.fields.items()):
        if own := read.get(name):
            other = np.nan if spec.otherwise is None else list(spec.categories).index(spec.otherwise)
            settled[index] = Values(np.nan_to_num(own.distinct, nan=np.nan, posinf=np.nan, neginf=other), own.codes)
            for mask, mark in ((impossible, UNREADABLE), (unlisted, UNLISTED)):
                if mark in own.distinct:
                    mask[index] = own.of_rows() == mark
    for start in range(0, rows, ROWS_IN_CACHE):
        block = slice(start, start + ROWS_IN_CACHE)
        for index in range(values.shape[1]):
            values[block, index] = settled[index].of_rows(block) if index in settled else np.nan
    return values, impossible.T, unlisted.T


def clean(matched: Matched, schema: Schema, options: Options) -> Cleaned:
    """The values of every field, and the label, that the table has a column for."""
    specs = schema.fields | {"label": schema.label.as_field()}
    if unknown := set(expanded(options.reading.values or {})) - {*specs, "items"}:
        raise UserError(f"{options.prefix}values names {min(unknown)!r}, which is not one of {', '.join(specs)}.")
    columns = matched.columns
    codings = {name: _coding(name, spec, matched, schema, options) for name, spec in specs.items() if name in columns}
    headers = {role: column.header for role, column in columns.items() if role in (*specs, "id", "site")}
    read, doubts = {}, {}
    for name, spec in specs.items():
        if coding := codings.get(name):
            if text := coding.thousands():
                raise UserError(
                    f"In {matched.name}, column {coding.column.header!r} has {text!r}, which may be a decimal or "
                    "thousands. Save the numbers without a thousands separator, or narrow the range in the schema."
                )
            read[name] = Values(np.array(coding.values, dtype=float), coding.column.codes)
            if doubt := _doubt(name, coding, read[name]):
                doubts[name] = doubt
        if all(role in columns for role in date_roles(name)):
            given = read[name].of_rows() if coding else np.full(len(matched.row_numbers), np.nan)
            if np.isnan(given).any():
                ages = np.where(np.isnan(given), _age_from_dates(name, spec, matched, schema, options), given)
                read[name] = Values(ages, np.arange(len(ages)))
                dates = " to ".join(columns[role].header for role in date_roles(name))
                headers[name] = f"{headers[name]}, else {dates}" if coding else dates
    if doubts:
        refuse_first(codings, doubts, matched, schema, options)
    labels = read["label"].of_rows() if "label" in read else np.full(len(matched.row_numbers), np.nan)
    return Cleaned(*_matrices(read, schema, len(labels)), labels, headers)
