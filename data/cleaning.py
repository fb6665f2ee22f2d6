"""Turns a table's cells into the schema's values. A stray value is missing; a doubtful coding is refused."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from conf.bounds import AgeUnit
from conf.reading import Reading
from data.columns import Column, Matched, sample
from data.schema import MONTHS_IN, Field, Schema
from data.spelling import is_missing, number, tidy
from data.spelling import value_key as key
from runs.arrays import Array
from runs.errors import UserError

# More unreadable cells than both of these are another coding, not slips of the pen.
STRAY_CELLS = 2
STRAY_SHARE = 0.05
STRAY_AGE_SHARE = 0.2  # the other unit would put far more ages out of range
UNREADABLE = np.inf
UNLISTED = -np.inf


@dataclass(frozen=True)
class Cleaned:
    values: Array
    impossible: Array  # which values were there but could not be true; they are NaN in `values`
    unlisted: Array  # which texts the schema does not list; they are its `otherwise` category
    labels: Array  # NaN where a row has no label


def _stated_unit(header: str) -> AgeUnit | None:
    return "months" if "mon" in key(header) else "years" if "year" in key(header) else None


@dataclass(frozen=True)
class _Reader:
    """Reads the distinct cells of one column."""

    spec: Field
    recoding: dict[str, str | None]
    value_labels: dict[str, str]
    whole: bool
    factor: float

    def value(self, cell: str) -> float:
        if key(cell) in self.recoding:
            recoded = self.recoding[key(cell)]
            return np.nan if recoded is None else self._meaning(recoded)
        label = self.value_labels.get(cell)
        # A category is what its SPSS label says, whatever its code. A number is its code.
        if label is not None and (self.spec.categories or (number(label) is None and key(label) in self.spec.meanings)):
            return self._meaning(label)
        return self._meaning(cell)

    def _meaning(self, text: str) -> float:
        spec = self.spec
        if key(text) in spec.meanings:
            return spec.meanings[key(text)]
        if is_missing(text):
            return np.nan
        value = number(text)
        if spec.categories:
            # A number is a code for some category, not another category.
            return UNLISTED if spec.otherwise is not None and value is None else UNREADABLE
        if value is None or (self.whole and not value.is_integer()):
            return UNREADABLE
        return value * self.factor if self.possible(value) else UNREADABLE

    def possible(self, value: float) -> bool:
        low, high = self.spec.bounds
        return low <= value * self.factor <= high


def _refuse_thousands(reader: _Reader, distinct: list[str], where: str) -> None:
    """1,250 and 1.250 are a thousand apart, and the range does not always say which is meant."""
    for mark in ",.":
        marked = [text for text in map(tidy, distinct) if mark in text and number(text) is not None]
        grouped = [text for text in marked if re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", text)]
        if marked and grouped == marked and all(reader.possible(float(t.replace(mark, ""))) for t in grouped):
            raise UserError(
                f"{where} has {grouped[0]!r}, which may be a decimal or thousands. Save the numbers without "
                "a thousands separator, or narrow the range in the schema."
            )


def _remedy(name: str, reader: _Reader, strange: list[str], prefix: str) -> str:
    spec = reader.spec
    if spec.unit and all(number(cell) is not None for cell in strange):
        low, high = spec.bounds
        return (
            f"Expected {low:g} to {high:g} {spec.unit}. Check that the schema fits the questionnaire, and "
            f"give the column's unit with {prefix}age_unit=months or {prefix}age_unit=years."
        )
    expected = ", ".join(spec.categories) or "{:g} to {:g}".format(*spec.bounds)
    example = ", ".join(f"{cell if cell.isalnum() else 'VALUE'}: MEANING" for cell in strange[:2])
    return (
        f"Say what they mean with '{prefix}values={{{name}: {{{example}}}}}', where a meaning is {expected}, "
        "or null for missing."
    )


def _read_column(name: str, spec: Field, matched: Matched, schema: Schema, reading: Reading, prefix: str) -> Array:
    column: Column = matched.columns[name]
    factor = 1.0
    if spec.unit:
        factor = MONTHS_IN[reading.age_unit or _stated_unit(column.header) or spec.unit] / MONTHS_IN[spec.unit]
    recoding = {key(cell): meaning for cell, meaning in (reading.values or {}).get(name, {}).items()}
    recoding = dict.fromkeys(map(key, schema.missing + spec.missing)) | recoding
    reader = _Reader(spec.under(column.header), recoding, column.value_labels, name in schema.scored_items, factor)
    where = f"In {matched.name}, column {column.header!r}"

    codes, distinct = pd.factorize(column.cells)
    if spec.range:
        _refuse_thousands(reader, list(distinct), where)
    meanings = np.array([reader.value(cell) for cell in distinct], dtype=np.float64)
    values: Array = meanings[codes]
    unreadable = values == UNREADABLE
    filled = np.count_nonzero(~np.isnan(values))
    tolerated = 0 if name == "label" else max(STRAY_CELLS, (STRAY_AGE_SHARE if spec.unit else STRAY_SHARE) * filled)
    if unreadable.sum() > tolerated:
        strange = [cell.strip()[:30] for cell in distinct[meanings == UNREADABLE][:5]]
        raise UserError(
            f"{where} has values that are not understood as {name}: {', '.join(map(repr, strange))} "
            f"({sample(matched.row_numbers[unreadable])}). {_remedy(name, reader, strange, prefix)}"
        )
    return values


def clean(matched: Matched, schema: Schema, reading: Reading, prefix: str) -> Cleaned:
    specs = schema.fields | {"label": schema.label.as_field()}
    if unknown := (reading.values or {}).keys() - specs.keys():
        raise UserError(f"{prefix}values names {min(unknown)!r}, which is not one of {', '.join(specs)}.")
    values = np.full((len(matched.row_numbers), len(schema.fields) + 1), np.nan)
    for index, (name, spec) in enumerate(specs.items()):
        if name in matched.columns:
            values[:, index] = _read_column(name, spec, matched, schema, reading, prefix)
    impossible, unlisted = values == UNREADABLE, values == UNLISTED
    values[impossible] = np.nan
    for index, spec in enumerate(schema.fields.values()):
        if spec.otherwise is not None:
            values[unlisted[:, index], index] = list(spec.categories).index(spec.otherwise)
    return Cleaned(values[:, :-1], impossible[:, :-1], unlisted[:, :-1], values[:, -1])
