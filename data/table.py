"""Reads CSV, TSV, ARFF, Excel, SPSS, Stata and SAS files into one grid of text cells."""

import io
import re
import zipfile
from dataclasses import dataclass, field, replace
from pathlib import Path

import arff
import chardet
import clevercsv
import numpy as np
import pandas as pd
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum

from conf.bounds import MAX_ROWS
from data.spelling import number
from runs.arrays import Array
from runs.errors import UserError

MAX_BYTES = 1_000_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 200_000_000
MAX_WORKBOOK_CELLS = 50_000_000
HEAD_LINES = 60
WORKBOOKS = (".xlsx", ".xlsm", ".xls")
# Each suffix, and pyreadstat's name for its format.
STATISTICAL = {".sav": "sav", ".zsav": "sav", ".dta": "dta", ".sas7bdat": "sas7bdat", ".xpt": "xport"}


@dataclass(frozen=True)
class Table:
    """The header is one of the first rows of `cells`. Row i is the file's row `first_row + i`."""

    file: str
    cells: Array
    first_row: int = 1
    # Whether the format itself says that row 0 is the header and every other row a record.
    structured: bool = False
    # SPSS and Stata files store codes, and beside them the text for each code, by column.
    value_labels: dict[int, dict[str, str]] = field(default_factory=dict)
    sheet: str | None = None

    @property
    def name(self) -> str:
        """What messages call the table."""
        return self.file if self.sheet is None else f"{self.file} (sheet {self.sheet})"


def _check_size(name: str, rows: int, columns: int, most_cells: int = MAX_CELLS) -> None:
    for count, limit, what in (
        (rows, MAX_ROWS + HEAD_LINES, f"{MAX_ROWS:,} rows"),
        (columns, MAX_COLUMNS, f"{MAX_COLUMNS:,} columns"),
        (rows * columns, most_cells, f"{most_cells:,} cells"),
    ):
        if count > limit:
            raise UserError(f"{name} is over the limit of {what}.")


def _as_text(cell: object) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _text_cells(frame: pd.DataFrame) -> Array:
    cells = np.empty(frame.shape, dtype=object)
    for index in range(frame.shape[1]):
        codes, distinct = pd.factorize(frame.iloc[:, index])
        cells[:, index] = np.array([*map(_as_text, distinct), ""], dtype=object)[codes]
    return cells


def from_frame(frame: pd.DataFrame, name: str) -> Table:
    """A data frame as a table, whose row numbers count its records from 1."""
    header = np.array([[str(column) for column in frame.columns]], dtype=object)
    return Table(name, np.vstack([header, _text_cells(frame)]), first_row=0, structured=True)


def _refuse_swallowed_rows(table: Table, separator: str, per_row: int) -> None:
    """A quote that is never closed takes the rows below it into one cell, and they would be lost."""
    usual = {cell.strip() for cell in table.cells[:1000].ravel()}
    for column in table.cells.T:
        for cell in pd.unique(column):
            if "\n" not in cell or cell.count(separator) < max(0.75 * per_row, 2):
                continue
            # Swallowed rows fall into pieces like the other rows' cells, and a long comment does not.
            pieces = [piece.strip() for piece in re.split(f"[\n{separator}]", cell)]
            if 2 * sum(piece in usual or number(piece) is not None for piece in pieces) > len(pieces):
                row = np.flatnonzero(column == cell)[0] + table.first_row
                raise UserError(f"In {table.name}, a quote in row {row} is not closed, so it swallows the next rows.")


def _delimited(text: str, name: str) -> Table:
    head = text[:1_000_000].splitlines()[:HEAD_LINES]
    dialect = clevercsv.Detector().detect("\n".join(head)[:30_000], delimiters=list(",;\t|"))
    if dialect is None or not dialect.delimiter:
        raise UserError(f"{name} has no columns separated by commas, semicolons, tabs or bars.")
    # Weka quotes with apostrophes, and then uses no other quotes.
    separator, quote = dialect.delimiter, "'" if dialect.quotechar == "'" and '"' not in text else '"'
    # Spare columns catch rows with too many cells, which the header check then reports by row.
    width = max(line.count(separator) for line in head) + 3
    lines = text.count("\n") + (not text.endswith("\n"))
    _check_size(name, lines, width - 2)
    frame = pd.read_csv(
        io.BytesIO(text.encode()),
        sep=separator,
        quotechar=quote,
        header=None,
        names=range(width),
        index_col=False,
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )
    table = Table(name, frame.to_numpy())
    if len(frame) < lines:
        _refuse_swallowed_rows(table, separator, per_row=width - 3)
    return table


