"""The parts of a report. The page and the files for a journal are both made from these."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal


@dataclass(frozen=True)
class Text:
    """A paragraph, or a heading within a section."""

    kind: ClassVar[str] = "text"

    text: str
    style: Literal["plain", "lead", "note", "caveat", "heading"] = "plain"


@dataclass(frozen=True)
class Table:
    """Cells are text. The first names its row."""

    kind: ClassVar[str] = "table"

    name: str  # of its file
    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    text_columns: Sequence[int] = ()  # set to the left, and wrapped
    strong_rows: Sequence[int] = ()
    bars: Sequence[float] = ()  # for each row, the share of a full bar to draw after it
    links: Sequence[str | None] = ()  # for each row, where its name leads


@dataclass(frozen=True)
class Figure:
    """A chart, drawn once for the page and its file."""

    kind: ClassVar[str] = "figure"

    name: str  # of its file
    title: str
    caption: str
    svg: bytes


Block = Text | Table | Figure


@dataclass(frozen=True)
class Section:
    """One entry of the contents list."""

    name: str  # its anchor in the page
    title: str
    blocks: list[Block]
