"""Calibration and the decision threshold, from counts of out-of-fold scores."""

from dataclasses import replace

import numpy as np

from conf.settings import Threshold
from data.schema import Schema
from evaluation.counts import CENTRES, EDGES
from evaluation.label_checks import label_cutoff
from evaluation.summary import rule_sensitivity
from learners.model import Decision
from runs.arrays import Array, Sums, logit, sigmoid

# Of the log slope and the intercept. Without a prior, fully separated classes would have no finite fit.
PRIOR_DEVIATIONS = np.array([1.0, 3.0])
USUAL_SENSITIVITY = 0.9


def platt_scaling(counts: Array) -> Decision:
    """The positive slope and the intercept that fit counts by label and score bin. It flags from even odds."""
    from scipy.optimize import minimize  # slow to import

    occupied = counts.sum(axis=0) > 0
    raw, (negatives, positives) = CENTRES[occupied], counts[:, occupied]

    def objective(parameters: Array) -> tuple[float, Array]:
        scaled = np.exp(parameters[0]) * raw
        odds = scaled + parameters[1]
        loss = negatives @ np.logaddexp(0, odds) + positives @ np.logaddexp(0, -odds)
        error = (negatives + positives) * sigmoid(odds) - positives
        pull = parameters / PRIOR_DEVIATIONS**2
        return loss + pull @ parameters / 2, np.array([error @ scaled, error.sum()]) + pull

    log_slope, intercept = minimize(objective, np.zeros(2), jac=True, bounds=[(-8, 8), (None, None)]).x
    return Decision(float(np.exp(log_slope)), float(intercept))


def threshold_for(wanted: Threshold, schema: Schema, statistics: Sums) -> Threshold:
    """What the user asked for, or else the default for these training rows."""
    if wanted.risk or wanted.sensitivity:
        return wanted
    if label_cutoff(schema, statistics["complete_by_score"]):
        return Threshold(risk=0.5)
    return Threshold(sensitivity=rule_sensitivity(schema, statistics) or USUAL_SENSITIVITY)


def fit_decision(counts: Array, weighted: Array, threshold: Threshold) -> Decision:
    """Calibrates on counts by label and score bin, and sets the threshold on the same, weighted for follow-up."""
    decision = platt_scaling(counts)
    if threshold.sensitivity is None:
        return replace(decision, threshold=logit(threshold.risk or 0.5))
    caught = np.cumsum(weighted[1, ::-1])[::-1] / weighted[1].sum()
    last = np.flatnonzero(caught >= threshold.sensitivity - 1e-9)[-1]
    # Halfway to the next score down: with few inputs, many rows share the last one, and the final model may shift it.
    lower = np.flatnonzero(counts[:, :last].sum(axis=0))
    raw = (EDGES[last] + EDGES[lower[-1] + 1]) / 2 if len(lower) else EDGES[0]
    return replace(decision, threshold=float(decision.calibrate(raw)))
