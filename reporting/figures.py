"""The charts of curves: how models rank, how their risks hold, and how their training went."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from evaluation.curves import RARE, net_benefit
from evaluation.metrics import CHOSEN, RECALIBRATED, Metrics
from evaluation.outcomes import SCORE_RULE
from reporting import wording
from reporting.document import Figure
from reporting.drawing import BLUE, GREY, GUIDE, OF_THE_SCORE, ORANGE, PALE, chart, label, line_styles

UNIT = (-0.02, 1.02)
MOST_COURSES = 6
RARE_TICKS = (0, 0.01, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1)


def _lines(metrics: Metrics) -> dict[str, tuple[str, dict[str, Any]]]:
    """The entries of `models` to draw, with a label and a style. A family that was always chosen is drawn once."""
    main, titles = metrics.main, {}
    for name, entry in wording.in_order(metrics).items():
        if name not in wording.OTHER_TITLES and metrics.main_model == CHOSEN and entry.curves == main.curves:
            titles[CHOSEN] = f"Chosen: {wording.in_sentence(name)}"
        elif name not in ("pooled", "site_alone", SCORE_RULE):
            titles[name] = wording.title(metrics, name) if name == CHOSEN else wording.short_title(name)
    lines = dict(zip(titles, zip(titles.values(), line_styles(len(titles)), strict=True), strict=True))
    return lines | ({SCORE_RULE: ("Questionnaire", OF_THE_SCORE)} if SCORE_RULE in metrics.models else {})


def _each_model(axes: Axes, metrics: Metrics, name: str, x: str, y: str) -> None:
    for model, (title, style) in _lines(metrics).items():
        if curve := metrics.models[model].curves.get(name):
            axes.plot(curve[x], curve[y], label=label(title, 40), **style)


def _tested_prevalence(metrics: Metrics) -> float:
    """The precision of flagging everyone, which is corrected for follow-up."""
    curve = metrics.main.curves.get("precision_recall")
    return curve["precision"][-1] if curve else metrics.main.positives / metrics.main.n


def _roc(metrics: Metrics, axes: Axes) -> None:
    axes.plot([0, 1], [0, 1], **GUIDE)
    _each_model(axes, metrics, "roc", "false_positive_rate", "sensitivity")
    points: dict[str, dict[str, Any]] = {
        metrics.main_model: {
            "label": "Model’s threshold",
            "marker": "o",
            "ms": 13,
            "mec": BLUE,
            "mfc": "none",
            "mew": 2,
        },
        SCORE_RULE: {"label": "Rule’s cut-off", "marker": "X", "ms": 9, "mec": "white", "mfc": ORANGE},
    }
    for name, style in points.items():
        if (entry := metrics.models.get(name)) and entry.specificity is not None and entry.recall is not None:
            axes.plot(1 - entry.specificity, entry.recall, linestyle="", zorder=6, **style)
    axes.set(xlabel="1 − specificity", ylabel="Sensitivity", xlim=UNIT, ylim=UNIT)


def _precision_recall(metrics: Metrics, axes: Axes) -> None:
    axes.axhline(_tested_prevalence(metrics), **GUIDE)
    _each_model(axes, metrics, "precision_recall", "sensitivity", "precision")
    axes.set(xlabel="Sensitivity", ylabel="Precision", xlim=UNIT, ylim=UNIT)


def _is_rare(metrics: Metrics) -> bool:
    return metrics.main.positives < RARE * metrics.main.n


def _calibration(metrics: Metrics, axes: Axes) -> None:
    names = [name for name in (metrics.main_model, RECALIBRATED) if name in metrics.models]
    curves = {name: curve for name in names if (curve := metrics.models[name].curves.get("calibration"))}
    scale, top = (np.sqrt if _is_rare(metrics) else np.asarray), 1.0
    if _is_rare(metrics):
        top = max(max(*curve["high"], *curve["predicted"], 0.02) for curve in curves.values())
        ticks = [tick for tick in RARE_TICKS if tick <= top]
    else:
        ticks = [0, 0.25, 0.5, 0.75, 1]
    end = float(scale(top))
    axes.plot([0, end], [0, end], **GUIDE)
    for (name, curve), style in zip(curves.items(), line_styles(len(curves)), strict=True):
        risks = scale(curve["predicted"])
        axes.vlines(risks, scale(curve["low"]), scale(curve["high"]), color=style["color"], linewidth=0.8)
        title = wording.title(metrics, name) if len(curves) > 1 else None
        style |= {"markevery": 1, "linewidth": 1}
        axes.plot(risks, scale(curve["observed"]), label=title, **style)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(scale(ticks), [f"{100 * tick:g}" for tick in ticks])
    limits = -0.02 * end, 1.02 * end
    axes.set(xlabel="Predicted risk, %", ylabel="Observed, %", xlim=limits, ylim=limits)


def _decision(metrics: Metrics, axes: Axes) -> None:
    evaluation = metrics.evaluation
    prevalence = (evaluation.prevalence_was_set and evaluation.prevalence) or _tested_prevalence(metrics)
    everyone, widest = net_benefit(1, 1, prevalence), min(max(10 * prevalence, 0.05), 1)
    _each_model(axes, metrics, "decision", "threshold", "net_benefit")
    axes.plot(everyone["threshold"], everyone["net_benefit"], label="Flag everyone", color="#b4b9c0", lw=3, zorder=1)
    axes.axhline(0, **GUIDE)
    axes.set(xlabel="Risk from which one would act", ylabel="Net benefit", xlim=(0, widest))
    axes.set_ylim(-0.15 * prevalence, 1.1 * prevalence)
    axes.locator_params(nbins=5)


def _distribution(metrics: Metrics, axes: Axes) -> None:
    styles: dict[str, dict[str, Any]] = {
        "negative": {"fill": True, "facecolor": PALE, "edgecolor": GREY, "linewidth": 0.8},
        "positive": {"edgecolor": BLUE, "hatch": "///", "linewidth": 1.5},
    }
    for name, counts in metrics.main.curves["distribution"].items():
        shares = 100 * np.array(counts) / max(sum(counts), 1)
        axes.stairs(shares, np.linspace(0, 100, len(counts) + 1), label=f"Label {name}", **styles[name])
    axes.set(xlabel="Predicted risk, %", ylabel="% of the label’s rows")


def curve_figures(metrics: Metrics, *names: str) -> list[Figure]:
    """Those of the named curves that the run has."""
    corrected = " Corrected for partial follow-up." * bool(metrics.evaluation.follow_up)
    at = "the prevalence that was set" if metrics.evaluation.prevalence_was_set else "the test rows’ prevalence"
    stretched = " Both axes are stretched at low risks, where nearly everyone is." * _is_rare(metrics)
    known = {
        "roc": (_roc, "ROC curve", f"Nearer the top left is better. The diagonal is guessing.{corrected}"),
        "precision_recall": (
            _precision_recall,
            "Precision–recall",
            f"Precision holds at the test rows’ prevalence, which is the level line.{corrected}",
        ),
        "decision": (_decision, "Decision curve", f"Higher is better, at {at}. Zero is flagging nobody.{corrected}"),
        "calibration": (
            _calibration,
            "Calibration curve",
            f"Test rows grouped by the model’s risk, with 95% intervals. On the diagonal, a risk is right.{stretched}",
        ),
        "distribution": (_distribution, "Risks by label", "The less the two overlap, the better the model ranks."),
    }
    return [
        Figure(name, title, caption, chart(partial(draw, metrics)))
        for name, (draw, title, caption) in known.items()
        if name in names and name in metrics.main.curves
    ]


def course_figure(
    name: str, title: str, caption: str, courses: dict[str, Sequence[float | None]], *axis: str
) -> Figure:
    """A value at each step of some searches or trainings. `axis` names the step and the value."""
    values = np.full((len(courses), max(map(len, courses.values()))), np.nan)
    for row, course in zip(values, courses.values(), strict=True):
        row[: len(course)] = np.array(course, dtype=float)
    lines = dict(zip(courses, values, strict=True))
    if len(lines) > MOST_COURSES:
        ordered, known = np.sort(values, axis=0), np.maximum((~np.isnan(values)).sum(axis=0) - 1, 0)
        ranks = {f"Median of {len(lines)}": known // 2, "Highest": known, "Lowest": 0 * known}
        lines = {line: ordered[rank, np.arange(len(rank))] for line, rank in ranks.items()}

    def draw(axes: Axes) -> None:
        for (line, own), style in zip(lines.items(), line_styles(len(lines)), strict=True):
            style |= {"markevery": max(len(own) // 10, 1), "label": label(line, 30) if len(lines) > 1 else None}
            axes.plot(np.arange(len(own)) + 1, own, **style)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
        axes.locator_params(axis="y", nbins=4)
        axes.ticklabel_format(axis="y", useOffset=False)
        axes.set(xlabel=axis[0], ylabel=axis[1])

    return Figure(name, title, caption, chart(draw, 2.0, left=1.0))
