"""Writing files so that a crash leaves the old content or the new, never a part."""

import csv
import io
import json
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

# Where a cell would start with a formula, also in a spreadsheet that splits at semicolons or tabs.
FORMULA_START = re.compile(r"(^|[;\t])(?=\s*[=+\-@])")
PARTIAL = ".partial"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path that takes the place of `path` once it is written in full."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL}")
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        partial.unlink(missing_ok=True)


def write(path: Path, content: str | bytes, secret: bool = False) -> None:
    with replacing(path) as partial:
        partial.touch(0o600 if secret else 0o666)
        partial.write_bytes(content.encode(errors="backslashreplace") if isinstance(content, str) else content)


def write_json(path: Path, content: object) -> None:
    write(path, json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False) + "\n")


def _cell(value: object) -> object:
    """The apostrophe keeps a spreadsheet from running a text as a formula."""
    if isinstance(value, str):
        return FORMULA_START.sub(r"\1'", value)
    return None if value != value else value


def _cells(column: Collection[Any]) -> Iterable[Any]:
    """Most columns need no change, and most of their values repeat."""
    distinct = set(column)
    texts = ";".join(value for value in distinct if isinstance(value, str))
    return map(_cell, column) if FORMULA_START.search(texts) or any(v != v for v in distinct) else column


def write_csv(path: Path, columns: Mapping[str, Collection[Any]]) -> None:
    with replacing(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_cell, columns))
        writer.writerows(zip(*map(_cells, columns.values()), strict=True))


def append(path: Path, text: str) -> None:
    """Adds all of the text to a file, or none of it if the disk is full."""
    with path.open("ab", buffering=0) as file:
        end, rest = file.tell(), text.encode()
        try:
            while rest:
                rest = rest[file.write(rest) :]
            os.fsync(file.fileno())
        except OSError:
            file.truncate(end)
            raise


def append_csv(path: Path, row: Mapping[str, Any]) -> None:
    """Adds a whole row, after the headers if the file is new."""
    headers = [] if path.exists() and path.stat().st_size else [list(row)]
    csv.writer(text := io.StringIO()).writerows([*headers, map(_cell, row.values())])
    append(path, text.getvalue())


def as_columns(rows: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name) for row in rows] for name in names}
