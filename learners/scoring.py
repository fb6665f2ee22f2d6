"""Tasks that score trained models of any family: on rows that a fold left out, and on test rows."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from data.records import concatenate
from data.site import Site
from data.splitting import Split
from evaluation.counts import BINS, crosstab, to_bins
from evaluation.importance import importance_sums
from evaluation.outcomes import Grouping, Scores, tally
from exchange.tasks import SplitTask, Task
from learners.model import Fitted
from learners.registry import calibrated_log_odds
from runs.arrays import Sums, add_up
from runs.seeds import stream


@dataclass(frozen=True)
class OutOfFold(SplitTask):
    """Scores each training row with the model that did not learn from it, for calibration."""

    kind = "out_of_fold"
    ledger_line = "counts of training rows by label and score bin"

    models: list[Fitted]

    def answer(self, sites: list[Site], arrays: Sums) -> Sums:
        parts = [site.training(self.split) for site in sites]
        records, folds = concatenate([own for own, _ in parts]), np.concatenate([own for _, own in parts])
        odds = np.zeros(len(records))
        for fold, model in enumerate(self.models):
            odds[folds == fold] = calibrated_log_odds(model, records.values[folds == fold])
        return {"bins": crosstab((2, BINS), records.labels, to_bins(odds))}


@dataclass(frozen=True)
class Score(Task):
    """Scores each tested split's test rows with that split's models. The first model's fields are ranked."""

    kind = "score"
    ledger_line = "counts of test rows by label, score bin, sex and age band, and sums of losses"

    tested: tuple[Split, ...]
    models: dict[str, list[Fitted]]
    grouping: Grouping

    @property
    def splits(self) -> tuple[Split, ...]:
        return self.tested

    @property
    def named_sites(self) -> list[str]:
        return self.grouping.sites

    def answer(self, sites: list[Site], arrays: Sums) -> Sums:
        by_split = [[site.test(split) for site in sites] for split in self.tested]
        tested = list(map(concatenate, by_split))
        scores = {}
        for name, models in self.models.items():
            odds = [calibrated_log_odds(model, rows.values) for model, rows in zip(models, tested, strict=True)]
            flags = [part >= model.decision.threshold for model, part in zip(models, odds, strict=True)]
            scores[name] = Scores(np.concatenate(odds), np.concatenate(flags))
        positions = [self.grouping.sites.index(site.name) if self.grouping.sites else 0 for site in sites]
        site_of_row = np.concatenate([np.repeat(positions, list(map(len, parts))) for parts in by_split])
        importance = add_up(
            importance_sums(partial(calibrated_log_odds, model), model.preprocessor, rows, stream(split, site.name))
            for split, model, parts in zip(self.tested, next(iter(self.models.values())), by_split, strict=True)
            for site, rows in zip(sites, parts, strict=True)
        )
        return tally(sites[0].schema, concatenate(tested), site_of_row, scores, self.grouping) | importance
