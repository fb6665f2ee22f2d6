"""Matches a file's tables to a schema: which sheets hold records, and the column of cells for each role."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from data.body import Body, Column, read_body, sample
from data.events import Rows, has_id, join_records
from data.headers import Header, accepted_headers, choose_columns, find_header
from data.options import Options
from data.redcap import EVENT_HEADERS
from data.schema import Schema, date_roles
from data.spelling import header_key, value_key
from data.table import Table
from runs.arrays import Array
from runs.errors import UserError

EVERY_SHEET = "all"


@dataclass(frozen=True)
class Matched:
    """One table's records, as a column for each role that it has."""

    name: str
    sheet: str | None  # set where each sheet is read as a site
    row_numbers: Array
    columns: dict[str, Column]
    has_id: Array
    ignored: list[str]
    notes: list[str]
    copies: int  # rows equal to an earlier one in every column but the id

    @property
    def ids(self) -> Array:
        """Each row's cell in the id column, or else its number."""
        return self.columns["id"].cells if "id" in self.columns else self.row_numbers


def named_sheets(tables: list[Table], options: Options) -> list[Table]:
    """The sheet that the settings name, or else every table."""
    wanted, titles = options.reading.sheet, [str(table.sheet) for table in tables]
    if wanted in titles and tables[0].sheet is not None:
        return [tables[titles.index(wanted)]]
    if wanted in (None, EVERY_SHEET) or tables[0].sheet is None:
        return tables
    choices = " or ".join(options.setting("sheet", title) for title in titles[:10])
    raise UserError(f"{tables[0].file} has no sheet {wanted!r}. Choose with {choices}.")


def _record_tables(headers: list[tuple[Table, Header]], options: Options) -> list[tuple[Table, Header]]:
    """Those that name over half as many roles as the best. The others are notes, codebooks or summaries."""
    best = max(header.roles_found for _, header in headers)
    if best == 0:
        raise UserError(
            f"{headers[0][0].name} has no header row that names the schema's columns. Add a row of column names "
            "(or an ARFF file's @attribute lines), list them in order under `columns` in the schema, or check "
            "that it is the right schema."
        )
    found = [(table, header) for table, header in headers if 2 * header.roles_found > best]
    if len(found) > 1 and options.reading.sheet != EVERY_SHEET:
        first, second = (table for table, _ in found[:2])
        raise UserError(
            f"Both {first.name} and {second.name} hold records. Choose one, as with "
            f"{options.setting('sheet', first.sheet)}, or read each as a site with "
            f"{options.setting('sheet', EVERY_SHEET)}."
        )
    return found


def _copies(columns: list[Column]) -> int:
    kind = np.zeros(len(columns[0].codes), dtype=np.int64)
    for column in columns:
        if kind.max() >= 2**62 // len(column.texts):
            kind = pd.factorize(kind)[0]
        kind = kind * len(column.texts) + column.codes
    return len(kind) - len(pd.unique(kind))


def _known_words(schema: Schema, options: Options) -> set[str]:
    recoded = [cell for recoding in (options.reading.values or {}).values() for cell in recoding]
    specs = [*schema.fields.values(), schema.label.as_field()]
    return {word for spec in specs for word in spec.meanings} | set(map(value_key, recoded))


def _check_width(table: Table, schema: Schema, labelled: bool) -> None:
    """Without a header, one column more or less would move every value to another field."""
    width = 1 + max((index for index, cells in enumerate(table.cells.T) if (cells != "").any()), default=-1)
    label_may_lack = not labelled and header_key(schema.columns[-1]) in map(header_key, schema.label.headers)
    if width not in (len(schema.columns), len(schema.columns) - label_may_lack):
        raise UserError(
            f"{table.name} has no header row and {width} columns, but the schema lists {len(schema.columns)}."
        )


def _names(column: Column, missing_codes: list[str]) -> Column:
    """Ids or sites, with a code's words in its place. A missing code is blank, unless it could be a real number."""
    codes = {code.strip() for code in missing_codes if not code.strip().isdigit()}
    if not codes and not column.value_labels:
        return column
    texts = ["" if text.strip() in codes else column.label_of(text) or text for text in column.texts]
    return Column(column.header, column.codes, np.array(texts, dtype=object))


