"""95% intervals for single measures and for paired differences."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from evaluation.counts import mean_and_variance, placements
from runs.arrays import Array, logit, sigmoid
from runs.seeds import stream

Z = NormalDist().inv_cdf(0.975)
RESAMPLES = 1000


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


def proportion(successes: float, trials: float) -> Estimate | None:
    """Wilson's score interval."""
    if trials == 0:
        return None
    centre = (successes + Z**2 / 2) / (trials + Z**2)
    reach = Z * np.sqrt(successes * (trials - successes) / trials + Z**2 / 4) / (trials + Z**2)
    low, high = centre - reach if successes else 0, centre + reach if successes < trials else 1
    return Estimate(float(successes / trials), float(low), float(high))


def f1_score(true_positives: float, errors: float) -> Estimate | None:
    """F1 = 2J / (1 + J), where J = TP / (TP + FP + FN) is a proportion with a Wilson interval."""
    j = proportion(true_positives, true_positives + errors)
    return None if j is None else Estimate(*(2 * end / (1 + end) for end in (j.value, j.low, j.high)))


def area_under_curve(auc: float, variance: float, smaller_class: float) -> Estimate | None:
    """DeLong's variance on the logit scale.

    That is zero when the classes are fully apart. Wilson's interval then stands in, since no
    AUC varies more than a proportion of as many rows as the smaller class has.
    """
    if smaller_class < 2 or variance < 1e-20:
        return proportion(min(auc, 1.0) * smaller_class, smaller_class)
    reach = Z * np.sqrt(variance) / (auc * (1 - auc))
    return Estimate(auc, *sigmoid(logit(auc) + np.array([-reach, reach])).tolist())


def _around(value: float, centre: float, variance: float) -> Estimate:
    reach = Z * float(np.sqrt(variance))
    return Estimate(float(value), float(max(centre - reach, -1)), float(min(centre + reach, 1)))


def _never_certain(difference: Estimate, rows: float) -> Estimate:
    """Where no row disagrees, an interval has no width, though other rows might: up to Wilson's share for none."""
    if difference.high - difference.low > 1e-10:
        return difference
    return _around(difference.value, difference.value, (Z / (rows + Z**2)) ** 2)


def paired_proportions(only_first: float, only_second: float, pairs: float) -> Estimate | None:
    """First minus second, from the pairs where just one is right (Agresti and Min's interval)."""
    if pairs == 0:
        return None
    gain, disagreement, n = only_first - only_second, only_first + only_second + 1, pairs + 2
    return _around(gain / pairs, gain / n, (disagreement - gain**2 / n) / n**2)


@dataclass(frozen=True)
class Paired:
    """Rows ranked by two scores: `counts[label, cell]` of them have ranks `first[cell]` and `second[cell]`."""

    first: Array
    second: Array
    counts: Array

    @classmethod
    def from_table(cls, joint: Array) -> "Paired":
        first, second = np.nonzero(joint.sum(axis=0))
        return cls(first, second, joint[:, first, second])

    @classmethod
    def from_rows(cls, first: Array, second: Array, labels: Array) -> "Paired":
        return cls(first, second, np.array([labels == 0, labels == 1], dtype=int))

    @property
    def has_both_classes(self) -> bool:
        return bool(self.counts.sum(axis=1).all())


def _by_rank(ranks: Array, counts: Array) -> Array:
    return np.array([np.bincount(ranks, weights=of_class) for of_class in counts])


def auc_difference(paired: Paired) -> Estimate | None:
    """First minus second, by DeLong's test for two scores of the same rows."""
    if not paired.has_both_classes:
        return None
    first, second = (placements(_by_rank(ranks, paired.counts))[:, ranks] for ranks in (paired.first, paired.second))
    difference, variance = mean_and_variance(first - second, paired.counts)
    return _never_certain(_around(difference, difference, variance), paired.counts.sum(axis=1).min())


def specificity_gain(paired: Paired, second_flags_from: int) -> Estimate | None:
    """The first score's specificity, read off its ROC curve at the second's sensitivity, minus the
    second's. The interval is a percentile bootstrap within each class.
    """
    if not paired.has_both_classes:
        return None
    # Of the second score only the decision matters, and fewer cells resample faster.
    merged = _by_rank(2 * paired.first + (paired.second >= second_flags_from), paired.counts).astype(int)
    cells = np.flatnonzero(merged.sum(axis=0))
    (ranks, flagged), observed = np.divmod(cells, 2), merged[:, cells]

    def gain(counts: Array) -> float:
        false, true = np.pad(np.cumsum(_by_rank(ranks, counts)[:, ::-1], axis=1), ((0, 0), (1, 0)))
        rule_false, rule_true = counts @ flagged
        reached = int(np.searchsorted(true, rule_true))
        segment = slice(max(reached - 1, 0), reached + 1)
        return float((rule_false - np.interp(rule_true, true[segment], false[segment])) / false[-1])

    generator, totals = stream("bootstrap"), observed.sum(axis=1)
    gains = [gain(generator.multinomial(totals, observed / totals[:, None])) for _ in range(RESAMPLES)]
    return _never_certain(Estimate(gain(observed), *np.quantile(gains, [0.025, 0.975]).tolist()), totals[0])
