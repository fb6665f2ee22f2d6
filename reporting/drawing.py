"""The style that all charts share, and their way into SVG."""

import io
import warnings
from collections.abc import Callable
from itertools import cycle, islice
from math import ceil
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from runs.console import printable

BLUE, ORANGE, GREY, PALE = "#0061a8", "#b84d00", "#767c85", "#e4e7eb"
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.8}
OF_THE_SCORE: dict[str, Any] = {"color": ORANGE, "linestyle": (0, (1, 1.3)), "linewidth": 2.2, "zorder": 3}
_COLOURS = (BLUE, "black", "#007a59", "#a4508b", "#6b5b00", "#4b4bb5", "#a32020")
_DASHES = ("-", (0, (5, 2)), (0, (6, 2, 1, 2)), (0, (2.5, 1.5)), (0, (9, 3)))
_MARKERS = "os^DvP*X"
_MARKER_SPACING = 0.2  # of the chart's diagonal
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "fedscreen",
    "text.parse_math": False,
    "font.size": 10,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "legend.handlelength": 3.2,
    "legend.columnspacing": 1.0,
}
WIDTH, LEGEND_ROW = 4.4, 0.2  # inches


def line_styles(lines: int) -> list[dict[str, Any]]:
    """Lines differ in dashes and markers as well as colour. The markers are staggered, for lines that coincide."""
    looks = islice(zip(cycle(_COLOURS), cycle(_DASHES), cycle(_MARKERS)), lines)
    return [
        {"color": colour, "linestyle": dashes, "marker": marker, "markersize": 5, "linewidth": 1.2 if index else 2}
        | {"markerfacecolor": "white" if index else colour}
        | {"markevery": (_MARKER_SPACING * (index + 0.5) / lines, _MARKER_SPACING)}
        for index, (colour, dashes, marker) in enumerate(looks)
    ]


def label(text: str, most: int = 22) -> str:
    """A user's text, cut to fit and without characters that SVG cannot hold."""
    text = printable(" ".join(text.split()))
    return text if len(text) <= most else f"{text[: most - 1]}…"


def chart(draw: Callable[[Axes], None], height: float = 2.6, left: float = 0.75, below: float = 0.55) -> bytes:
    """Draws axes of this height and these margins, in inches, with a legend under them for whatever has a label.

    The margins are fixed, since an automatic layout would draw everything twice.
    """
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the reader's own fonts draw the text
        figure = Figure()
        draw(axes := figure.add_axes((0, 0, 1, 1)))
        handles, names = axes.get_legend_handles_labels()
        if names:
            columns = 2 if max(map(len, names)) <= 21 else 1
            figure.legend(handles, names, loc="lower center", ncols=columns, borderpad=0)
            below += LEGEND_ROW * ceil(len(names) / columns) + 0.05
        figure.set_size_inches(WIDTH, whole := height + below + 0.1)
        axes.set_position((left / WIDTH, below / whole, 1 - (left + 0.15) / WIDTH, height / whole))
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return svg.getvalue()
