"""Tests trained models of any family on the sites' test rows."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from data.site import Site
from data.splitting import Split
from evaluation.importance import importance_sums
from evaluation.measures import TestSums
from evaluation.outcomes import Grouping, HeldOut, Outcomes, ScoredRows, Scores
from exchange.federation import Federation
from exchange.tasks import Task
from learners.model import Fitted
from learners.registry import calibrated_log_odds, scoring_bytes
from runs.arrays import Sums, add_up
from runs.seeds import stream


def score_split(sites: list[Site], split: Split, model: Fitted) -> Scores:
    """The model's scores for these sites' test rows, site after site."""
    log_odds = calibrated_log_odds(model, np.concatenate([site.test(split).values for site in sites]))
    return Scores(log_odds, log_odds >= model.decision.threshold)


@dataclass(frozen=True)
class Score(Task):
    """Scores each tested split's test rows with that split's models, and counts the outcomes."""

    kind = "score"
    ledger_line = "counts of test rows by label, flag, score bin, sex and age band, and sums of losses"

    tested: tuple[Split, ...]
    models: dict[str, list[Fitted]]  # by name and split
    grouping: Grouping

    @property
    def splits(self) -> tuple[Split, ...]:
        return self.tested

    @property
    def named_sites(self) -> list[str]:
        return self.grouping.sites

    def peak_bytes(self, site: Site, arrays: Sums) -> int:
        return scoring_bytes(model for models in self.models.values() for model in models)

    def scored(self, sites: list[Site]) -> ScoredRows:
        """These sites' test rows with every model's scores."""
        scores = {
            name: Scores.joined([score_split(sites, *pair) for pair in zip(self.tested, models, strict=True)])
            for name, models in self.models.items()
        }
        return ScoredRows(HeldOut.of(sites, self.tested, self.grouping.sites), scores, self.grouping)

    def answer(self, sites: list[Site], arrays: Sums) -> Sums:
        return self.scored(sites).outcomes()


@dataclass(frozen=True)
class AucVariance(Score):
    """Comes with all sites' counts by score bin, against which each site places its own people."""

    kind = "auc_variance"
    ledger_line = "sums of squares that give each AUC its interval"

    def answer(self, sites: list[Site], arrays: Sums) -> Sums:
        return self.scored(sites).auc_variances(arrays["ranks"], arrays["group_ranks"])


@dataclass(frozen=True)
class Importance(Task):
    """How much each split's model loses on its test rows when one field is shuffled."""

    kind = "importance"
    ledger_line = "the rise in a model's loss on test rows when each field is shuffled"

    tested: tuple[Split, ...]
    models: list[Fitted]

    @property
    def splits(self) -> tuple[Split, ...]:
        return self.tested

    def peak_bytes(self, site: Site, arrays: Sums) -> int:
        return scoring_bytes(self.models)

    def answer(self, sites: list[Site], arrays: Sums) -> Sums:
        return add_up(
            importance_sums(
                partial(calibrated_log_odds, model), model.fields, site.test(split), stream(split, site.name)
            )
            for split, model in zip(self.tested, self.models, strict=True)
            for site in sites
        )


def importance_of_first(federation: Federation, task: Score) -> Sums:
    """`Importance` for the model that a run is about."""
    return federation.total(Importance(task.tested, next(iter(task.models.values()))))


def score_at_sites(federation: Federation, task: Score) -> TestSums:
    """Both passes over the test rows, which stay where they are."""
    outcomes = Outcomes(**federation.total(task))
    second = AucVariance(task.tested, task.models, task.grouping)
    variances = federation.total(second, ranks=outcomes.ranks, group_ranks=outcomes.group_ranks)
    return TestSums(list(task.models), task.grouping, outcomes, **variances)
