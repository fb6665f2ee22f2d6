"""Calibration and the threshold of a private model, from one noisy histogram of the training people's scores."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from pydantic import Field

from conf.settings import Threshold
from data.one_row_each import People
from data.schema import Schema
from data.score_rule import first_flagged
from data.site import Site
from evaluation.noisy_counts import cumulative_shares, fit_risk_curve
from exchange.private_tasks import PrivateTask
from learners.calibration import USUAL_SENSITIVITY
from learners.model import Decision, Fitted
from learners.private.budget import Budget
from learners.private.screening import Screened, band_edges, by_label, one_hot, prevalence_in, strata, strata_of
from learners.registry import calibrated_log_odds, scoring_bytes
from runs.arrays import Array, Sums, logit, sigmoid

FEWEST_BINS, MOST_BINS = 6, 40
PRIOR_DEVIATIONS = np.array([0.3, 0.7])  # of the log slope and the intercept: training has nearly calibrated it
DEFAULT_SENSITIVITIES = (0.5, 0.98)  # the rule's own is noisy, and is kept within these


@dataclass(frozen=True, kw_only=True)
class ScoringTask(PrivateTask):
    """Scores people with a model. It comes with `weights` for follow-up, by stratum."""

    model: Fitted
    centre: float  # the log-odds of the prevalence

    def peak_bytes(self, site: Site, arrays: Sums) -> int:
        return scoring_bytes([self.model])

    def bound(self, schema: Schema, arrays: Sums) -> float:
        return float(arrays["weights"].max())

    def positions(self, people: People) -> Array:
        """Each person's risk if both labels were equally common. Even bins of it suit any prevalence."""
        return sigmoid(calibrated_log_odds(self.model, people.values) - self.centre)

    def weighted(self, schema: Schema, people: People, arrays: Sums, rows: Array) -> Array:
        """Each person's row, weighted and in the place of their label."""
        weights = arrays["weights"].reshape(strata(schema))
        return by_label(people, rows * weights[strata_of(schema, people), None])


@dataclass(frozen=True, kw_only=True)
class CountScores(ScoringTask):
    """Counts training people by label and bin of the model's score."""

    kind = "private_scores"
    ledger_line = "noisy counts of training people by label and a model's score"
    purpose = "Calibration and the threshold"

    bins: Annotated[int, Field(ge=1, le=MOST_BINS)]

    def contributions(self, schema: Schema, people: People, arrays: Sums) -> Array:
        bins = np.floor(self.positions(people) * self.bins).clip(max=self.bins - 1)
        return self.weighted(schema, people, arrays, one_hot(bins, self.bins))


@dataclass(frozen=True)
class Calibrated:
    """A model that is ready to be delivered, and what its training people's scores looked like."""

    model: Fitted
    centre: float  # of the uncalibrated scores
    counts: Array  # smooth and weighted, by label and bin of `ScoringTask.positions`
    sensitivity: float | None  # that the threshold was set for
    is_reliable: bool  # whether both labels stood clear of the noise


def _wanted_sensitivity(schema: Schema, screened: Screened, wanted: Threshold) -> float | None:
    if wanted.risk or wanted.sensitivity:
        return wanted.sensitivity
    if schema.score is None:
        return USUAL_SENSITIVITY
    missed = np.interp(first_flagged(schema), band_edges(schema), cumulative_shares(screened.weighted)[1])
    return float(np.clip(1 - missed, *DEFAULT_SENSITIVITIES))


def calibrate(budget: Budget, screened: Screened, model: Fitted, wanted: Threshold, share: float) -> Calibrated:
    """Fits Platt's curve and sets the threshold. The less noise there is, the finer the bins."""
    centre, noise = logit(prevalence_in(screened.weighted)), budget.deviation(share) * screened.weights.max()
    bins = int(np.clip(screened.weighted.sum(axis=1).min() / (3 * noise), FEWEST_BINS, MOST_BINS))
    task = CountScores(share=share, model=model, centre=centre, bins=bins)
    noisy, edges = budget.ask(task, weights=screened.weights).shaped(2, bins), np.linspace(0, 1, bins + 1)
    middles = np.array(list(map(logit, (edges[:-1] + edges[1:]) / 2)))
    curve = fit_risk_curve(noisy, middles, np.array([0, centre]), PRIOR_DEVIATIONS)
    decision = Decision(curve.slope, curve.intercept - curve.slope * centre, logit(wanted.risk or 0.5))
    if sensitivity := _wanted_sensitivity(budget.schema, screened, wanted):
        position = np.interp(1 - sensitivity, cumulative_shares(curve.counts)[1], edges)
        decision = replace(decision, threshold=curve.slope * logit(max(position, 1e-9)) + curve.intercept)
    is_reliable = noisy[0].is_clear and noisy[1].is_clear
    return Calibrated(replace(model, decision=decision), centre, curve.counts, sensitivity, is_reliable)
