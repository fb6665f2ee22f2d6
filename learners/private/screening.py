"""The first question of a private study: who was screened, by questionnaire score and label."""

from dataclasses import dataclass
from itertools import combinations
from math import ceil

import numpy as np

from data.follow_up import GAP_LABELS, GAP_SHARE_OF_ROWS
from data.one_row_each import People
from data.schema import Schema, ScoreRule
from data.score_rule import describe_range, first_flagged, margins, score_ranks
from evaluation.metrics import FollowUp
from evaluation.noisy_counts import CLEAR_OF_NOISE, Noisy, RiskCurve, fit_risk_curve
from exchange.private_tasks import PrivateTask
from learners.private.budget import Budget
from runs.arrays import Array, Sums, logit

MOST_BANDS = 11  # each one adds noise
USUAL_SLOPE = 4.0  # rise in log-odds over half the score's range
HEAVIEST_WEIGHT = 20.0
POOLED_PEOPLE = 10.0  # in deviations of the noise: a smaller band leans on its side of the cut-off


def band_edges(schema: Schema) -> Array:
    """Cuts the ranks of the score into bands, with an edge at the cut-off. Without a score there is one band."""
    ranks = len(margins(schema, schema.score)) if schema.score else 1
    width = ceil(ranks / MOST_BANDS)
    return np.unique([0, *range(first_flagged(schema) % width, ranks, width), ranks])


def strata(schema: Schema) -> int:
    """How many values `strata_of` has."""
    return len(band_edges(schema)) - (schema.score is None)


def strata_of(schema: Schema, people: People) -> Array:
    """Each person's band. Those whom the rule flagged only at another visit come last, as a stratum of their own."""
    ranks, edges = score_ranks(schema, people.values), band_edges(schema)
    at_another_visit = people.ever_flagged & (ranks < first_flagged(schema))
    return np.where(at_another_visit, len(edges) - 1, np.searchsorted(edges[1:-1], ranks, side="right"))


def one_hot(codes: Array, size: int) -> Array:
    """A row for each code. One that is out of range gets zeros."""
    return np.asarray(codes[:, None] == np.arange(size), dtype=float)


def by_label(people: People, rows: Array) -> Array:
    """Each person's row in the place of their label, by person, label and column. The unlabelled get zeros."""
    return np.asarray(one_hot(people.labels, 2)[:, :, None] * rows[:, None])


@dataclass(frozen=True, kw_only=True)
class CountScreened(PrivateTask):
    """Counts people as negative, positive or unlabelled, by stratum."""

    kind = "private_counts"
    ledger_line = "noisy counts of training people by label and questionnaire score"
    purpose = "Counting people by label and score"

    def bound(self, schema: Schema, arrays: Sums) -> float:
        return 1.0

    def contributions(self, schema: Schema, people: People, arrays: Sums) -> Array:
        size = strata(schema)
        return one_hot(people.labels.astype(int) % 3 * size + strata_of(schema, people), 3 * size)


@dataclass(frozen=True)
class Screened:
    """What those counts say about the training people."""

    labelled: Noisy  # by label and stratum
    curve: RiskCurve  # over the score, scaled to run from −1 to 1
    weights: Array  # by stratum: how many screened people a labelled one stands for
    weighted: Array  # smooth counts by label and band, corrected for follow-up
    follow_up: FollowUp | None

    @property
    def people(self) -> float:
        """The labelled ones. Taking too few would blow the noise up."""
        return max(self.labelled.total, CLEAR_OF_NOISE * self.labelled.total_error, 1)


def prevalence_in(counts: Array) -> float:
    """From smooth counts by label and bin. It is never 0 or 1."""
    return float((counts[1].sum() + 1) / (counts.sum() + 2))


def first_flagged_band(schema: Schema) -> int:
    """The band that starts at the cut-off."""
    return int(np.searchsorted(band_edges(schema), first_flagged(schema)))


def _gap(schema: Schema, rule: ScoreRule, counts: Noisy) -> str | None:
    """The widest run of bands that holds many people, and no labels beyond the noise."""
    edges, labelled, everyone = band_edges(schema), counts.values[:2].sum(axis=0), counts.values.sum(axis=0)
    for first, end in sorted(combinations(range(len(edges)), 2), key=lambda run: run[0] - run[1]):
        people, noise = everyone[first:end].sum(), counts.deviation * np.sqrt(2 * (end - first))
        is_many = people >= max(GAP_SHARE_OF_ROWS * everyone.sum(), 2 * CLEAR_OF_NOISE * noise)
        if is_many and labelled[first:end].sum() < max(GAP_LABELS, 2 * noise, people / HEAVIEST_WEIGHT):
            return f"those with {describe_range(schema, rule, edges[first], edges[end] - 1)}"
    return None


def _follow_up(schema: Schema, counts: Noisy) -> tuple[Array, FollowUp | None]:
    """The weights of Begg and Greenes (1983), by stratum and over all sites."""
    if schema.score is None or not counts[2].is_clear:
        return np.ones(strata(schema)), None
    labelled, everyone = counts.values[:2].sum(axis=0), counts.values.sum(axis=0)
    is_flagged = np.arange(len(labelled)) >= first_flagged_band(schema)
    below, above = (
        float(np.clip(labelled[side].sum() / max(everyone[side].sum(), 1), 0, 1)) for side in (~is_flagged, is_flagged)
    )
    pooled = POOLED_PEOPLE * counts.deviation
    shares = (labelled + pooled * np.where(is_flagged, above, below)) / np.maximum(everyone + pooled, pooled / 2)
    follow_up = FollowUp(round(counts[2].total), below, above, _gap(schema, schema.score, counts))
    return 1 / shares.clip(1 / HEAVIEST_WEIGHT, 1), follow_up


def count_screened(budget: Budget, share: float) -> Screened:
    """Asks for the counts, and fits the risk to the score."""
    schema, counts = budget.schema, budget.ask(CountScreened(share=share)).shaped(3, -1)
    edges, (weights, follow_up) = band_edges(schema), _follow_up(schema, counts)
    positions, bands = (edges[:-1] + edges[1:] - edges[-1]) / max(edges[-1] - 1, 1), len(edges) - 1
    negatives, positives = counts.values[:2].sum(axis=1).clip(min=counts[0].total_error)
    start = np.array([np.log(USUAL_SLOPE), logit(positives / (negatives + positives))])
    curve = fit_risk_curve(Noisy(counts.values[:2, :bands], counts.deviation), positions, start, np.array([0.4, 2.0]))
    weighted, at_another_visit = curve.counts * weights[:bands], Noisy(counts.values[:2, bands:], counts.deviation)
    if at_another_visit.is_clear:  # their own scores are mostly just below the cut-off
        weighted[:, first_flagged_band(schema) - 1] += at_another_visit.values[:, 0].clip(min=0) * weights[-1]
    return Screened(counts[:2], curve, weights, weighted, follow_up)
