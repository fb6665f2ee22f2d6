"""Calibration and the decision threshold, from counts of out-of-fold scores."""

import numpy as np
from scipy.optimize import minimize

from evaluation.counts import CENTRES, EDGES
from learners.model import Decision
from runs.arrays import Array, sigmoid

# Of the log slope and the intercept. Without a prior, fully separated classes would have no finite fit.
PRIOR_DEVIATIONS = np.array([1.0, 3.0])


def fit_decision(counts: Array, sensitivity: float | None = None) -> Decision:
    """Platt scaling with a positive slope. The threshold is even odds, or the highest with `sensitivity`."""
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
    slope = float(np.exp(log_slope))
    if sensitivity is None:
        return Decision(slope, float(intercept))
    caught = np.cumsum(counts[1, ::-1])[::-1] / counts[1].sum()
    edge = EDGES[np.flatnonzero(caught >= sensitivity - 1e-12)[-1]]
    return Decision(slope, float(intercept), float(slope * edge + intercept))
