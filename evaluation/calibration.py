"""Calibration slope, intercept and observed/expected on the test rows.

They are about the chance of a label given the answers, so they take no weights for follow-up.
"""

import numpy as np

from data.records import Records
from evaluation.concordance import products_by_person
from evaluation.counts import CENTRES
from evaluation.findings import Calibration
from evaluation.intervals import Estimate, Z
from runs.arrays import Array, Sums, sigmoid


def calibration_sums(log_odds: Array, records: Records, site: Array, sites: int) -> Sums:
    """One model's sums. Cases observed and expected are for everyone, and then for each of the named `sites`."""
    cases = np.column_stack([records.labels, sigmoid(log_odds)])
    totals = np.array([np.bincount(site, column, sites + 1) for column in cases.T], dtype=float).T
    products = products_by_person(cases, records.person, site, sites + 1)
    residuals = (cases[:, :1] - cases[:, 1:]) * np.column_stack([np.ones(len(cases)), log_odds.clip(-20, 20)])
    by_person = products_by_person(residuals, records.person, np.zeros_like(site), 1)[0]
    return {
        "cases": np.concatenate([totals.sum(axis=0, keepdims=True), totals[:-1]]),
        "case_products": np.concatenate([products.sum(axis=0, keepdims=True), products[:-1]]),
        "residual_products": np.array([by_person, residuals.T @ residuals]),
    }


def design_effect(residual_products: Array, contrast: Array) -> float:
    """How many times a variance grows when people are counted in place of rows."""
    by_person, by_row = residual_products @ contrast @ contrast
    return float(max(by_person / by_row, 1)) if by_row > 1e-6 else 1.0


def observed_expected(cases: Array, products: Array) -> Estimate | None:
    """The ratio of two totals, with the delta method's interval on the log scale."""
    observed, expected = cases.tolist()
    if observed < 0.5 or expected < 1e-6:
        return None
    contrast = np.array([1, -observed / expected])
    reach = Z * np.sqrt(max(contrast @ products @ contrast, 0)) / observed
    return Estimate(*(observed / expected * np.exp([0, -reach, reach])).tolist())


def _last_coefficient(design: Array, offset: Array, counts: Array, residual_products: Array) -> Estimate | None:
    """Of a logistic regression on counts by label, with Wald's interval."""
    from scipy.optimize import minimize  # slow to import

    rows, positives = counts.sum(axis=0), counts[1]

    def loss(coefficients: Array) -> tuple[float, Array]:
        odds = offset + design @ coefficients
        return rows @ np.logaddexp(0, odds) - positives @ odds, (rows * sigmoid(odds) - positives) @ design

    def curvature(coefficients: Array) -> Array:
        odds = offset + design @ coefficients
        return np.asarray(design.T * (rows * sigmoid(odds) * sigmoid(-odds)) @ design)

    size = design.shape[1]
    fitted = minimize(loss, np.zeros(size), jac=True, hess=curvature, method="trust-exact").x
    if np.linalg.eigvalsh(information := curvature(fitted)).min() < 1e-6:
        return None
    covariances = np.linalg.inv(information)[-1]
    reach = Z * np.sqrt(covariances[-1] * design_effect(residual_products[:, :size, :size], covariances))
    return Estimate(*(fitted[-1] + np.array([0, -reach, reach])).tolist())


def calibration(bins: Array, cases: Array, case_products: Array, residual_products: Array) -> Calibration | None:
    """From rows by label and score bin, and `calibration_sums` for everyone. It takes both labels."""
    if not bins.sum(axis=1).all():
        return None
    occupied = bins.sum(axis=0) > 0
    odds, counts = CENTRES[occupied], bins[:, occupied]
    negative, positive = (odds[own > 0] for own in counts)
    # Where a threshold parts the labels, the slope is infinite.
    overlaps = negative.max() > positive.min() and positive.max() > negative.min()
    line = np.column_stack([np.ones(len(odds)), odds])
    return Calibration(
        slope=_last_coefficient(line, np.zeros(len(odds)), counts, residual_products) if overlaps else None,
        intercept=_last_coefficient(line[:, :1], odds, counts, residual_products),
        observed_expected=observed_expected(cases, case_products),
    )
