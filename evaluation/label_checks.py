"""Signs that the label is not what it seems: a cut-off, given away by an input, or at odds with the score."""

import numpy as np

from data.leaks import counts_give_away
from data.schema import Schema
from data.score_rule import describe, margins
from evaluation.concordance import auc_of
from runs.arrays import Array, Sums

MISTYPED_SHARE = 0.02  # of the smaller class; one mistyped label is always allowed for
STEEPEST_DIAGNOSIS = 15.0  # rise in log-odds over the whole scale; the Polish diagnoses rise by about 9
CHANCE, CHANCE_FOR_EACH_MISTYPED = 1e-3, 0.1
BACKWARDS_AUC, BACKWARDS_ERRORS = 0.45, 3.5


def label_cutoff(schema: Schema, complete_by_score: Array) -> str | None:
    """The cut-off that gives the labels of the complete rows, a few slips apart, if that is no accident.

    A diagnosis becomes likelier by degrees, so enough rows near the cut-off must all fall on the right side.
    """
    if schema.score is None or not complete_by_score.sum(axis=1).all():
        return None
    (negatives, positives), possible = complete_by_score, np.array(margins(schema, schema.score))
    errors = (
        np.cumsum(positives)[:-1] + np.cumsum(negatives[::-1])[::-1][1:]
    )  # for a cut-off at each score but the first
    best = np.flatnonzero(errors == errors.min()) + 1
    cutoff = possible[best[np.abs(possible[best]).argmin()]]
    odds = STEEPEST_DIAGNOSIS / (len(possible) - 1) * np.abs(possible - (possible[best].mean() - 0.5))
    log_chance = -np.where(possible < cutoff, negatives, positives) @ np.logaddexp(0, -odds)
    is_clean = errors.min() <= max(1, MISTYPED_SHARE * complete_by_score.sum(axis=1).min())
    is_clean &= errors.min() < complete_by_score.sum(axis=1).min() / 4
    is_sure = log_chance <= np.log(CHANCE) + min(errors.min(), 3) * np.log(CHANCE_FOR_EACH_MISTYPED)
    return describe(schema.score, int(cutoff)) if is_clean and is_sure else None


def telltale_fields(schema: Schema, sums: Sums) -> list[str]:
    """The inputs that give the label away, from each field's counts by label."""
    return [
        name
        for name, spec in schema.fields.items()
        if counts_give_away(sums[f"{name}/by_label"], not spec.categories, name in schema.items)
    ]


def runs_backwards(sums: Sums) -> bool:
    """Whether high scores clearly go with a negative label, as when items or labels are coded the wrong way round."""
    counts = sums["by_score"]
    if not counts.sum(axis=1).all():
        return False
    # The variance of an AUC of one half, counting people: the estimated one is too small on a few rows.
    visits = counts.sum() / sums["people"][0]
    variance = visits * (counts.sum() + 1) / 12 / counts.sum(axis=1).astype(float).prod()
    return bool(auc_of(counts) < min(BACKWARDS_AUC, 0.5 - BACKWARDS_ERRORS * np.sqrt(variance)))
