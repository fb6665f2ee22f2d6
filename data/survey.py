"""What each column holds, over all the files of a table that has no schema yet."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
import pandas as pd

from data.body import Column, read_body
from data.columns import EVERY_SHEET, named_sheets
from data.headers import header_candidates
from data.options import Options
from data.redcap import Variable, variables_of
from data.spelling import NO, YES, header_key, is_missing, is_missing_code, number, value_key
from data.table import Table
from runs.arrays import Array
from runs.errors import UserError

_YES_OR_NO = set(map(value_key, YES + NO))


@dataclass(frozen=True)
class Seen:
    """One column, with the user's recodings and missing codes applied to its texts."""

    column: Column
    variable: Variable | None
    declared_missing: list[str]  # the user's codes that occur in it
    recoded: dict[str, str]  # the user's meaning for each of its cells that has one

    @property
    def header(self) -> str:
        """The column's name."""
        return self.column.header

    @cached_property
    def likely_missing(self) -> list[str]:
        """Texts such as −99 or UNK that stand far outside the column's other values."""
        texts = [text for text in self.column.texts if not is_missing(text)]
        odd = [text for text in texts if is_missing_code(self.column.label_of(text) or text) or is_missing_code(text)]
        others = np.array([number(text) for text in set(texts) - set(odd)], dtype=float)
        if len(others) < 2:
            return []
        if np.isnan(others).any():
            return odd if len(others) <= 2 or all(number(text) is not None for text in odd) else []
        low, high = float(others.min()), float(others.max())

        def stands_out(text: str) -> bool:
            value, label = number(text), self.column.label_of(text)
            if value is None or (label and is_missing_code(label)):
                return True
            return value < 0 <= low or not low - (high - low) <= value <= high + (high - low)

        return sorted(filter(stands_out, odd))

    @cached_property
    def _texts(self) -> list[str | None]:
        gone = set(self.likely_missing)
        return [None if text in gone or is_missing(text) else text.strip(" '\"") for text in self.column.texts]

    @cached_property
    def spellings(self) -> list[str]:
        """One of each distinct value that is not missing."""
        return list({value_key(text): text for text in self._texts if text is not None}.values())

    @cached_property
    def is_numeric(self) -> bool:
        """Whether every value is a number."""
        return all(number(text) is not None for text in self.spellings)

    @property
    def is_yes_no(self) -> bool:
        """Whether every value is a usual way to write yes or no."""
        return 0 < len(self.spellings) <= len(_YES_OR_NO) and set(map(value_key, self.spellings)) <= _YES_OR_NO

    @cached_property
    def values(self) -> Array:
        """Each row's number, or the position of its text in `spellings`."""
        position = {value_key(text): index for index, text in enumerate(self.spellings)}
        if self.is_yes_no:
            position = {key: int(key in map(value_key, YES)) for key in position}
        read = number if self.is_numeric else lambda text: position[value_key(text)]
        return np.array([None if text is None else read(text) for text in self._texts], dtype=float)[self.column.codes]


def _header_of(table: Table) -> tuple[int, list[str]]:
    """The first row with about the most names. A table that starts with records gets names by position."""

    def count(cells: list[str]) -> int:
        return len(set(cells) - {""})

    def is_names(cells: list[str]) -> bool:
        names = [cell for cell in cells if cell]
        is_value = [number(cell) is not None or value_key(cell) in _YES_OR_NO for cell in names]
        return sum(is_value) <= len(names) / 3

    candidates = list(header_candidates(table))
    width = max((sum(map(bool, cells)) for _, cells in candidates), default=0)
    if width < 2:
        return 0, []
    row, cells = next((row, cells) for row, cells in candidates if sum(map(bool, cells)) >= width / 2)
    if not is_names(cells) and not table.structured:
        last = max(index for _, cells in candidates for index, cell in enumerate(cells) if cell)
        return -1, [f"column{place + 1}" for place in range(last + 1)]
    # The names may be spread over this row and the next.
    near = [(own, cells) for own, cells in candidates if own in (row, row + 1) and is_names(cells)]
    return max(
        near, key=lambda entry: (count(entry[1]) > count(cells)) * sum(map(bool, entry[1])), default=(row, cells)
    )


