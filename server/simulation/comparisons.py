"""Whether joining helped: the same fit on pooled rows, and at each site alone. Only a simulation can ask that."""

from dataclasses import replace

import numpy as np

from conf.settings import FederatedRun
from data.records import concatenate
from data.site import Site
from data.splitting import Split
from evaluation.concordance import products_by_person, row_concordance
from evaluation.intervals import CellTotals, auc_difference
from evaluation.measures import smaller_class, verdict
from evaluation.metrics import Comparison
from evaluation.outcomes import HeldOut, Scores
from evaluation.requirements import require_trainable
from evaluation.summary import training_sums
from exchange.federation import LocalFederation
from learners.choice import BEST, fit_split
from learners.contract import Training
from learners.model import Fitted
from learners.registry import federated_families
from learners.scoring import score_split
from runs.errors import UserError

FEWEST_ROWS_FOR_A_CHOICE = 300  # on fewer, no family would clearly lead the simplest


def _fit_apart(sites: list[Site], split: Split, chosen: Fitted, settings: FederatedRun) -> Fitted | None:
    """The study's whole procedure on these sites' training rows in one place, or None if they are too few.

    It has its own preprocessing, penalties, calibration and threshold, and its own choice between
    the simplest family and the one that the federation chose.
    """
    records = concatenate([site.training(split)[0] for site in sites])
    unlabelled = sum(site.unlabelled for site in sites) * len(records) / sum(len(site.records) for site in sites)
    party, own_split = (
        Site("apart", sites[0].schema, records, np.asarray(unlabelled)),
        Split(split.name, split.seed, split.inner_folds),
    )
    known = federated_families()
    names = [next(iter(known)), *[chosen.kind] * (len(records) >= FEWEST_ROWS_FOR_A_CHOICE)]
    settings = replace(known[chosen.kind].settings_near(chosen, settings), deliver=BEST)
    training = Training(LocalFederation([party]), settings, party.schema, own_split, training_sums(party, own_split))
    try:
        require_trainable(own_split, training.statistics)
        return fit_split(training, {name: known[name] for name in names}).chosen
    except UserError:
        return None


def pooled(sites: list[Site], split: Split, chosen: Fitted, settings: FederatedRun) -> Scores:
    """The test rows' scores from one fit on all these sites' training rows. NaN if there can be none."""
    if model := _fit_apart(sites, split, chosen, settings):
        return score_split(sites, split, model)
    rows = sum(len(site.test(split)) for site in sites)
    return Scores(np.full(rows, np.nan), np.zeros(rows, dtype=bool))


def site_alone(sites: list[Site], split: Split, chosen: Fitted, settings: FederatedRun, part: slice) -> Scores:
    """For this part of the sites, each one's scores for its own test rows from a fit on its own training rows."""
    return Scores.joined([pooled([site], split, chosen, settings) for site in sites[part] if len(site.test(split))])


def within_sites(rows: HeldOut, federated: Scores, other: Scores) -> Comparison:
    """The federation's AUC minus another's, over pairs from one site and fold: a clinic ranks its own people."""
    scored = ~np.isnan(other.log_odds)
    records, stratum = rows.records[scored], (rows.site * rows.folds + rows.fold)[scored]
    everyone = np.zeros(len(records), dtype=int)
    (ours, our_influence), (theirs, their_influence) = (
        row_concordance(own.log_odds[scored], records.labels, records.weights, stratum, everyone, 1)
        for own in (federated, other)
    )
    by_class = records.weights[:, None] * (2 * records.labels[:, None] == np.arange(4))
    products = products_by_person(
        np.column_stack([by_class, our_influence - their_influence]), records.person, everyone, 1
    )[0]
    people = smaller_class(CellTotals(by_class.sum(axis=0), products[:-1, :-1]))
    difference = auc_difference(ours[0] - theirs[0], products[-1, -1], people, rows.folds)
    return Comparison(
        n=len(records), positives=int(records.labels.sum()), auc=difference, verdict=verdict(difference, people)
    )
