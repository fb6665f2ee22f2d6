"""Every model's measures, its paired differences, and its calibration."""

from evaluation.metrics import CHOSEN, Metrics, ModelResults
from evaluation.outcomes import SCORE_RULE
from reporting import wording
from reporting.answers import baseline_of
from reporting.document import Block, Table, Text
from reporting.figures import curve_figures
from reporting.wording import MEASURES, REFERENCES, count, interval, percent, title, with_interval

IN_ORDER = ("recall", "specificity", "auc", "precision", "accuracy", "f1")  # a phone shows the first two


def _measures(metrics: Metrics, models: dict[str, ModelResults]) -> Table:
    rows = [
        [title(metrics, name), *(with_interval(own, measure) for measure in IN_ORDER), count(own.n)]
        for name, own in models.items()
    ]
    note = "Each at the threshold that it ships with."
    if metrics.data.score_rule:
        note += f" The score rule flags {metrics.data.score_rule}; its AUC is that of the score."
    if any(own.trained_on == "pooled data" for own in models.values()) and not metrics.validation:
        note += " A model on pooled data needs all records in one place."
    headers = ["Model", *map(MEASURES.__getitem__, IN_ORDER), "Rows"]
    note += wording.correction_note(metrics)
    return Table("performance", "Performance, with 95% intervals", headers, rows, note, strong_rows=[0])


def _counts(metrics: Metrics, models: dict[str, ModelResults]) -> Table:
    rows = [
        [title(metrics, name), *map(count, (own.tp, own.fn, own.fp, own.tn))]
        for name, entry in models.items()
        if (own := entry.confusion)
    ]
    headers = ["Model", "Positive, flagged", "Positive, missed", "Negative, flagged", "Negative, cleared"]
    note = "Only those who were assessed, without correction." if metrics.evaluation.follow_up else ""
    return Table("confusion", "Test rows by label and flag", headers, rows, note)


def _differences(metrics: Metrics, models: dict[str, ModelResults], other: str) -> Table:
    measures = ["auc", "recall", "specificity", "accuracy"] if other == SCORE_RULE else ["auc"]
    rows = [
        [title(metrics, name), *(interval(getattr(own, measure)) for measure in measures), count(own.n)]
        for name, entry in models.items()
        if (own := entry.versus.get(other)) and own.auc and (name != CHOSEN or other in REFERENCES)
    ]
    note = "Both are judged on the same rows. Above zero favours the model of the row."
    if other == SCORE_RULE:
        note += " Only the first row’s AUC decides the verdict; the other intervals are not adjusted for being many."
    headers, heading = ["Model", *map(MEASURES.__getitem__, measures), "Rows"], wording.in_sentence(other)
    return Table(f"versus_{other}", f"Paired differences from the {heading}", headers, rows, note)


def _per_thousand(metrics: Metrics, models: dict[str, ModelResults], prevalence: float) -> Table:
    rows = [
        [
            title(metrics, name),
            *(f"{1000 * share:.0f}" for share in (own.flagged_share, prevalence * (1 - entry.recall))),
            interval(own.positive),
            interval(own.negative),
        ]
        for name, entry in models.items()
        if (own := entry.predictive_values) and entry.recall is not None
    ]
    note = (
        "These assume that sensitivity and specificity carry over. Each range takes both at the same end of their "
        "intervals."
    )
    if not metrics.evaluation.prevalence_was_set:
        note += (
            " The prevalence is that of the study’s data. Where the condition is rarer, fewer of those flagged have "
            "it: run with prevalence=0.02, or your own figure, to see how few."
        )
    headers = ["Model", "Flagged per 1,000", "Missed per 1,000", "Positive, if flagged", "Negative, if not flagged"]
    return Table(
        "predictive_values", f"Predictive values at a prevalence of {percent(prevalence)}", headers, rows, note
    )


def performance(metrics: Metrics) -> list[Block]:
    """How well each model and the questionnaire rank and flag the same test rows."""
    models = wording.in_order(metrics)
    tables = [_measures(metrics, models), _counts(metrics, models)]
    tables += [_differences(metrics, models, other) for other in (*REFERENCES, baseline_of(metrics)) if other]
    if prevalence := metrics.evaluation.prevalence:
        tables.append(_per_thousand(metrics, models, prevalence))
    return [*(table for table in tables if table.rows), *curve_figures(metrics, "roc", "precision_recall", "decision")]


def calibration(metrics: Metrics) -> list[Block]:
    """Whether the models' risks can be taken at their word."""
    rows = [
        [
            title(metrics, name),
            *(interval(estimate, 2) for estimate in (own.slope, own.intercept, own.observed_expected)),
            wording.fraction(entry.brier),
        ]
        for name, entry in wording.in_order(metrics).items()
        if (own := entry.calibration)
    ]
    note = (
        "The ideal is a slope of 1, an intercept of 0 and a ratio of 1. A slope under 1 means that risks are too "
        "extreme, and a ratio over 1 that they are too low. There is no slope where a threshold parts the labels."
    )
    headers = ["Model", "Slope", "Intercept", "Observed/expected", "Brier score"]
    blocks: list[Block] = [Table("calibration", "Calibration, with 95% intervals", headers, rows, note)] if rows else []
    blocks += curve_figures(metrics, "calibration", "distribution")
    if blocks and metrics.evaluation.follow_up:
        among = "Calibration is judged among those who were assessed. It needs no correction for follow-up."
        blocks.insert(0, Text(among))
    return blocks
