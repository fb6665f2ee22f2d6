"""Drafts a schema from a table, for a data manager to correct."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import yaml

from data.columns import body_rows
from data.leaks import gives_away
from data.spelling import NO, YES, is_missing, number, tidy
from data.spelling import header_key as key
from data.table import HEAD_LINES, Table
from runs.arrays import Array
from runs.console import printable
from runs.errors import UserError

MOST_CATEGORIES = 20
_LABEL = re.compile(r"label|class|diagnos|outcome|target|^group$|^asd$")
_ID = re.compile(r"(^|[\W_])(id|no|number)$")
_TOTAL = re.compile(r"total|sum|result|score")
_NUMBERED = re.compile(r"(\D+)\d+(\D*)")


@dataclass(frozen=True)
class _Seen:
    header: str
    spellings: list[str]  # one of each distinct value that is not blank
    numeric: bool
    values: Array  # the number, or the position in `spellings`


def _look(header: str, cells: Array, value_labels: dict[str, str]) -> _Seen:
    codes, distinct = pd.factorize(cells)
    labelled = all(cell in value_labels or is_missing(cell) for cell in distinct) and len(distinct) <= 3
    texts = [value_labels.get(cell, cell) if labelled else cell for cell in distinct]
    spellings = {key(text): text.strip(" '\"") for text in texts if not is_missing(text)}
    numeric = all(number(text) is not None for text in spellings.values())
    position = {spelling: index for index, spelling in enumerate(spellings)}
    meanings = [np.nan if is_missing(text) else number(text) if numeric else position[key(text)] for text in texts]
    return _Seen(header, list(spellings.values()), numeric, np.array(meanings, dtype=float)[codes])


def _is_yes_no(column: _Seen) -> bool:
    return set(map(key, column.spellings)) <= set(map(key, YES + NO))


def _reason_to_omit(column: _Seen, label: _Seen, is_item: bool) -> str | None:
    count = len(column.spellings)
    if count < 2:
        return "it never varies"
    if _ID.search(tidy(column.header)) and count > len(column.values) / 2:
        return "it looks like an id"
    if not column.numeric and count > MOST_CATEGORIES:
        return f"it has {count:,} different texts"
    if column.numeric and count > 5 and _TOTAL.search(key(column.header)):
        return "it looks like a total score"
    if gives_away(column.values, np.unique(label.values, return_inverse=True)[1], column.numeric, is_item):
        return "it gives the label away"
    return None


def _field(column: _Seen) -> dict[str, Any]:
    if _is_yes_no(column):
        return {"range": [0, 1]}
    if column.numeric:
        return {"range": [int(np.floor(np.nanmin(column.values))), int(np.ceil(np.nanmax(column.values)))]}
    return {"categories": {spelling: [] for spelling in sorted(column.spellings)}}


def _series(column: _Seen) -> tuple[str, ...] | None:
    """What a header such as A1_Score has in common with A2_Score."""
    found = _NUMBERED.fullmatch(key(column.header))
    return found.groups() if found else None


def draft_schema(tables: list[Table], label_header: str | None) -> str:
    table = max(tables, key=lambda table: table.cells.size)
    filled = [sum(bool(cell.strip()) for cell in row) for row in table.cells[: 1 if table.structured else HEAD_LINES]]
    if max(filled, default=0) < 2:
        raise UserError(f"{table.name} has no row with two or more column names.")
    header_row = int(np.argmax(filled))
    rows = body_rows(table, header_row)
    columns = [
        _look(header.strip(), table.cells[rows, index], table.value_labels.get(index, {}))
        for index, header in enumerate(table.cells[header_row])
        if header.strip()
    ]
    if not len(rows) or sum(number(column.header) is not None for column in columns) > len(columns) / 3:
        raise UserError(f"{table.name} needs a row of column names with records below it.")

    wanted = _LABEL if label_header is None else re.compile(f"^{re.escape(key(label_header))}$")
    candidates = [column for column in columns if len(column.spellings) == 2 and wanted.search(key(column.header))]
    label = candidates[0] if len(candidates) == 1 else None
    if label is None:
        binary = ", ".join(column.header for column in columns if len(column.spellings) == 2)
        raise UserError(
            f"Which column of {table.name} is the label? Name one with two values with "
            f"'data.columns={{label: HEADER}}'. Those with two values are: {binary[:600] or 'none'}."
        )

    series = list(map(_series, columns))
    items = {c.header for c, own in zip(columns, series, strict=True) if own and series.count(own) >= 3}
    reasons = {c.header: _reason_to_omit(c, label, c.header in items) for c in columns if c is not label}
    inputs = [column for column in columns if column is not label and reasons[column.header] is None]
    draft = {
        "label": {"headers": [label.header], "meaning": f"a positive {label.header}"},
        "id": [header for header, reason in reasons.items() if reason == "it looks like an id"],
        "items": {column.header: _field(column) for column in inputs if column.header in items},
        "covariates": {column.header: _field(column) for column in inputs if column.header not in items},
    }
    comments = ["A draft. Set each range to what is possible: these are only the values seen."]
    if not _is_yes_no(label):
        comments.append(f"Under label, add positive: [...] and negative: [...] for {' and '.join(label.spellings)}.")
    comments.append("If a sum of the items is the questionnaire's score, add score: {name: ..., cutoff: ...}.")
    comments += [f"Left out {header}: {reason}." for header, reason in reasons.items() if reason]
    text = yaml.safe_dump(draft, sort_keys=False, allow_unicode=True, default_flow_style=None)
    return "".join(f"# {printable(' '.join(comment.split()))}\n" for comment in comments) + text
