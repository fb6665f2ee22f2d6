"""ROC, precision–recall, calibration, decision curve and score distribution, from counts by class and bin."""

import numpy as np

from evaluation.counts import CENTRES
from evaluation.intervals import proportion
from evaluation.metrics import Curve
from runs.arrays import Array, sigmoid

MAX_POINTS = 200
RISK_THRESHOLDS = np.arange(1, 50) / 50
PROBABILITIES = sigmoid(CENTRES)
RARE = 0.1
CALIBRATION_POINTS, INFORMATION_PER_POINT = (4, 10), 6.0


def _curve(**axes: Array) -> Curve:
    return {name: np.round(values, 5).tolist() for name, values in axes.items()}


def ranking_curves(counts: Array) -> dict[str, Curve]:
    """The ROC and precision–recall curves."""
    false, true = np.cumsum(counts[:, counts.sum(axis=0) > 0][:, ::-1], axis=1)
    along = false / false[-1] + true / true[-1]
    kept = np.unique(np.searchsorted(along, np.linspace(0, 2, MAX_POINTS)))
    false, true = false[kept], true[kept]
    return {
        "roc": _curve(false_positive_rate=np.r_[0, false / false[-1]], sensitivity=np.r_[0, true / true[-1]]),
        "precision_recall": _curve(sensitivity=true / true[-1], precision=true / (true + false)),
    }


def _risk_thresholds(prevalence: float) -> Array:
    """Where the condition is rare, so are high risks, and the low ones need finer steps."""
    return np.union1d(RISK_THRESHOLDS, np.arange(1, 50) / 500) if prevalence < RARE else RISK_THRESHOLDS


def net_benefit(false_positive_rate: Array | float, sensitivity: Array | float, prevalence: float) -> Curve:
    """Cases found less needless referrals, per person, with the referrals weighed by the odds of each risk."""
    risks = _risk_thresholds(prevalence)
    benefit = sensitivity * prevalence - false_positive_rate * (1 - prevalence) * risks / (1 - risks)
    return _curve(threshold=risks, net_benefit=benefit)


def decision_curve(counts: Array, prevalence: float, shift: float) -> Curve:
    """The net benefit of referring from each risk, once `shift` has moved the log-odds to this prevalence."""
    referred = sigmoid(CENTRES + shift)[:, None] >= _risk_thresholds(prevalence)
    false, true = counts / counts.sum(axis=1, keepdims=True) @ referred
    return net_benefit(false, true, prevalence)


def _calibration_curve(counts: Array, rows_per_person: float) -> Curve:
    """The groups hold equal shares of p(1 − p), so that each point is about as precise as the others.

    Tenths of the probability or of the rows would put nearly all cases of a rare condition into one point.
    """
    totals = counts.sum(axis=0)
    information = totals * sigmoid(CENTRES) * sigmoid(-CENTRES)
    groups = int(np.clip(information.sum() / rows_per_person / INFORMATION_PER_POINT, *CALIBRATION_POINTS))
    group = np.minimum((np.cumsum(information) - information / 2) / information.sum() * groups, groups - 1).astype(int)
    sums = np.array([np.bincount(group, weights) for weights in (totals, counts[1], totals * PROBABILITIES)])
    rows, positives, expected = sums[:, sums[0] > 0]
    shares = (proportion(*own, (rows_per_person, rows_per_person)) for own in zip(positives, rows, strict=True))
    observed, low, high = np.array([(own.value, own.low, own.high) for own in shares if own]).T
    return _curve(predicted=expected / rows, observed=observed, low=low, high=high, rows=rows, positives=positives)


def probability_curves(counts: Array, rows_per_person: float = 1.0) -> dict[str, Curve]:
    """The calibration curve, and the distribution of the probabilities in each class."""
    negative, positive = (np.histogram(PROBABILITIES, 20, (0, 1), weights=own)[0] for own in counts)
    return {
        "calibration": _calibration_curve(counts, rows_per_person),
        "distribution": _curve(negative=negative, positive=positive),
    }
