"""Counts by label that hold noise, and the smooth counts that lie behind them."""

from dataclasses import dataclass

import numpy as np

from runs.arrays import Array, sigmoid

CLEAR_OF_NOISE = 3.0  # standard deviations from zero, for a count to be relied on
MISFIT = 0.15  # how far a bin's true count may be from a logistic curve's


@dataclass(frozen=True)
class Noisy:
    """Sums, each with independent noise of one known standard deviation."""

    values: Array
    deviation: float

    def shaped(self, *shape: int) -> "Noisy":
        """The same sums in this shape."""
        return Noisy(self.values.reshape(shape), self.deviation)

    def __getitem__(self, part: int | slice | list[int]) -> "Noisy":
        return Noisy(self.values[part], self.deviation)

    @property
    def total(self) -> float:
        return float(self.values.sum())

    @property
    def total_error(self) -> float:
        """The standard deviation of the noise in `total`."""
        return float(self.deviation * np.sqrt(self.values.size))

    @property
    def is_clear(self) -> bool:
        """Whether `total` stands clear of its noise."""
        return self.total > CLEAR_OF_NOISE * self.total_error


@dataclass(frozen=True)
class RiskCurve:
    """Log-odds of `slope`·position + `intercept`, and the counts by label and bin that go with them."""

    slope: float
    intercept: float
    counts: Array


def fit_risk_curve(noisy: Noisy, positions: Array, prior_mean: Array, prior_deviation: Array) -> RiskCurve:
    """A rising logistic curve through counts by label and bin. The prior is on the log slope and the intercept."""
    from scipy.optimize import least_squares  # slow to import

    (negatives, positives), noise = noisy.values, noisy.deviation**2
    # Cutting the noise off at zero would put people into every empty bin.
    totals = negatives + positives
    totals = np.maximum(totals - 4 * noise / np.maximum(totals, 1e-9), 0) if len(totals) > 1 else totals.clip(min=0)

    def risks(parameters: Array) -> Array:
        return sigmoid(np.exp(parameters[0]) * positions + parameters[1])

    def surplus(risk: Array) -> tuple[Array, Array]:
        """Each bin's positives beyond the curve's, and the variance of the noise in that."""
        return (1 - risk) * positives - risk * negatives, noise * ((1 - risk) ** 2 + risk**2)

    def residuals(parameters: Array, weights: Array) -> Array:
        return np.concatenate([surplus(risks(parameters))[0] * weights, (parameters - prior_mean) / prior_deviation])

    parameters = prior_mean
    for _ in range(4):
        risk = risks(parameters)
        weights = (totals > 0) / np.sqrt(totals * risk * (1 - risk) + surplus(risk)[1] + 0.1)
        parameters = least_squares(residuals, parameters, args=(weights,), bounds=([-5, -30], [5, 30])).x
    risk = risks(parameters)
    extra, extra_noise = surplus(risk)
    spread = totals * risk * (1 - risk)
    real = spread + (MISFIT * spread) ** 2
    cases = np.clip(totals * risk + extra * real / (real + extra_noise), 0, totals)
    counts = np.array([totals - cases, cases]) + 1e-3 * np.array([1 - risk, risk])  # so that no class is empty
    return RiskCurve(float(np.exp(parameters[0])), float(parameters[1]), counts)


def cumulative_shares(counts: Array) -> Array:
    """For each label, the share of its people below each edge of the bins."""
    return np.asarray(np.pad(np.cumsum(counts, axis=1), ((0, 0), (1, 0))) / counts.sum(axis=1, keepdims=True))