def _persons_id(body: Body, candidates: list[int]) -> int:
    """Of several id columns the first, unless it numbers the rows and another tells which rows are one person."""
    for index in candidates:
        ids = body.columns[index]
        if not pd.Index(ids.codes[has_id(Rows({"id": ids}, body.row_numbers))]).is_unique:
            return index
    return candidates[0]


def _role_columns(body: Body, header: Header, used: dict[str, int], missing_codes: list[str]) -> dict[str, Column]:
    columns = {}
    for role, index in used.items():
        column = body.columns[index]
        # In a label export the cells are the words already, and words such as "2" must not be taken for codes.
        if (variable := header.variables[index]) and variable.name == column.header:
            column = replace(column, value_labels=variable.choices)
        columns[role] = _names(column, missing_codes) if role in ("id", "site") else column
    return columns


def _match(table: Table, header: Header, schema: Schema, required: list[str], options: Options) -> Matched:
    dated = [name for name in required if all(header.found.get(role) for role in date_roles(name))]
    used = choose_columns(table.name, header, schema, [name for name in required if name not in dated], options)
    if header.row < 0:
        _check_width(table, schema, "label" in header.found)
    inputs = [index for role, index in used.items() if role not in ("id", "site")]
    body = read_body(table, header.row, header.cells[: table.cells.shape[1]], inputs, _known_words(schema, options))
    if header.row < 0 and "a heading" in body.left_out:
        raise UserError(f"{table.name} has a header row, but not with the schema's names. Rename them, or remove it.")

    notes = [f"left out as {kind}: {sample(numbers)}" for kind, numbers in body.left_out.items()]
    if "label" in used:  # only training asks who is one person, and where
        used |= {"id": _persons_id(body, header.found["id"])} if len(header.found["id"]) > 1 else {}
        for other in (header.cells[index] for index in header.found["site"][1:]):
            remedy = options.with_columns({"site": other})
            notes.append(f"the site is {header.cells[used['site']]}; to take {other}, add {remedy}")
    columns = _role_columns(body, header, used, [*schema.missing, *(options.reading.missing or ())])
    event = next((c for c in body.columns.values() if header_key(c.header) in map(header_key, EVENT_HEADERS)), None)
    rows = join_records(table.name, Rows(columns, body.row_numbers), event, schema)

    ignored = {index: column for index, column in body.columns.items() if index not in used.values()}
    if len(rows.numbers) < len(body.row_numbers):
        kept = np.isin(body.row_numbers, rows.numbers)
        ignored = {index: column[kept] for index, column in ignored.items()}
        notes.append(f"joined to another row of the same id: {sample(body.row_numbers[~kept])}")
    compared = [column for role, column in rows.columns.items() if role != "id"]
    compared += [column for index, column in ignored.items() if index not in header.found["id"]]
    return Matched(
        name=table.name,
        sheet=table.sheet if options.reading.sheet == EVERY_SHEET else None,
        row_numbers=rows.numbers,
        columns=rows.columns,
        has_id=has_id(rows),
        ignored=[column.header for column in ignored.values()],
        notes=notes,
        copies=_copies(compared) if compared else 0,
    )


def match(
    tables: list[Table], schema: Schema, required: list[str], options: Options, unread: Collection[str] = ()
) -> list[Matched]:
    """The file's one table of records, or one for each sheet. The `unread` roles are not looked for."""
    accepted = {role: keys for role, keys in accepted_headers(schema, options).items() if role not in unread}
    tables = named_sheets(tables, options)
    found = _record_tables([(table, find_header(table, schema, accepted, options)) for table in tables], options)
    matched = [_match(table, header, schema, required, options) for table, header in found]
    if options.reading.sheet == EVERY_SHEET and len(found) < len(tables):
        passed = [str(table.sheet) for table in tables if not any(table is own for own, _ in found)]
        matched[0].notes.append(f"sheets left out, as they lack the schema's columns: {', '.join(passed)}")
    return matched
