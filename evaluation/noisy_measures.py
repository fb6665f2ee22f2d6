"""Measures of a private study. Their 95% intervals allow for the sample of test people and for the noise.

Noisy histograms would give a poor AUC, as every bin adds noise. So each test person is placed among
the training people of the other label, and the AUC is the mean placement of the positives plus that
of the negatives, less the training AUC. An error in the training histogram then cancels to first order.
"""

from dataclasses import dataclass, replace

import numpy as np

from evaluation.intervals import Estimate, Z, f1_score
from evaluation.measures import FEWEST_FOR_A_VERDICT, predictive_values, verdict
from evaluation.metrics import Comparison, ModelResults
from evaluation.noisy_counts import Noisy
from runs.arrays import Array

WIDEST_REACH = 0.25  # of an AUC's interval: a wider one could span all from guessing to perfect
SHARES = np.linspace(0, 1, 2001)
# By the number of scorers: each one's placement, and then the model's less the rule's.
CONTRASTS = {1: np.array([[1.0]]), 2: np.array([[1.0, 0], [0, 1], [1, -1]])}


def _square_weights(scorers: int) -> Array:
    """The squares only give variances, so they take little of a person's bound."""
    return np.asarray(0.5 / np.abs(CONTRASTS[scorers]).sum(axis=1))


def placement_terms(placements: Array) -> Array:
    """What a person adds to the sums, given their placement by each scorer: it less a half, and then squares."""
    centred, scorers = placements - 0.5, placements.shape[1]
    return np.hstack([centred, (centred @ CONTRASTS[scorers].T) ** 2 * _square_weights(scorers)])


def _within(value: float, variance: float, lowest: float) -> Estimate:
    centre, reach = float(np.clip(value, lowest, 1)), Z * float(np.sqrt(variance))
    return Estimate(centre, max(centre - reach, lowest), min(centre + reach, 1))


@dataclass(frozen=True)
class NoisyTest:
    """The sums over test people, weighted for follow-up. The scorers are the model and then any rule."""

    cells: Noisy  # by label, the model's flag and any rule's flag, flattened
    placements: Noisy  # by label: sums of `placement_terms`
    training_aucs: Array  # by scorer
    sizes: Array  # by cell: the heaviest weight that a person there has

    @property
    def _label_and_flags(self) -> Array:
        """For each cell."""
        return np.indices((2,) * (1 + len(self.training_aucs))).reshape(-1, len(self.sizes)).astype(bool)

    def _among(self, cells: Array) -> Noisy:
        return self.cells[np.flatnonzero(cells).tolist()]

    def share(self, successes: Array, failures: Array) -> Estimate | None:
        """The shares that a score test does not reject, as in Wilson's interval. None if the noise hides the total."""
        if not (both := self._among(successes | failures)).is_clear:
            return None
        good, bad = (max(self._among(own).total, 0) for own in (successes, failures))
        good_size, bad_size = (
            np.average(self.sizes[own], weights=self.cells.values[own].clip(min=0) + self.sizes[own])
            for own in (successes, failures)
        )
        variance = both.total * SHARES * (1 - SHARES) * ((1 - SHARES) * good_size + SHARES * bad_size)
        variance += both.deviation**2 * ((1 - SHARES) ** 2 * successes.sum() + SHARES**2 * failures.sum())
        value = good / (good + bad)
        kept = np.append(SHARES[((1 - SHARES) * good - SHARES * bad) ** 2 <= Z**2 * variance], value)
        return Estimate(value, float(max(kept.min() - SHARES[1], 0)), float(min(kept.max() + SHARES[1], 1)))

    def gain_on_the_rule(self, among: Array) -> Estimate | None:
        """The share of these cells that the model gets right, less the rule's."""
        if not (pairs := self._among(among)).is_clear:
            return None
        label, *flags = self._label_and_flags[:, among]
        signs = np.subtract(*(own == label for own in flags), dtype=float)
        value, sizes = signs @ pairs.values / pairs.total, self.sizes[among]
        variances = sizes * (pairs.values.clip(min=0) + sizes / 2) + pairs.deviation**2
        return _within(value, (signs - value) ** 2 @ variances / pairs.total**2, -1)

    @property
    def smaller_class(self) -> float:
        """How many people the smaller class is worth, if each has the heaviest weight."""
        label = self._label_and_flags[0]
        return min(self._among(own).total for own in (label, ~label)) / float(self.sizes.max())

    def auc(self, contrast: int) -> Estimate | None:
        """Of the model (0), of the rule's score (1), or their difference (2)."""
        scorers, label = len(self.training_aucs), self._label_and_flags[0]
        signs, weight, noise = (
            CONTRASTS[scorers][contrast],
            _square_weights(scorers)[contrast],
            self.placements.deviation,
        )
        value, variance = signs @ (1 - self.training_aucs), 0.0
        for sums, people in zip(self.placements.values, map(self._among, (~label, label)), strict=True):
            if not people.is_clear or self.smaller_class < FEWEST_FOR_A_VERDICT / 2:
                return None
            mean = signs @ sums[:scorers] / people.total
            # The noise in the squares counts upwards, and one more person is taken to lie far out.
            squares = (sums[scorers + contrast] + noise) / weight - people.total * mean**2
            squares = np.clip(squares, 0, people.total * (signs @ signs) ** 2 / 4) + self.sizes.max() / 4
            of_noise = noise**2 * signs @ signs + (mean * people.total_error) ** 2
            value, variance = value + mean, variance + (self.sizes.max() * squares + of_noise) / people.total**2
        return _within(value, variance, -1 if signs.sum() == 0 else 0) if Z * variance**0.5 <= WIDEST_REACH else None

    def results(self, scorer: int, counts: tuple[int, int], prevalence: float, estimable: bool) -> ModelResults:
        """One scorer's measures, given the test people and the positives among them."""
        label, flag = self._label_and_flags[[0, 1 + scorer]]
        estimates = {
            "accuracy": self.share(label == flag, label != flag),
            "precision": self.share(label & flag, ~label & flag),
            "recall": self.share(label & flag, label & ~flag),
            "specificity": self.share(~label & ~flag, ~label & flag),
            "f1": f1_score(self.share(label & flag, label != flag)),
            "auc": self.auc(scorer),
        }
        estimates = estimates if estimable else dict.fromkeys(estimates)
        results = ModelResults(
            n=counts[0],
            positives=counts[1],
            **{name: own.value if own else None for name, own in estimates.items()},  # type: ignore[arg-type]
            intervals={name: (own.low, own.high) if own else None for name, own in estimates.items()},
            confusion=None,
        )
        return replace(results, predictive_values=predictive_values(results, prevalence))

    def versus_rule(self, counts: tuple[int, int], estimable: bool) -> Comparison:
        """The model less the rule, on the same people."""
        comparison, label = Comparison(n=counts[0], positives=counts[1], auc=None), self._label_and_flags[0]
        if not estimable:
            return comparison
        return replace(
            comparison,
            auc=self.auc(2),
            accuracy=self.gain_on_the_rule(label | ~label),
            recall=self.gain_on_the_rule(label),
            specificity=self.gain_on_the_rule(~label),
            verdict=verdict(self.auc(2), self.smaller_class),
        )

    @property
    def labelled(self) -> tuple[float, float]:
        """About how many test people have a label, and how many a positive one."""
        people = self.cells.values / self.sizes
        return float(people.sum()), float(people[self._label_and_flags[0]].sum())