def _arff(text: str, name: str) -> Table:
    if re.search(r"^\s*@data\s*[,;]", text, re.IGNORECASE | re.MULTILINE):
        raise UserError(
            f"{name} is an ARFF file that a spreadsheet saved as CSV, which breaks its header. Use the "
            "original file, or replace the @ lines with one row of column names."
        )
    _check_size(name, text.count("\n"), text.lower().count("@attribute"))
    # Declared as strings, so that the schema and not the ARFF header judges each value.
    loose = re.sub(r"""(?im)^(\s*@attribute\s+('[^']*'|"[^"]*"|\S+))\s.*$""", r"\1 string", text)
    # A sparse row leaves out each attribute's first value, which only the true declarations tell.
    content = arff.loads(text if re.search(r"(?m)^[ \t]*\{", text) else loose)
    headers = [attribute for attribute, _ in content["attributes"]]
    return from_frame(pd.DataFrame(content["data"], columns=headers, dtype=object), name)


def _check_workbook(path: Path) -> None:
    """The reader fills the whole rectangle of a sheet, so one far-off cell can exhaust memory."""
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise UserError(f"{path} unpacks to more than the limit of {MAX_BYTES:,} bytes.")
        for member in archive.namelist():
            if member.startswith("xl/worksheets/"):
                sheet = archive.read(member)
                letters = {found[1] for found in re.finditer(rb'c r="([A-Z]+)\d+"[^>/]*>', sheet)}
                rows = (int(found[1]) for found in re.finditer(rb'row r="(\d+)"[^>/]*>', sheet))
                columns = (sum((c - 64) * 26**i for i, c in enumerate(reversed(ref))) for ref in letters)
                _check_size(str(path), max(rows, default=0), max(columns, default=0), MAX_WORKBOOK_CELLS)


def _sheet_cells(sheet: CalamineSheet) -> Array:
    cells = _text_cells(pd.DataFrame(sheet.to_python(skip_empty_area=False), dtype=object))
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
        if top < cells.shape[0] and left < cells.shape[1]:
            cells[top : bottom + 1, left] = cells[top, left]  # a merged cell holds for each of its rows
    return cells


def _workbook(path: Path) -> list[Table]:
    if zipfile.is_zipfile(path):
        _check_workbook(path)
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        titles = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        sheets = {title: _sheet_cells(book.get_sheet_by_name(title, load_merged_cells=True)) for title in titles}
    return [Table(str(path), cells, sheet=title) for title, cells in sheets.items()]


def _statistical(path: Path, form: str) -> Table:
    import pyreadstat  # slow to import, and only these formats need it

    read = getattr(pyreadstat, f"read_{form}")
    _, outline = read(path, metadataonly=True)
    _check_size(str(path), outline.number_rows or 0, outline.number_columns or 0)
    frame, meta = read(path)
    labels = {
        meta.column_names.index(column): {_as_text(code): text for code, text in texts.items()}
        for column, texts in meta.variable_value_labels.items()
    }
    return replace(from_frame(pd.DataFrame(frame), str(path)), value_labels=labels)


def _text(path: Path, encoding: str | None) -> Table:
    raw = path.read_bytes()
    era = chardet.EncodingEra.MODERN_WEB
    encoding = encoding or chardet.detect(raw, max_bytes=len(raw) + 1, encoding_era=era)["encoding"]
    if encoding is None:
        raise UserError(f"{path} is not a text file. Give CSV, TSV, ARFF, Excel, SPSS, Stata or SAS.")
    text = io.TextIOWrapper(io.BytesIO(raw), encoding).read()  # which also makes every line end alike
    if not text.strip():
        raise UserError(f"{path} is empty.")
    if "\0" in text:
        raise UserError(f"{path} holds zero bytes, so it is damaged or not a text file.")
    is_arff = re.search(r"^\s*@relation\b", text[:100_000], re.IGNORECASE | re.MULTILINE)
    return _arff(text, str(path)) if is_arff else _delimited(text, str(path))


def read_tables(path: Path, encoding: str | None = None) -> list[Table]:
    """One table, or one for each sheet of a workbook."""
    if not path.is_file():
        raise UserError(f"There is no file {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_BYTES:,} bytes.")
    suffix = path.suffix.lower()
    try:
        if suffix in WORKBOOKS:
            return _workbook(path)
        return [_statistical(path, STATISTICAL[suffix]) if suffix in STATISTICAL else _text(path, encoding)]
    except UserError:
        raise
    except Exception as error:  # each parser has errors of its own for a damaged file
        raise UserError(f"{path} cannot be read: {' '.join(str(error).split())[:300]}") from error
