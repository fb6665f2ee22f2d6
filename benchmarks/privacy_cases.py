"""The data sets on which privacy's cost is measured, and our own models' true AUC on them."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from sklearn.metrics import roc_auc_score

from conf.settings import Privacy, Simulate
from data.loading import Dataset, load
from data.records import Records
from data.score_rule import score_ranks
from data.site import Site
from data.splitting import Split
from evaluation.summary import training_sums
from exchange.federation import LocalFederation
from learners.contract import Training
from learners.logistic.family import Regression
from learners.private.budget import Budget
from learners.private.fitting import fit_privately
from learners.registry import calibrated_log_odds
from runs.command import compose
from server.simulation.private_sites import SimulatedPrivateFederation

DEMO_ROWS, FRESH_ROWS = 5000, 20_000
SITES = list("abcde")


@cache
def _settings(name):
    return compose("simulate", Simulate, [f"data={name}"])


@cache
def _real(name):
    return load(_settings(name).data)


@dataclass
class Case:
    """One seed's training people, at five masked sites, and the people on whom the AUC is taken without noise."""

    name: str
    seed: int
    dataset: Dataset
    fresh: Records | None = None

    @classmethod
    def of(cls, name, seed, rows=DEMO_ROWS):
        if name != "demo":
            return cls(name, seed, _real(name))
        both = load(replace(_settings(name).data, rows=rows + FRESH_ROWS, seed=seed))
        return cls(name, seed, both[np.arange(rows)], both.records[np.arange(rows, rows + FRESH_ROWS)])

    @property
    def schema(self):
        return self.dataset.schema

    def settings(self, epsilon, deliver="best"):
        return replace(_settings(self.name), seed=self.seed, privacy=Privacy(epsilon), deliver=deliver)

    @cached_property
    def sides(self):
        sites = SimulatedPrivateFederation(self.dataset, SITES, self.settings(1)).everyone.sides
        return {side: site.records[site.records.labels >= 0] for side, site in sites.items()}

    @property
    def test(self):
        return self.fresh or self.sides["test"]

    def auc(self, scores):
        return roc_auc_score(self.test.labels, scores)

    def private_model(self, epsilon, deliver="best"):
        settings = self.settings(epsilon, deliver)
        budget = Budget(SimulatedPrivateFederation(self.dataset, SITES, settings), self.schema, settings.privacy)
        return fit_privately(budget, settings).calibrated.model

    def private_auc(self, epsilon, deliver="best"):
        return self.auc(calibrated_log_odds(self.private_model(epsilon, deliver), self.test.values))

    def plain_auc(self):
        """Of a plain study's regression on the same training people."""
        site, split = Site("all", self.schema, self.sides["training"]), Split("all rows", self.seed, 2)
        training = Training(
            LocalFederation([site]), self.settings(None), self.schema, split, training_sums(site, split)
        )
        return self.auc(calibrated_log_odds(Regression().fit(training).final, self.test.values))

    def score_auc(self):
        return self.auc(score_ranks(self.schema, self.test.values)) if self.schema.score else np.nan
