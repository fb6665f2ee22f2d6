"""Tables and paragraphs on the terminal. Cells are always plain text, never markup."""

import io
import os
import re
import sys
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table


def _console() -> Console:
    # A log has no edge to wrap at.
    return Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 10_000)


def accept_any_text() -> None:
    """A file or pipe gets UTF-8, whatever the locale. A terminal shows an escape for a character that it lacks."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="backslashreplace")


def readable(text: str) -> str:
    """Under an ASCII locale, Python keeps an argument's other bytes as stand-ins. They are nearly always UTF-8."""
    return re.sub("[\udc80-\udcff]+", lambda found: os.fsencode(found[0]).decode(errors="replace"), text)


def printable(text: str) -> str:
    """Control characters from a user's file could move the cursor or retitle the window."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in readable(text))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> None:
    """The first `text_columns` columns are set to the left, and the rest, of numbers, to the right."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for index, header in enumerate(headers):
        table.add_column(printable(header), justify="left" if index < text_columns else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    _console().print(table)


def print_text(text: str) -> None:
    """Prints paragraphs, wrapped on a terminal."""
    _console().print(printable(text))
