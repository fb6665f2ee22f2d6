"""The report's charts, as SVG images that are embedded in the page."""

import base64
import io
from collections.abc import Callable
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from evaluation.curves import net_benefit
from evaluation.metrics import CHOSEN, Metrics
from evaluation.outcomes import SCORE_RULE
from reporting import wording

BLUE, ORANGE, GREY = "#0061a8", "#c65300", "#8a8f98"
# Lines differ in pattern as well as colour, for print and for colour-blind readers.
LINES: dict[str, dict[str, Any]] = {
    CHOSEN: {"color": BLUE, "linewidth": 2.2, "zorder": 4},
    "cnn_lstm": {"color": "black", "linewidth": 1},
    "logistic": {"color": "#008763", "linestyle": "-."},
    "gso_elm": {"color": "#a4508b", "linestyle": "--"},
    SCORE_RULE: {"color": ORANGE, "linestyle": ":", "linewidth": 2.2, "zorder": 5},
}
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.8}
UNIT = (-0.02, 1.02)
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "fedscreen",
    "text.parse_math": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 9,
}


def _image(draw: Callable[[Axes, Any], None], content: Any, size: tuple[float, float] = (4.2, 3.3)) -> str:
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=size)
        draw(figure.add_axes((0.85 / size[0], 0.52 / size[1], 1 - 0.98 / size[0], 1 - 0.62 / size[1])), content)
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def _each_model(axes: Axes, metrics: Metrics, name: str, x: str, y: str) -> None:
    for model, style in LINES.items():
        if model in metrics.models and (curve := metrics.models[model].curves.get(name)):
            axes.plot(curve[x], curve[y], label=wording.short_title(model), **style)


def _roc(axes: Axes, metrics: Metrics) -> None:
    axes.plot([0, 1], [0, 1], **GUIDE)
    _each_model(axes, metrics, "roc", "false_positive_rate", "sensitivity")
    if (rule := metrics.models.get(SCORE_RULE)) and rule.specificity is not None and rule.recall is not None:
        axes.plot(1 - rule.specificity, rule.recall, "o", color=ORANGE, label="The rule's cut-off", zorder=6)
    axes.set(xlabel="1 − specificity", ylabel="Sensitivity", xlim=UNIT, ylim=UNIT)
    axes.legend(loc="lower right")


def _precision_recall(axes: Axes, metrics: Metrics) -> None:
    axes.axhline(metrics.main.positives / metrics.main.n, **GUIDE)
    _each_model(axes, metrics, "precision_recall", "sensitivity", "precision")
    axes.set(xlabel="Sensitivity", ylabel="Precision", xlim=UNIT, ylim=UNIT)
    axes.legend(loc="lower left")


def _calibration(axes: Axes, metrics: Metrics) -> None:
    curve = metrics.main.curves["calibration"]
    axes.plot([0, 1], [0, 1], **GUIDE)
    axes.vlines(curve["predicted"], curve["low"], curve["high"], color=BLUE, linewidth=1)
    axes.plot(curve["predicted"], curve["observed"], "o", color=BLUE)
    axes.set(xlabel="Predicted probability", ylabel="Share that is positive", xlim=UNIT, ylim=UNIT)


def _decision(axes: Axes, metrics: Metrics) -> None:
    evaluation = metrics.evaluation
    corrected = evaluation.prevalence_was_set or (evaluation.follow_up and evaluation.name != "external")
    prevalence = (corrected and evaluation.prevalence) or metrics.main.positives / metrics.main.n
    everyone = net_benefit(1, 1, prevalence)
    axes.plot(everyone["threshold"], everyone["net_benefit"], label="Refer everyone", **GUIDE)
    axes.axhline(0, color="black", linewidth=0.8)
    _each_model(axes, metrics, "decision", "threshold", "net_benefit")
    axes.set(xlabel="Risk at which one would refer", ylabel="Net benefit", xlim=UNIT)
    axes.set_ylim(-0.1 * prevalence, 1.5 * prevalence)
    axes.legend(loc="upper center", ncols=2)


def _distribution(axes: Axes, metrics: Metrics) -> None:
    for (label, counts), colour in zip(metrics.main.curves["distribution"].items(), (GREY, BLUE), strict=True):
        axes.stairs(
            counts, np.linspace(0, 1, len(counts) + 1), fill=True, alpha=0.6, color=colour, label=f"Label {label}"
        )
    axes.set(xlabel="Predicted probability", ylabel="Test rows", xlim=UNIT)
    axes.legend(loc="upper center")


def _courses(axes: Axes, content: tuple[list[list[float | None]], str, str]) -> None:
    courses, step, measure = content
    for course in courses:
        axes.plot(np.arange(len(course)) + 1, np.array(course, dtype=float), ".-", color=BLUE, alpha=0.75)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.set(xlabel=step, ylabel=measure)


def run_figures(metrics: Metrics) -> dict[str, str]:
    drawn = {"roc": _roc, "precision_recall": _precision_recall, "calibration": _calibration}
    drawn |= {"decision": _decision, "distribution": _distribution}
    figures = {name: _image(draw, metrics) for name, draw in drawn.items() if name in metrics.main.curves}
    if searches := metrics.searches.values():
        figures["rounds"] = _image(_courses, ([s.loss_by_round for s in searches], "Round", "Validation loss"))
        if len((courses := [s.best_by_generation for s in searches])[0]) > 1:
            figures["search"] = _image(_courses, (courses, "Generation", "Best F so far"))
    if selection := metrics.selection:
        courses = [course for search in selection["searches"].values() for course in search["best_by_generation"]]
        figures["glowworm"] = _image(_courses, (courses, "Generation", "Best J so far"))
    return figures


def _intervals_by_run(axes: Axes, runs: dict[str, Metrics]) -> None:
    series = {"Model": (BLUE, "o", -0.12), "Score": (ORANGE, "s", 0.12)}
    for label, (colour, marker, offset) in series.items():
        entries = [m.main if label == "Model" else m.models.get(SCORE_RULE) for m in runs.values()]
        points = [(row + offset, e.auc, *(e.intervals["auc"] or ())) for row, e in enumerate(entries) if e and e.auc]
        if points:
            rows, aucs, lows, highs = zip(*points, strict=True)
            axes.hlines(rows, lows, highs, color=colour, linewidth=1)
            axes.plot(aucs, rows, marker, color=colour, label=label)
    axes.set_yticks(range(len(runs)), list(runs))
    axes.set(xlabel="AUC with its 95% interval", ylabel="Run", ylim=(len(runs) - 0.5, -1.4))
    if axes.lines:
        axes.legend(loc="upper center", ncols=2)


def sweep_figure(runs: dict[str, Metrics]) -> str | None:
    return _image(_intervals_by_run, runs, (6, 1.3 + 0.35 * len(runs))) if runs else None
