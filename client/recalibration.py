"""Adjusts a saved model's risks and threshold to another clinic. Its weights, and so its ranking, stay as they are."""

from dataclasses import replace

import numpy as np

from conf.settings import Threshold
from data.records import Records
from data.schema import Schema
from evaluation.counts import BINS, crosstab, to_bins
from evaluation.measures import FEWEST_FOR_A_VERDICT
from evaluation.outcomes import Scores
from evaluation.summary import score_sums
from learners.calibration import fit_decision, threshold_for
from learners.model import Decision, Fitted
from runs.arrays import Array
from runs.errors import UserError


def require_enough_people(records: Records, folds: Array) -> None:
    """Refuses rows that are too few to fit an adjustment on, and to judge it."""
    negatives, positives = (len(np.unique(records.person[records.labels == label])) for label in (0, 1))
    in_one_fold = any(len(np.unique(folds[records.labels == label])) < 2 for label in (0, 1))
    if min(negatives, positives) < FEWEST_FOR_A_VERDICT or in_one_fold:
        raise UserError(
            f"recalibrate=true needs at least {FEWEST_FOR_A_VERDICT} clearly different people of each label, and this "
            f"file has {positives:,} positive and {negatives:,} negative. Run without it to test the model as it is."
        )


def fit_adjustment(schema: Schema, records: Records, log_odds: Array, wanted: Threshold) -> Decision:
    """The line from the model's log-odds to this clinic's, and the threshold on the latter."""
    bins = to_bins(log_odds)
    counts, weighted = (crosstab((2, BINS), records.labels, bins, weights=own) for own in (None, records.weights))
    return fit_decision(counts, weighted, threshold_for(wanted, schema, score_sums(schema, records)))


def cross_fitted(schema: Schema, records: Records, log_odds: Array, folds: Array, wanted: Threshold) -> Scores:
    """Each row's adjusted score and flag, from an adjustment that did not see its fold."""
    adjusted, flags = np.empty(len(records)), np.empty(len(records), dtype=bool)
    for fold in np.unique(folds):
        own = folds == fold
        adjustment = fit_adjustment(schema, records[~own], log_odds[~own], wanted)
        adjusted[own] = adjustment.calibrate(log_odds[own])
        flags[own] = adjusted[own] >= adjustment.threshold
    return Scores(adjusted, flags)


def with_adjustment(model: Fitted, adjustment: Decision) -> Fitted:
    """The model, with the adjustment applied after its own calibration."""
    slope = adjustment.slope * model.decision.slope
    intercept = float(adjustment.calibrate(np.array(model.decision.intercept)))
    return replace(model, decision=Decision(slope, intercept, adjustment.threshold))
