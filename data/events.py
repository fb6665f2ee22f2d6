"""Joins the rows of one record, as REDCap writes one for each event or repeated form.

A row with answers is a visit. Visits stay separate rows, and each takes from the record's other rows what it lacks,
such as the diagnosis. Rows that hold different parts of one questionnaire become one visit.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from data.body import Column, sample
from data.redcap import is_checkbox
from data.schema import Schema, date_roles
from data.spelling import MISSING, NO, is_missing, value_key
from runs.arrays import Array
from runs.errors import UserError

BLANK, CONFLICT = -1, -2


@dataclass(frozen=True)
class Rows:
    """The columns by role, and the file's number for each row."""

    columns: dict[str, Column]
    numbers: Array


def _contents(column: Column) -> Array:
    """A code for each row that is equal where cells mean the same, and BLANK for an empty one."""
    keys = [None if is_missing(text) and text.strip() != "-" else value_key(text) for text in column.texts]
    return np.asarray(pd.factorize(np.array(keys, dtype=object))[0][column.codes])


def _says_something(column: Column, content: Array) -> Array:
    """REDCap writes an unticked box even in a row that its form has no part in."""
    if not is_checkbox(column.header):
        return np.asarray(content != BLANK)
    unticked = np.array([value_key(text) in map(value_key, NO) for text in column.texts])
    return np.asarray((content != BLANK) & ~unticked[column.codes])


def _agreed_row(record: Array, content: Array, among: Array) -> Array:
    """For each row, a row of its record with the one value that those `among` hold; else BLANK or CONFLICT."""
    givers = np.flatnonzero(among & (content != BLANK))
    row = np.full(record.max() + 1, BLANK)
    row[record[givers]] = givers
    differing = givers[content[givers] != content[row[record[givers]]]]
    row[record[differing]] = CONFLICT
    return np.asarray(row[record])


def _rows_kept(rows: Rows, record: Array, answers: Collection[str]) -> Array:
    """Each visit. A record that answers nothing twice is one visit, and its first row with answers stands for it."""
    is_visit, repeated = np.zeros(len(record), dtype=bool), np.zeros(len(record), dtype=bool)
    is_alone = np.bincount(record)[record] == 1
    for column in (column for role, column in rows.columns.items() if role in answers):
        if (is_alone | (is_visit & repeated)).all():
            return np.ones(len(record), dtype=bool)
        said = _says_something(column, _contents(column))
        is_visit |= said
        repeated |= np.bincount(record, said)[record] > 1
    order = np.lexsort((~is_visit, record))
    is_first = np.zeros(len(record), dtype=bool)
    is_first[order[np.r_[True, np.diff(record[order]) != 0]]] = True
    return np.where(repeated, is_visit, is_first)


def _join(name: str, rows: Rows, record: Array, answers: Collection[str], lasting: Collection[str]) -> Rows:
    """`record` numbers each row's record. The `lasting` roles hold for a whole record, whichever row has them."""
    kept, columns = _rows_kept(rows, record, answers), dict(rows.columns)
    for role, column in rows.columns.items():
        if role == "id" or (kept.all() and (role not in lasting or not any(map(is_missing, column.texts)))):
            continue
        own = _contents(column)
        said = _says_something(column, own)
        giver = _agreed_row(record, own, said & (~kept | (role in lasting)))
        if role == "label":
            # Visits may differ in their labels. A row that is about to go must agree with the rest of its record.
            goes = np.bincount(record, ~kept & said)[record] > 0
            if (clash := goes & (_agreed_row(record, own, said) == CONFLICT)).any():
                numbers = rows.numbers[(record == record[clash][0]) & said]
                raise UserError(
                    f"In {name}, one record has different labels in {sample(numbers)}, and it is not clear which "
                    "goes with its answers. Keep one, or put each label in the row of the answers that it follows."
                )
        # An unticked box is an answer after all, where no row of the record ticks it.
        giver = np.where((giver == BLANK) & (own == BLANK), _agreed_row(record, own, ~kept), giver)
        source = np.where(~said & (giver >= 0), giver, np.arange(len(record)))
        columns[role] = column[source]
    if kept.all():
        return Rows(columns, rows.numbers)
    return Rows({role: column[kept] for role, column in columns.items()}, rows.numbers[kept])


def has_id(rows: Rows) -> Array:
    """Which rows have an id."""
    if "id" not in rows.columns:
        return np.zeros(len(rows.numbers), dtype=bool)
    ids = rows.columns["id"]
    # Only a short text can be a sign for missing, and a million ids are slow to look at one by one.
    is_blank = np.fromiter(map(len, map(str.strip, ids.texts)), int) <= max(map(len, MISSING))
    is_blank[is_blank] = list(map(is_missing, ids.texts[is_blank]))
    return np.asarray(~is_blank[ids.codes])


def _records(rows: Rows) -> Array:
    """A number for each row that is equal for one id at one site. A row without an id is a record of its own."""
    person, known = rows.columns["id"].codes.astype(np.int64), has_id(rows)
    if "site" in rows.columns:
        site = _contents(rows.columns["site"])
        if (site == BLANK).any():
            giver = _agreed_row(person, site, known)
            site = np.where((site == BLANK) & (giver >= 0), site[giver], site)
        person = person * (site.max() + 2) + site + 1
    return np.asarray(pd.factorize(np.where(known, person, -1 - np.arange(len(person))))[0])


def join_records(name: str, rows: Rows, event: Column | None, schema: Schema) -> Rows:
    """One row for each visit. With REDCap's `event` column, the rows of each event are joined first."""
    ids = rows.columns.get("id")
    if ids is None or len(ids.texts) == len(rows.numbers):
        return rows
    answers = schema.items or schema.fields
    lasting = ["site", *(date_roles(field)[0] for field in schema.fields)]
    if event is not None:
        rows = _join(name, rows, pd.factorize(_records(rows) * len(event.texts) + event.codes)[0], answers, lasting)
        lasting += ["label", "sex"]  # REDCap keeps them in whichever event has their form
    return _join(name, rows, _records(rows), answers, lasting)
