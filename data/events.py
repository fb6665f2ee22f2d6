"""Joins the rows of one record, as REDCap writes one for each event or repeated form.

A row with answers is a visit. Visits stay separate rows, and each takes from the record's other rows what it lacks,
such as the diagnosis. Rows that hold different parts of one questionnaire become one visit.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from data.body import Column, sample
from data.redcap import is_checkbox
from data.spelling import NO, is_missing, value_key
from runs.arrays import Array
from runs.errors import UserError

BLANK, CONFLICT = -1, -2


@dataclass(frozen=True)
class Rows:
    """The columns by role, and the file's number for each row."""

    columns: dict[str, Column]
    numbers: Array


def contents(column: Column) -> Array:
    """A code for each row that is equal where cells mean the same, and BLANK for an empty one."""
    keys = [None if is_missing(text) and text.strip() != "-" else value_key(text) for text in column.texts]
    return np.asarray(pd.factorize(np.array(keys, dtype=object))[0][column.codes])


def _says_something(column: Column, content: Array) -> Array:
    """REDCap writes an unticked box even in a row that its form has no part in."""
    if not is_checkbox(column.header):
        return np.asarray(content != BLANK)
    unticked = np.array([value_key(text) in map(value_key, NO) for text in column.texts])
    return np.asarray((content != BLANK) & ~unticked[column.codes])


def agreed_row(record: Array, content: Array, among: Array) -> Array:
    """For each row, a row of its record with the one value that those `among` hold; else BLANK or CONFLICT."""
    givers = np.flatnonzero(among & (content != BLANK))
    row = np.full(record.max() + 1, BLANK)
    row[record[givers]] = givers
    differing = givers[content[givers] != content[row[record[givers]]]]
    row[record[differing]] = CONFLICT
    return np.asarray(row[record])


def join_records(name: str, rows: Rows, record: Array, answers: Collection[str], lasting: Collection[str]) -> Rows:
    """`record` numbers each row's record. The `lasting` roles hold for a whole record, whichever row has them."""
    size = np.bincount(record)[record]
    if size.max() == 1:
        return rows
    content = {role: contents(column) for role, column in rows.columns.items() if role != "id"}
    said = {role: _says_something(rows.columns[role], own) for role, own in content.items()}
    is_visit, repeated = np.zeros(len(record), dtype=bool), np.zeros(len(record), dtype=bool)
    for role in said.keys() & set(answers):
        is_visit |= said[role]
        repeated |= np.bincount(record, said[role])[record] > 1
    # Without a repeated answer the record is one visit, and its first row with answers stands for it.
    order = np.lexsort((~is_visit, record))
    is_first = np.zeros(len(record), dtype=bool)
    is_first[order[np.r_[True, np.diff(record[order]) != 0]]] = True
    kept = np.where(repeated, is_visit, is_first)

    columns = dict(rows.columns)
    for role, own in content.items():
        giver = agreed_row(record, own, said[role] & (~kept | (role in lasting)))
        if role == "label":
            # Visits may differ in their labels. A row that is about to go must agree with the rest of its record.
            goes = np.bincount(record, ~kept & said[role])[record] > 0
            if (clash := goes & (agreed_row(record, own, said[role]) == CONFLICT)).any():
                numbers = rows.numbers[(record == record[clash][0]) & said[role]]
                raise UserError(
                    f"In {name}, one record has different labels in {sample(numbers)}, and it is not clear which "
                    "goes with its answers. Keep one, or put each label in the row of the answers that it follows."
                )
        # An unticked box is an answer after all, where no row of the record ticks it.
        giver = np.where((giver == BLANK) & (own == BLANK), agreed_row(record, own, ~kept), giver)
        source = np.where(~said[role] & (giver >= 0), giver, np.arange(len(record)))
        columns[role] = replace(columns[role], codes=columns[role].codes[source])
    return Rows({role: column[kept] for role, column in columns.items()}, rows.numbers[kept])
