"""The records below a header, as columns. Empty rows, further headings, totals and footnotes are left out."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from data.spelling import is_missing, number, value_key
from data.table import Table
from runs.arrays import Array
from runs.errors import UserError

MOST_HEADINGS = 3
MOST_FOOTERS = 10
_SUMMARY_WORDS = ("total", "sum", "mean", "average", "count", "median")
_SUMMARY = re.compile(rf"(\S+ ){{0,2}}(sub)?({'|'.join(_SUMMARY_WORDS)})s?:?( ?\(.*\))?")


@dataclass(frozen=True)
class Column:
    """A column's distinct texts, and which of them each row holds."""

    header: str
    codes: Array
    texts: Array
    value_labels: dict[str, str] = field(default_factory=dict)  # the words that a code stands for

    @property
    def cells(self) -> Array:
        """Each row's text."""
        return np.asarray(self.texts[self.codes])

    def __getitem__(self, rows: Array) -> "Column":
        codes, kept = pd.factorize(self.codes[rows])
        return replace(self, codes=codes, texts=self.texts[kept])

    def label_of(self, text: str) -> str | None:
        """The words for a code, however its number is written."""
        if not self.value_labels:
            return None
        value = number(text)
        return self.value_labels.get(text.strip(), None if value is None else self.value_labels.get(f"{value:g}"))


@dataclass(frozen=True)
class Body:
    """The named columns by their place in the table, the file's number for each row, and the rows left out."""

    columns: dict[int, Column]
    row_numbers: Array
    left_out: dict[str, Array]  # row numbers, by what those rows are

    def without(self, rows: Collection[int], kind: str) -> "Body":
        """The body with these rows left out."""
        if not rows:
            return self
        keep = np.ones(len(self.row_numbers), dtype=bool)
        keep[list(rows)] = False
        columns = {index: column[keep] for index, column in self.columns.items()}
        return Body(columns, self.row_numbers[keep], self.left_out | {kind: self.row_numbers[~keep]})

    def filled(self, row: int, among: Collection[int] | None = None) -> dict[int, str]:
        """A row's cells that are not blank."""
        cells = {index: self.columns[index].texts[self.columns[index].codes[row]] for index in among or self.columns}
        return {index: cell.strip() for index, cell in cells.items() if not is_missing(cell)}

    def is_unique(self, row: int, index: int) -> bool:
        """Whether no other row has this row's cell in a column."""
        codes = self.columns[index].codes
        return bool(np.count_nonzero(codes == codes[row]) == 1)


def sample(numbers: Array) -> str:
    """The first few row numbers, for a message."""
    more = f" and {len(numbers) - 3:,} more" if len(numbers) > 3 else ""
    return f"row{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:3]))}{more}"


def _filled_rows(table: Table, header_row: int, named: list[int]) -> Array:
    """The rows below the header, without empty ones and repeats of the header."""
    if table.structured:
        return np.arange(1, len(table.cells))
    below = table.cells[header_row + 1 :]
    header = table.cells[header_row] if header_row >= 0 else np.full(below.shape[1], "", dtype=object)
    # Most rows differ from the header and from blank in their first cell, so few need a closer look.
    first = below[:, named[0]]
    doubtful = np.flatnonzero((first == header[named[0]]) | ~np.fromiter(map(bool, map(str.strip, first)), bool))
    keep = np.ones(len(below), dtype=bool)
    keep[doubtful] = [bool("".join(row).strip()) and not (row == header).all() for row in below[doubtful]]
    rows = np.flatnonzero(keep) + header_row + 1
    beyond = table.cells[:, named[-1] + 1 :]
    filled = rows[(beyond != "").any(axis=1)[rows]]
    if overlong := [row + table.first_row for row in filled if "".join(beyond[row]).strip()]:
        raise UserError(
            f"{table.name} has more cells than headers in {sample(np.array(overlong))}. Give "
            "every column a header, and put quotes around any cell that holds the separator."
        )
    return rows


