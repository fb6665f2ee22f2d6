"""The charts that are not curves: the mistakes in people, the flow of participants, and forest plots."""

from dataclasses import dataclass, field
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from evaluation.findings import RandomEffects
from evaluation.intervals import Estimate
from reporting.drawing import BLUE, GREY, GUIDE, ORANGE, PALE, chart, label
from reporting.people import QUESTIONNAIRE, Mistakes, people_text

RATIO_TICKS = (0.01, 0.1, 0.25, 0.5, 0.8, 1, 1.25, 2, 4, 10, 100)


def mistakes_chart(kinds: list[Mistakes]) -> bytes:
    """A bar for each screener and kind of mistake. The whole bar is everyone who could have suffered it."""
    titles = [fill(label(f"{kind.verb.capitalize()}, of {kind.among}", 140), 46) for kind in kinds]
    heights = [
        0.65 * title.count("\n") + 1.25 + len(kind.by_screener) for title, kind in zip(titles, kinds, strict=True)
    ]

    longest = max(len(f"{total:,}") for kind in kinds for _, total in kind.by_screener.values())
    length = 0.66 - 0.045 * longest  # leaves room for the numbers

    def draw(axes: Axes) -> None:
        for title, kind, end in zip(titles, kinds, np.cumsum(heights), strict=True):
            first = end - len(kind.by_screener) + 0.5
            axes.text(0, first - 0.55, title, va="bottom", weight="bold")
            for row, (name, (made, total)) in enumerate(kind.by_screener.items()):
                colour = ORANGE if name == QUESTIONNAIRE else BLUE
                axes.barh(first + row, [length, length * made / total], 0.7, 0.27, color=[PALE, colour])
                axes.text(0, first + row, name.removeprefix("the ").capitalize(), va="center")
                of = "in" if kind.are_rates else "of"
                axes.text(0.285 + length, first + row, f"{people_text(made)} {of} {total:,}", va="center", size=9.5)
        axes.set(xlim=(0, 1), ylim=(sum(heights), 0))
        axes.set_axis_off()

    return chart(draw, 0.27 * sum(heights), left=0.02, below=0.02)


def flow_chart(steps: list[tuple[str, str | None]]) -> bytes:
    """Boxes from top to bottom. Each may have a box of those who left before the next."""
    boxes = [(fill_lines(text, 50), left and fill_lines(left, 30)) for text, left in steps]
    heights = [(text.count("\n") + 2, left.count("\n") + 3 if left else 1.2) for text, left in boxes]
    whole = sum(map(sum, heights)) - heights[-1][1]
    frame, arrow = {"boxstyle": "square,pad=0.45", "fc": "white", "ec": GREY}, {"arrowstyle": "->", "shrinkA": 0}

    def draw(axes: Axes) -> None:
        top = 0.0
        for (text, left), (height, gap) in zip(boxes, heights, strict=True):
            axes.text(0.02, top + height / 2, text, va="center", bbox=frame, size=9.5)
            if (top := top + height + gap) < whole:
                axes.annotate("", (0.12, top), (0.12, top - gap), arrowprops=arrow)
            if left:
                axes.annotate("", (0.31, top - gap / 2), (0.12, top - gap / 2), arrowprops=arrow)
                axes.text(0.33, top - gap / 2, left, va="center", bbox=frame, size=9.5)
        axes.set(xlim=(0, 1), ylim=(whole, 0))
        axes.set_axis_off()

    return chart(draw, 0.16 * whole, left=0.02, below=0.05)


def fill_lines(text: str, width: int) -> str:
    """Wraps each line of a text."""
    return "\n".join(fill(label(line, 150), width) for line in text.splitlines())


@dataclass(frozen=True)
class Series:
    """One screener's estimates in a forest plot, by the name of the row, and their summary."""

    title: str
    estimates: dict[str, Estimate | None] = field(default_factory=dict)
    summary: RandomEffects | None = None


def _draw_series(axes: Axes, series: Series, rows: list[str], shift: float, is_first: bool) -> None:
    colour, marker, face = (BLUE, "s", BLUE) if is_first else (ORANGE, "o", "white")
    known = [(y + shift, e.value, e.low, e.high) for y, row in enumerate(rows) if (e := series.estimates.get(row))]
    positions, values, lows, highs = np.reshape(known, (-1, 4)).T
    axes.hlines(positions, lows, highs, color=colour, linewidth=1)
    axes.plot(values, positions, marker, color=colour, mfc=face, ms=5, label=series.title or None)
    if summary := series.summary:
        mean, y = summary.mean, rows.index("Summary") + shift
        corners = [mean.low, mean.value, mean.high, mean.value], [y, y - 0.2, y, y + 0.2]
        axes.fill(*corners, facecolor=face, edgecolor=colour)
        if summary.new_site:
            axes.barh(y + 1, np.ptp(summary.new_site), 0.25, summary.new_site[0], facecolor=face, edgecolor=colour)


def forest_chart(every: list[Series], measure: str, is_ratio: bool = False) -> bytes:
    """Estimates with their intervals, row under row, for one screener or two."""
    names = list(every[0].estimates)
    summaries = [series.summary for series in every if series.summary]
    # A site may itself be named like a summary's row, so the sites' rows are told apart by number.
    numbered = [
        Series(s.title, {str(n): s.estimates.get(own) for n, own in enumerate(names)}, s.summary) for s in every
    ]
    extra = ["Summary"] * bool(summaries) + ["A new site"] * any(summary.new_site for summary in summaries)
    rows = [*numbered[0].estimates, *extra]

    def draw(axes: Axes) -> None:
        for index, series in enumerate(numbered):
            _draw_series(axes, series, rows, 0.42 * (index - (len(every) - 1) / 2), index == 0)
        if extra:
            axes.axhline(len(names) - 0.5, **GUIDE)
        axes.set_yticks(range(len(rows)), [*(label(name, 17) for name in names), *extra], size=9)
        axes.tick_params(axis="y", length=0)
        axes.set(xlabel=measure, ylim=(len(rows) - 0.4, -0.6))
        if is_ratio:
            axes.axvline(1, **GUIDE)
            reach = float(np.clip(np.abs(np.log(axes.dataLim.intervalx.clip(1e-9))).max() * 1.1, 0.25, 4.7))
            ticks = [tick for tick in RATIO_TICKS if tick == 1 or reach / 3.5 < abs(np.log(tick)) <= reach]
            axes.set(xscale="log", xlim=np.exp([-reach, reach]))
            axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
            axes.xaxis.set_minor_locator(NullLocator())
        else:
            axes.set_xlim(max(axes.dataLim.x0 - 0.02, 0), min(axes.dataLim.x1 + 0.02, 1.005))
            axes.locator_params(axis="x", nbins=5)

    return chart(draw, (0.12 + 0.08 * len(every)) * len(rows) + 0.2, left=1.35)