def _record_sheets(tables: list[Table], options: Options) -> list[tuple[Table, int, list[str]]]:
    sheets = [(table, *_header_of(table)) for table in named_sheets(tables, options)]
    largest = max(sheets, key=lambda sheet: len(sheet[0].cells) * sum(map(bool, sheet[2])))
    if not largest[2]:
        raise UserError(f"{largest[0].name} has no row with two or more column names.")
    names = set(largest[2]) - {""}
    alike = [sheet for sheet in sheets if 2 * len(names & set(sheet[2])) > len(names)]
    return alike if options.reading.sheet == EVERY_SHEET else [largest]


def _texts_in_words(column: Column, variable: Variable | None) -> list[str]:
    """A code with a few labelled alternatives is its words. Any other stays a number."""
    held = [text for text in column.texts if not is_missing(text)]
    if variable is None and len(held) <= 3 and all(map(column.label_of, held)):
        return [column.label_of(text) or text for text in column.texts]
    return list(column.texts)


def _combined(parts: list[Column | int], variable: Variable | None, options: Options) -> Seen:
    """`parts` has each table's column, or its number of rows if it lacks the column."""
    held = [part for part in parts if isinstance(part, Column)]
    cells = [
        np.array(_texts_in_words(part, variable), dtype=object)[part.codes]
        if isinstance(part, Column)
        else np.full(part, "", dtype=object)
        for part in parts
    ]
    codes, texts = pd.factorize(np.concatenate(cells))
    header = held[0].header
    role = next((role for role, own in options.headers.items() if header_key(own) == header_key(header)), header)
    meanings = dict.fromkeys(options.reading.missing or ()) | options.recoding(role, is_item=False)
    by_key = {value_key(cell): meaning for cell, meaning in meanings.items()}
    given = {text: by_key[key] for text in (texts if by_key else ()) if (key := value_key(text)) in by_key}
    texts = np.array([given.get(text, text) or "" for text in texts], dtype=object)
    labels = {code: label for part in held for code, label in part.value_labels.items()}
    missing = [text.strip() for text, meaning in given.items() if meaning is None]
    recoded = {text.strip(): meaning for text, meaning in given.items() if meaning is not None}
    return Seen(Column(header, codes, texts, labels), variable, missing, recoded)


@dataclass(frozen=True)
class Survey:
    """The columns of all the files, by their headers' keys."""

    columns: list[Seen]
    repeated: list[str]  # headers that occur twice in a table, so that no schema can name them
    is_headerless: bool


def survey(sources: list[Table], options: Options) -> Survey:
    """Looks at the records of every file."""
    tables: list[dict[str, Column]] = []
    variables: dict[str, Variable | None] = {}
    repeated: dict[str, str] = {}
    is_headerless = False
    for _, sheets in groupby(sources, key=lambda table: table.file):
        for table, row, names in _record_sheets(list(sheets), options):
            named = [index for index, name in enumerate(names) if name]
            body = read_body(table, row, names, named, _YES_OR_NO)
            described = variables_of(names, options.variables)
            keys = {index: header_key(own.name if (own := described[index]) else names[index]) for index in named}
            variables |= {keys[index]: described[index] for index in named}
            times = Counter(keys.values())
            repeated |= {key: names[index] for index, key in keys.items() if times[key] > 1 or not key}
            tables.append({key: body.columns[index] for index, key in keys.items()})
            is_headerless |= row < 0
    sizes = [len(next(iter(table.values())).codes) for table in tables]
    columns = [
        _combined([table.get(key, size) for table, size in zip(tables, sizes, strict=True)], variable, options)
        for key, variable in variables.items()
        if key not in repeated
    ]
    return Survey(columns, list(repeated.values()), is_headerless)
