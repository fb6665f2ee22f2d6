"""Finds a table's header row, and the column for each part of a schema."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from data.schema import Schema
from data.spelling import header_key as key
from data.table import HEAD_LINES, Table
from runs.arrays import Array
from runs.errors import UserError


@dataclass(frozen=True)
class Column:
    header: str
    cells: Array
    value_labels: dict[str, str]


@dataclass(frozen=True)
class Matched:
    name: str
    row_numbers: Array
    columns: dict[str, Column]
    ignored: list[str]
    copies: int  # rows equal to an earlier one in every column but the id


def sample(numbers: Array) -> str:
    more = f" and {len(numbers) - 3:,} more" if len(numbers) > 3 else ""
    return f"row{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:3]))}{more}"


def _header_row(table: Table, wanted: set[str]) -> tuple[int, int]:
    """How many wanted headers the best row has, and that row."""
    counts = [len(wanted & set(map(key, row))) for row in table.cells[: 1 if table.structured else HEAD_LINES]]
    return (max(counts), int(np.argmax(counts))) if counts else (0, 0)


def _choose_table(tables: list[Table], wanted: set[str], prefix: str) -> tuple[Table, int]:
    found = sorted(((*_header_row(table, wanted), table) for table in tables), key=lambda entry: -entry[0])
    count, row, table = found[0]
    if count == 0:
        raise UserError(
            f"{table.name} has no header row that names the schema's columns. Add a row of column names "
            "(or an ARFF file's @attribute lines), or check the schema."
        )
    if len(found) > 1 and 2 * found[1][0] > count:
        raise UserError(f"Both {table.name} and {found[1][2].name} hold records. Choose one with {prefix}sheet=.")
    return table, row


def body_rows(table: Table, header_row: int) -> Array:
    """The rows below the header, without empty ones and repeats of the header."""
    if table.structured:
        return np.arange(1, len(table.cells))
    header, below = table.cells[header_row], table.cells[header_row + 1 :]
    named = np.flatnonzero([bool(cell.strip()) for cell in header])
    # Most rows differ from the header and from blank in their first cell, so few need a closer look.
    first = header[named[0]]
    doubtful = np.flatnonzero([cell == first or not cell.strip() for cell in below[:, named[0]]])
    keep = np.ones(len(below), dtype=bool)
    keep[doubtful] = [bool("".join(row).strip()) and not (row == header).all() for row in below[doubtful]]
    rows = np.flatnonzero(keep) + header_row + 1
    beyond = table.cells[rows, named[-1] + 1 :]
    filled = np.flatnonzero((beyond != "").any(axis=1))
    overlong = [row for row in filled if "".join(beyond[row]).strip()]
    if overlong:
        raise UserError(
            f"{table.name} has more cells than headers in {sample(rows[overlong] + table.first_row)}. Give "
            "every column a header, and put quotes around any cell that holds the separator."
        )
    return rows


def _copies(cells: Array, rows: Array, columns: list[int]) -> int:
    kind = np.zeros(len(rows), dtype=np.int64)
    for column in columns:
        codes, distinct = pd.factorize(cells[rows, column])
        if kind.max() >= 2**62 // len(distinct):
            kind = pd.factorize(kind)[0]
        kind = kind * len(distinct) + codes
    return len(rows) - len(pd.unique(kind))


def match(
    tables: list[Table], schema: Schema, chosen: dict[str, str], required: list[str], prefix: str, labelled: bool = True
) -> Matched:
    """`chosen` gives the user's own header for a role; `prefix` starts the settings that messages name."""
    headers = {role: spellings for role, spellings in schema.headers.items() if labelled or role != "label"}
    if unknown := chosen.keys() - headers.keys():
        raise UserError(f"{prefix}columns names {min(unknown)!r}, which is not one of {', '.join(headers)}.")
    taken = {key(header) for role, header in chosen.items() if role != "site"}
    accepted = {
        role: {key(chosen[role])} if role in chosen else set(map(key, spellings)) - taken
        for role, spellings in headers.items()
    }
    table, header_row = _choose_table(tables, set().union(*accepted.values()), prefix)
    header = [cell.strip() for cell in table.cells[header_row]]
    keys = [key(cell) for cell in header]
    found = {role: [i for i, k in enumerate(keys) if k in spellings] for role, spellings in accepted.items()}

    if absent := [role for role in dict.fromkeys([*required, *chosen]) if not found[role]]:
        setting = "federation.column=HEADER" if absent == ["site"] else f"'{prefix}columns={{{absent[0]}: HEADER}}'"
        raise UserError(
            f"{table.name} has no column for {', '.join(absent)}. Its headers are "
            f"{', '.join(filter(None, header[:40]))[:600]}. Check the schema, or name the column with {setting}."
        )
    for role, indices in found.items():
        # Any of several id columns will do, and a site matters only to a partition by column.
        if len(indices) > 1 and (role not in ("id", "site") or role in required):
            first, second = (header[i] for i in indices[:2])
            remedy = f"Choose with '{prefix}columns={{{role}: {first}}}'"
            raise UserError(
                f"In {table.name}, both {first!r} and {second!r} could be {role}. "
                f"{'Rename or remove one' if key(first) == key(second) else remedy}."
            )
    used = {role: indices[0] for role, indices in found.items() if indices}
    owners: dict[int, str] = {}
    for role, index in used.items():
        if role != "site" and owners.setdefault(index, role) != role:
            raise UserError(f"In {table.name}, {header[index]!r} cannot be both {owners[index]} and {role}.")

    rows = body_rows(table, header_row)
    if not len(rows):
        raise UserError(f"{table.name} has a header but no records.")
    columns = {role: Column(header[i], table.cells[rows, i], table.value_labels.get(i, {})) for role, i in used.items()}
    ignored = [cell for i, cell in enumerate(header) if cell and i not in used.values()]
    copies = _copies(table.cells, rows, [i for i, cell in enumerate(header) if cell and i not in found["id"]])
    return Matched(table.name, rows + table.first_row, columns, ignored, copies)
