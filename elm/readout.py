"""The ELM's output weights. `design` ends in a column of ones, whose weight is not penalised."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack
from scipy.special import expit

from runs.arrays import Array

MAX_NEWTON_STEPS = 200
TOLERANCE = 1e-7  # of the objective
# A Hessian is kept while each step leaves less than this share of the gain still to be had.
GOOD_PROGRESS = 0.15
NEGLIGIBLE_CURVATURE = 1e-7

Solver = Callable[[Array], Array]


def solver(matrix: Array) -> Solver:
    """Solves a symmetric, positive system by Cholesky, or where rounding defeats that, by its spectrum."""
    factor, failed = lapack.dpotrf(matrix.T, lower=True, clean=False)
    pivots = factor.diagonal()
    if not failed and pivots.min() > 1e-7 * pivots.max():
        return lambda right: lapack.dpotrs(factor, right, lower=True)[0]
    inverse = np.linalg.pinv(matrix, hermitian=True, rcond=1e-14)
    return lambda right: inverse @ right


def penalised(gram: Array, penalty: float) -> Array:
    """Adds the penalty in place to all of the diagonal but the intercept's entry."""
    np.einsum("...ii->...i", gram)[..., :-1] += penalty
    return gram


def ridge(design: Array, labels: Array, row_weights: Array, penalty: float) -> Array:
    """Least squares on targets of ±1 (Eq. 11), through the smaller of the primal and dual systems."""
    targets, root = 2.0 * labels - 1, np.sqrt(row_weights)
    mean, mean_target = (row_weights @ values / row_weights.sum() for values in (design[:, :-1], targets))
    x, t = (design[:, :-1] - mean) * root[:, None], (targets - mean_target) * root
    if len(x) >= x.shape[1]:
        weights = solver(x.T @ x + penalty * np.eye(x.shape[1]))(x.T @ t)
    else:
        weights = x.T @ solver(x @ x.T + penalty * np.eye(len(x)))(t)
    return np.append(weights, mean_target - mean @ weights)


def logistic(
    design: Array,
    labels: Array,
    row_weights: Array,
    penalty: float,
    start: tuple[Array, Solver] | None = None,
    tolerance: float = TOLERANCE,
) -> tuple[Array, Solver]:
    """Minimises Σ weight·cross-entropy + penalty·‖β‖²/2 by Newton's method.

    Gives the weights and the last Hessian, which make a fast `start` for a fit on similar rows.
    """
    signs = 1.0 - 2 * labels
    signed_weights = signs * row_weights
    penalties = np.append(np.full(design.shape[1] - 1, penalty), 0.0)

    def objective(wrongness: Array, weights: Array) -> float:
        losses = np.maximum(wrongness, 0) + np.log1p(np.exp(-np.abs(wrongness)))
        return float(row_weights @ losses + penalties @ weights**2 / 2)

    def hessian(error: Array) -> Solver:
        curvature = row_weights * error * (1 - error)
        rows = np.flatnonzero(curvature > NEGLIGIBLE_CURVATURE * curvature.max())
        scaled = design[rows]
        scaled *= np.sqrt(curvature[rows])[:, None]
        return solver(penalised(scaled.T @ scaled, penalty))

    weights, solve = start or (np.zeros(design.shape[1]), hessian(np.full(len(labels), 0.5)))
    wrongness = signs * (design @ weights)
    value, last_gain = objective(wrongness, weights), np.inf
    for _ in range(MAX_NEWTON_STEPS):
        error = expit(wrongness)
        gradient = (signed_weights * error) @ design + penalties * weights
        step = solve(gradient)
        if gradient @ step > GOOD_PROGRESS * last_gain:
            solve = hessian(error)
            step = solve(gradient)
        if (last_gain := gradient @ step) <= tolerance * value:
            return weights - step, solve
        shift = signs * (design @ step)
        # Halve the step until it helps. Far from the optimum, double it while that helps more.
        length = 1.0
        while (reached := objective(wrongness - length * shift, weights - length * step)) > value and length > 1e-9:
            length /= 2
        while length >= 1 and value - reached > 0.55 * length * last_gain:
            if (further := objective(wrongness - 2 * length * shift, weights - 2 * length * step)) >= reached:
                break
            length, reached = 2 * length, further
        weights, wrongness, value = weights - length * step, wrongness - length * shift, reached
    return weights, solve