def _headings(body: Body, inputs: Collection[int], known: Collection[str]) -> list[int]:
    """The first rows, while they hold only words that are no answer and occur nowhere else, as Qualtrics' do."""
    rows: list[int] = []
    for row in range(min(MOST_HEADINGS, len(body.row_numbers) - 1)):
        cells = body.filled(row, inputs)
        are_words = all(number(cell) is None and value_key(cell) not in known for cell in cells.values())
        # A row of units fills few cells. So does a record's first row with only a date of birth.
        is_enough = len(cells) >= max(2, len(inputs) / 2) or (cells and not re.search(r"\d", "".join(cells.values())))
        if not is_enough or not are_words or not all(body.is_unique(row, i) for i in cells):
            break
        rows.append(row)
    return rows


def _named_totals(body: Body) -> set[int]:
    """Rows that start with a word such as Total, and hold only numbers after it."""
    rows = set()
    for index in list(body.columns)[:4]:
        column = body.columns[index]
        everything = "\n".join(column.texts).lower()
        if not any(word in everything for word in _SUMMARY_WORDS):
            continue
        codes = [code for code, text in enumerate(column.texts) if _SUMMARY.fullmatch(text.strip().lower())]
        for row in np.flatnonzero(np.isin(column.codes, codes)).tolist():
            first, *others = body.filled(row).items()
            if first[0] == index and all(number(cell.rstrip("%")) is not None for _, cell in others):
                rows.add(row)
    return rows


def _sums_up(body: Body, row: int, inputs: Collection[int]) -> bool:
    """Whether a row's numbers are the sums or means of those above, whatever the language of its caption."""
    cells = {index: value for index, cell in body.filled(row, inputs).items() if (value := number(cell)) is not None}
    if row < 3 or sum(body.is_unique(row, index) for index in cells) < max(2, len(cells) / 2):
        return False
    misses = 0
    for index, value in cells.items():
        column = body.columns[index]
        numbers = np.array([number(text) for text in column.texts], dtype=float)[column.codes[:row]]
        above = numbers[~np.isnan(numbers)]
        misses += not len(above) or min(abs(value - above.sum()), abs(value - above.mean())) > 0.051
        if misses > len(cells) / 4:
            return False
    return True


def _footnotes(body: Body) -> list[int]:
    """The last rows, while each holds one remark in its first cell and nothing else."""
    rows: list[int] = []
    for row in range(len(body.row_numbers) - 1, 0, -1)[:MOST_FOOTERS]:
        cells = body.filled(row)
        if len(body.columns) < 3 or list(cells) != [min(body.columns)]:
            break
        if cells[min(cells)].count(" ") < 2 and re.search(r"\w", cells[min(cells)]):
            break  # an id, of someone who has not answered yet
        rows.append(row)
    return rows


def _column(header: str, cells: Array, value_labels: dict[str, str]) -> Column:
    codes, texts = pd.factorize(cells)
    return Column(header, codes.astype(np.min_scalar_type(-1 - len(texts))), texts, value_labels)


def read_body(table: Table, header_row: int, names: list[str], inputs: Collection[int], known: Collection[str]) -> Body:
    """`inputs` are the columns that hold answers, and `known` the keys of the words that are answers."""
    named = [index for index, name in enumerate(names) if name]
    rows = _filled_rows(table, header_row, named)
    if not len(rows):
        raise UserError(f"{table.name} has a header but no records.")
    # A slice copies nothing, and most files have no gaps.
    held = table.cells[rows[0] : rows[-1] + 1] if rows[-1] - rows[0] == len(rows) - 1 else table.cells[rows]
    columns = {i: _column(names[i], held[:, i], table.value_labels.get(i, {})) for i in named}
    body = Body(columns, rows + table.first_row, {})
    body = body.without(_headings(body, inputs, known), "a heading")
    body = body.without(_footnotes(body), "a footnote")
    last = range(len(body.row_numbers))[-3:]
    body = body.without(_named_totals(body) | {row for row in last if _sums_up(body, row, inputs)}, "totals")
    if not len(body.row_numbers):
        raise UserError(f"{table.name} has a header but no records.")
    return body
