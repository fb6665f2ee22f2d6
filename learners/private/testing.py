"""The two questions that a private study asks of its test people."""

from dataclasses import dataclass

import numpy as np

from data.one_row_each import People
from data.schema import Schema
from data.score_rule import first_flagged, score_ranks
from evaluation.concordance import auc_of
from evaluation.noisy_counts import cumulative_shares
from evaluation.noisy_measures import NoisyTest, placement_terms
from learners.private.budget import Budget
from learners.private.decision import Calibrated, ScoringTask
from learners.private.screening import Screened, band_edges, first_flagged_band, one_hot
from learners.registry import calibrated_log_odds
from runs.arrays import Array, Sums, sigmoid

SHARE_OF_FLAGS = 0.5  # the AUCs have the rest


@dataclass(frozen=True, kw_only=True)
class CountFlags(ScoringTask):
    """Counts test people by label, the model's flag and, if there is a rule, its flag."""

    kind = "private_flags"
    ledger_line = "noisy counts of test people by label and flag"
    purpose = "Sensitivity and specificity"
    side = "test"

    def contributions(self, schema: Schema, people: People, arrays: Sums) -> Array:
        flagged = calibrated_log_odds(self.model, people.values) >= self.model.decision.threshold
        by_rule = score_ranks(schema, people.values) >= first_flagged(schema)
        cells = one_hot(2 * flagged + by_rule, 4) if schema.score else one_hot(flagged, 2)
        return self.weighted(schema, people, arrays, cells)


def _placements(positions: Array, labels: Array, edges: Array, below: Array) -> Array:
    """The share of the other label's training people that each person is rightly ranked against."""
    negatives, positives = (np.interp(positions, edges, shares).clip(0, 1) for shares in below)
    return np.asarray(np.where(labels == 1, negatives, 1 - positives))


@dataclass(frozen=True, kw_only=True)
class SumPlacements(ScoringTask):
    """Comes with each label's `cumulative_shares` of training people, `by_model` and `by_score`."""

    kind = "private_placements"
    ledger_line = "noisy sums of how test people rank among the training people"
    purpose = "The AUC and the verdict"
    side = "test"

    def bound(self, schema: Schema, arrays: Sums) -> float:
        longest = placement_terms(np.array([[1.0, 0.0][: 1 + bool(schema.score)]]))
        return super().bound(schema, arrays) * float(np.linalg.norm(longest))

    def contributions(self, schema: Schema, people: People, arrays: Sums) -> Array:
        decision, odds = self.model.decision, calibrated_log_odds(self.model, people.values)
        positions = sigmoid((odds - decision.intercept) / decision.slope - self.centre)
        edges = np.linspace(0, 1, arrays["by_model"].shape[1])
        placements = [_placements(positions, people.labels, edges, arrays["by_model"])]
        if schema.score:
            ranks = score_ranks(schema, people.values) + 0.5
            placements.append(_placements(ranks, people.labels, band_edges(schema), arrays["by_score"]))
        return self.weighted(schema, people, arrays, placement_terms(np.column_stack(placements)))


def ask_test_people(budget: Budget, screened: Screened, calibrated: Calibrated) -> NoisyTest:
    """Spends the whole of the test people's budget."""
    schema, weights, model, centre = budget.schema, screened.weights, calibrated.model, calibrated.centre
    flags = budget.ask(CountFlags(share=SHARE_OF_FLAGS, model=model, centre=centre), weights=weights)
    placements = budget.ask(
        SumPlacements(share=1 - SHARE_OF_FLAGS, model=model, centre=centre),
        weights=weights,
        by_model=cumulative_shares(calibrated.counts),
        by_score=cumulative_shares(screened.weighted),
    )
    aucs, sizes = [auc_of(calibrated.counts)], [1.0]
    if schema.score:
        aucs.append(auc_of(screened.weighted))
        sizes = [side.max(initial=1) for side in np.split(weights[:-1], [first_flagged_band(schema)])]
    return NoisyTest(flags, placements.shaped(2, -1), np.array(aucs), np.tile(sizes, 4))
