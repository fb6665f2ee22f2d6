"""Fits each family on one split, calibrates it on its out-of-fold scores, and chooses which to deliver."""

from dataclasses import dataclass, replace

import numpy as np

from data.records import concatenate
from data.site import Site
from evaluation.concordance import products_by_person
from evaluation.counts import BINS, crosstab, to_bins
from evaluation.metrics import Choice
from evaluation.summary import Population, describe_population
from exchange.tasks import SplitTask
from learners.calibration import fit_decision, threshold_for
from learners.contract import FederatedFamily, Trained, Training
from learners.model import Fitted
from learners.registry import calibrated_log_odds, scoring_bytes
from runs.arrays import Array, Sums, log_losses

BEST = "best"
# The best of many candidates looks better than it is, so a lead must be both sure and worth having.
LEAD_IN_ERRORS, LEAD_IN_LOSS = 3.0, 0.002


@dataclass(frozen=True)
class OutOfFold(SplitTask):
    """Scores each training row with the model of each family that did not learn from it."""

    kind = "out_of_fold"
    ledger_line = "counts of training rows by label and score bin, and sums of their losses"

    models: list[list[Fitted]]  # by family and inner fold

    def peak_bytes(self, site: Site, arrays: Sums) -> int:
        return scoring_bytes(model for folds in self.models for model in folds)

    def answer(self, sites: list[Site], arrays: Sums) -> Sums:
        parts = [site.training(self.split) for site in sites]
        records, folds = concatenate([own for own, _ in parts]), np.concatenate([own for _, own in parts])
        odds = np.zeros((len(self.models), len(records)))
        for own, models in zip(odds, self.models, strict=True):
            for fold, model in enumerate(models):
                own[folds == fold] = calibrated_log_odds(model, records.values[folds == fold])
        losses = log_losses(odds, records.labels)
        return {
            "bins": np.array([crosstab((2, BINS), records.labels, bins) for bins in to_bins(odds)]),
            "weighted": np.array(
                [crosstab((2, BINS), records.labels, b, weights=records.weights) for b in to_bins(odds)]
            ),
            "losses": losses.sum(axis=1),
            "products": products_by_person(losses.T, records.person, np.zeros(len(records), dtype=int), 1)[0],
        }


@dataclass(frozen=True)
class Fit:
    """All that was learned from one split's training rows."""

    families: dict[str, Trained]
    choice: Choice
    population: Population

    @property
    def chosen(self) -> Fitted:
        return self.families[self.choice.family].final


def clear_leader(losses: Array, products: Array, rows: int) -> int:
    """The first of some models, unless a later one has clearly less loss. `products` are by person."""
    leader = 0
    for rival in range(1, len(losses)):
        error = np.sqrt(max(products[leader, leader] + products[rival, rival] - 2 * products[leader, rival], 0))
        if losses[leader] - losses[rival] > max(LEAD_IN_ERRORS * error, LEAD_IN_LOSS * rows):
            leader = rival
    return leader


def fit_split(training: Training, families: dict[str, FederatedFamily]) -> Fit:
    """Everything that a study does with one split's training rows."""
    for name, family in families.items():
        training.earlier[name] = family.fit(training)
    raw = training.federation.total(OutOfFold(training.split, [own.folds for own in training.earlier.values()]))
    threshold = threshold_for(training.settings.threshold, training.schema, training.statistics)
    calibrated, folds = {}, []
    for (name, trained), counts, weighted in zip(training.earlier.items(), raw["bins"], raw["weighted"], strict=True):
        decision = fit_decision(counts, weighted, threshold)
        calibrated[name] = replace(trained, final=replace(trained.final, decision=decision), folds=[])
        folds.append([replace(model, decision=decision) for model in trained.folds])

    population = describe_population(training.schema, training.statistics)
    sums = training.federation.total(OutOfFold(training.split, folds)) if len(folds) > 1 else raw
    chosen = training.settings.deliver
    if chosen == BEST:
        chosen = list(families)[clear_leader(sums["losses"], sums["products"], population.rows)]
    losses = dict(zip(families, (sums["losses"] / population.rows).tolist(), strict=True))
    settings = {name: own.final.settings for name, own in calibrated.items()}
    return Fit(calibrated, Choice(chosen, losses, calibrated[chosen].final.decision.risk, settings), population)
