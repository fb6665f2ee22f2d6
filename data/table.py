"""Reads CSV, TSV, ARFF, Excel and SPSS files into one grid of text cells."""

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

from conf.bounds import MAX_ROWS
from runs.arrays import Array
from runs.errors import UserError

MAX_BYTES = 1_000_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 200_000_000
MAX_WORKBOOK_CELLS = 50_000_000
HEAD_LINES = 60
WORKBOOKS = (".xlsx", ".xlsm", ".xls")


@dataclass(frozen=True)
class Table:
    """The header is one of the first rows of `cells`. Row i is the file's row `first_row + i`."""

    name: str
    cells: Array
    first_row: int = 1
    # Whether the format itself says that row 0 is the header and every other row a record.
    structured: bool = False
    # SPSS files store codes, and beside them the text for each code, by column.
    value_labels: dict[int, dict[str, str]] = field(default_factory=dict)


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
    header = np.array([[str(column) for column in frame.columns]], dtype=object)
    return Table(name, np.vstack([header, _text_cells(frame)]), first_row=0, structured=True)


def _refuse_swallowed_rows(table: Table, separator: str, per_row: int) -> None:
    """A quote that is never closed takes the rows below it into one cell, and they would be lost."""
    for column in table.cells.T:
        for cell in pd.unique(column):
            if "\n" in cell and cell.count(separator) >= max(0.75 * per_row, 2):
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
    content = arff.loads(loose)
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


def _workbook(path: Path, sheet: str | None) -> list[Table]:
    if zipfile.is_zipfile(path):
        _check_workbook(path)
    frames = pd.read_excel(
        path, [sheet] if sheet else None, header=None, dtype=object, na_filter=False, engine="calamine"
    )
    return [Table(f"{path} (sheet {title})", _text_cells(frame)) for title, frame in frames.items()]


def _spss(path: Path) -> Table:
    import pyreadstat  # slow to import, and only this format needs it

    _, outline = pyreadstat.read_sav(path, metadataonly=True)
    _check_size(str(path), outline.number_rows or 0, outline.number_columns or 0)
    frame, meta = pyreadstat.read_sav(path)
    labels = {
        meta.column_names.index(column): {_as_text(code): text for code, text in texts.items()}
        for column, texts in meta.variable_value_labels.items()
    }
    return replace(from_frame(pd.DataFrame(frame), str(path)), value_labels=labels)


def _text(path: Path) -> Table:
    raw = path.read_bytes()
    encoding = chardet.detect(raw, max_bytes=len(raw) + 1)["encoding"]
    if encoding is None:
        raise UserError(f"{path} is not a text file. Give CSV, TSV, ARFF, .xlsx or .sav.")
    text = io.TextIOWrapper(io.BytesIO(raw), encoding).read()  # which also makes every line end alike
    if not text.strip():
        raise UserError(f"{path} is empty.")
    if "\0" in text:
        raise UserError(f"{path} holds zero bytes, so it is damaged or not a text file.")
    is_arff = re.search(r"^\s*@relation\b", text[:100_000], re.IGNORECASE | re.MULTILINE)
    return _arff(text, str(path)) if is_arff else _delimited(text, str(path))


def read_tables(path: Path, sheet: str | None = None) -> list[Table]:
    """One table, or one for each sheet of a workbook."""
    if not path.is_file():
        raise UserError(f"There is no file {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_BYTES:,} bytes.")
    suffix = path.suffix.lower()
    try:
        if suffix in WORKBOOKS:
            return _workbook(path, sheet)
        return [_spss(path) if suffix in (".sav", ".zsav") else _text(path)]
    except UserError:
        raise
    except Exception as error:  # each parser has errors of its own for a damaged file
        raise UserError(f"{path} cannot be read: {' '.join(str(error).split())[:300]}") from error
