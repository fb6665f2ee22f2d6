"""95% intervals for single measures and for paired differences. They count people, and allow for weights."""

from dataclasses import dataclass
from math import sqrt
from statistics import NormalDist

import numpy as np

from runs.arrays import Array, logit, sigmoid

Z = NormalDist().inv_cdf(0.975)
REFINEMENTS = 30


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float


def _wilson_end(share: float, trials: float, side: int) -> float:
    reach = Z * sqrt(share * (1 - share) * trials + Z**2 / 4)
    return (share * trials + Z**2 / 2 + side * reach) / (trials + Z**2)


def proportion(successes: float, trials: float, unit_sizes: tuple[float, float] = (1.0, 1.0)) -> Estimate | None:
    """Wilson's score interval.

    `unit_sizes` is how much of the total one independent success, and one failure, makes up. The
    variance of a share p is then p(1 − p)·((1 − p)·first + p·second) / trials.
    """
    if trials == 0:
        return None
    share, (success, failure) = min(float(successes / trials), 1.0), unit_sizes
    ends = [share, share]
    for _ in range(1 if success == failure else REFINEMENTS):
        ends = [
            _wilson_end(share, trials / ((1 - p) * success + p * failure), s)
            for p, s in zip(ends, (-1, 1), strict=True)
        ]
    return Estimate(share, float(ends[0]) if share else 0.0, float(ends[1]) if share < 1 else 1.0)


@dataclass(frozen=True)
class CellTotals:
    """The weighted rows in each cell of a table by label and flags, with their `products_by_person`.

    The first half of the cells has label 0 and the second label 1. Methods take lists of cells.
    """

    totals: Array
    products: Array

    def people(self, cells: list[int]) -> float:
        """The number of equally weighted people that these cells are worth (Kish 1965)."""
        squares = self.products[cells][:, cells].sum()
        return float(self.totals[cells].sum() ** 2 / squares) if squares else 0.0

    def _usual_size(self, cells: list[int]) -> float:
        """How much one more person in these cells would add. Rows with the same flags and either label say so."""
        half = len(self.totals) // 2
        alike = sorted({cell % half + label for cell in cells for label in (0, half)})
        total = self.totals[alike].sum()
        return float(self.products.diagonal()[alike].sum() / total) if total else 1.0

    def unseen_case_variance(self) -> float:
        """What to add to an AUC's variance where unflagged people weigh more, for a table of four cells.

        The few cases among them sway the AUC most, and a sample that lacks them looks both better and surer.
        """
        excess, cases = self._usual_size([2]) - self._usual_size([3]), self.totals[2:].sum()
        return float(max(excess, 0) / 2 / cases) ** 2 if cases else 0.0

    def share(self, successes: list[int], failures: list[int]) -> Estimate | None:
        """The share of successes among successes and failures."""
        both = np.zeros((2, len(self.totals)))
        both[0, successes] = both[1, failures] = 1
        totals, products = both @ self.totals, both @ self.products @ both.T
        # A rare, heavily weighted miss may not have been seen at all, so one usual person is added to each side.
        usual = np.array([self._usual_size(successes), self._usual_size(failures)])
        sizes = (products.diagonal() + usual**2) / (totals + usual)
        # A person with both successes and failures varies less than two people would.
        contrast = np.array([totals[1], -totals[0]])
        if products[0, 1]:
            sizes *= max(contrast @ products @ contrast / (contrast**2 @ products.diagonal()), 0.5)
        return proportion(totals[0], totals.sum(), (sizes[0], sizes[1]))

    def difference(self, gains: list[int], losses: list[int], among: list[int]) -> Estimate | None:
        """The share of `among` in `gains`, less that in `losses`: Agresti and Min's interval for paired proportions."""
        if not (pairs := self.totals[among].sum()):
            return None
        signs, inside = np.zeros((2, len(self.totals)))
        signs[gains], signs[losses], inside[among] = 1, -1, 1
        gain, loss = self._usual_size(gains), self._usual_size(losses)
        padded = pairs + gain + loss
        centre = (signs @ self.totals + (gain - loss) / 2) / padded
        contrast = signs - centre * inside
        variance = (contrast @ self.products @ contrast + (gain**2 + loss**2) / 2) / padded**2
        return _around(signs @ self.totals / pairs, centre, variance)


def paired_proportions(only_first: int, only_second: int, pairs: int) -> Estimate | None:
    """First minus second, from the unweighted pairs where just one is right."""
    counts = np.array([only_first, only_second, pairs - only_first - only_second, 0, 0, 0])
    return CellTotals(counts, np.diag(counts)).difference([0], [1], [0, 1, 2])


def f1_score(jaccard: Estimate | None) -> Estimate | None:
    """F1 = 2J / (1 + J), where J = TP / (TP + FP + FN) is a proportion."""
    return jaccard and Estimate(*(2 * end / (1 + end) for end in (jaccard.value, jaccard.low, jaccard.high)))


def _around(value: float, centre: float, variance: float) -> Estimate:
    reach = Z * sqrt(max(variance, 0))
    return Estimate(float(value), float(max(centre - reach, -1)), float(min(centre + reach, 1)))


def area_under_curve(auc: float, variance: float, smaller_class: float) -> Estimate | None:
    """DeLong's variance on the logit scale.

    That is zero when the classes are fully apart. Wilson's interval then stands in, since no
    AUC varies more than a proportion of as many people as the smaller class has.
    """
    if np.isnan(auc):
        return None
    if smaller_class < 2 or variance < 1e-20 or auc in (0, 1):
        return proportion(auc * smaller_class, smaller_class)
    reach = Z * sqrt(variance * smaller_class / (smaller_class - 1)) / (auc * (1 - auc))
    return Estimate(float(auc), *sigmoid(logit(auc) + np.array([-reach, reach])).tolist())


def auc_difference(difference: float, variance: float, smaller_class: float, folds: int = 1) -> Estimate | None:
    """DeLong's interval for two scores of the same people.

    Where no person tells them apart it would have no width, though others might: up to Wilson's share for none.

    Several folds train each other's models, so a chance pattern that two of them share is rewarded twice. Where a
    model has only chance to learn from, that doubles the variance.
    """
    if np.isnan(difference):
        return None
    if smaller_class < 2 or variance < 1e-16:
        return _around(difference, difference, (Z / (smaller_class + Z**2)) ** 2)
    return _around(difference, difference, min(folds, 2) * variance * smaller_class / (smaller_class - 1))
