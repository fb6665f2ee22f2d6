"""The study: summary, statistics, each family's fit, and one test. It sees only sums over sites."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from conf.settings import FederatedRun
from data.schema import Schema
from data.split_plans import plan_splits
from data.splitting import Split
from evaluation.outcomes import Grouping
from evaluation.results import assemble
from evaluation.summary import Population, describe_population, require_test_rows, require_trainable
from exchange.federation import Federation
from exchange.tasks import Statistics, Summarise
from learners.calibration import fit_decision
from learners.contract import Trained, Training
from learners.model import Fitted
from learners.registry import federated_families
from learners.saved import SavedModel, save_model
from learners.scoring import OutOfFold, Score
from runs.arrays import Sums, sigmoid
from runs.files import as_columns, write_csv
from runs.folder import RunFolder
from runs.progress import Progress
from runs.seeds import digest


@dataclass(frozen=True)
class Fit:
    """All that was learned from one split's training rows."""

    __pydantic_config__ = Trained.__pydantic_config__

    families: dict[str, Trained]
    population: Population


def _fit(training: Training) -> Fit:
    for name, family in federated_families().items():
        trained = family.fit(training)
        out_of_fold = training.federation.total(OutOfFold(training.split, trained.folds))["bins"]
        decision = fit_decision(out_of_fold, training.settings.threshold.sensitivity)
        training.earlier[name] = replace(trained, final=replace(trained.final, decision=decision))
    return Fit(training.earlier, describe_population(training.schema, training.statistics))


class FederatedStudy:
    """Trains and tests every family on a federation, whichever engine runs it."""

    def __init__(self, federation: Federation, settings: FederatedRun, schema: Schema) -> None:
        self.federation, self.settings, self.schema = federation, settings, schema
        self.plan = plan_splits(settings.evaluation, settings.seed, federation.sites)
        self.summary_task = Summarise(digest(schema), self.plan, federation.named_in_results)
        self.summary = federation.total(self.summary_task)
        require_test_rows(self.summary)
        self.statistics = {split: federation.total(Statistics(split)) for split in self.plan.trained}
        for split, sums in self.statistics.items():
            require_trainable(split, sums)
        self.fits: dict[Split, Fit] = {}

    def training(self, split: Split) -> Training:
        """What a family needs to learn from this split."""
        return Training(self.federation, self.settings, self.schema, split, self.statistics[split])

    def fit(self, folder: RunFolder, on_fit: Callable[[Split, Fit], None] = lambda *_: None) -> None:
        """Fits every split, or reads back those that an earlier attempt finished."""
        progress = Progress(len(self.plan.trained))
        for index, split in enumerate(self.plan.trained):
            progress.reach(index)
            training = replace(self.training(split), folder=folder, progress=progress)
            self.fits[split] = folder.once(digest(split, "fit"), Fit, partial(_fit, training))
            on_fit(split, self.fits[split])

    @property
    def checksums(self) -> list[str]:
        """Stands in for the files' checksums where the coordinator has no files."""
        sums = [self.summary, *self.statistics.values()]
        return [digest(self.schema, *self.federation.sites, *(a.tolist() for s in sums for a in s.values()))]

    @property
    def grouping(self) -> Grouping:
        return Grouping(self.federation.named_in_results, self.fits[self.plan.final].population.age_thirds)

    @property
    def tested_models(self) -> dict[str, list[Fitted]]:
        fits = [self.fits[split].families for split in self.plan.tested]
        return {name: [fit[name].final for fit in fits] for name in reversed(fits[0])}

    @property
    def score_task(self) -> Score:
        return Score(self.plan.tested, self.tested_models, self.grouping)

    @property
    def model(self) -> SavedModel:
        final = self.fits[self.plan.final]
        return SavedModel(final.families["cnn_lstm"].final, self.schema, final.population)

    def test(self) -> Sums:
        return self.federation.total(self.score_task)

    def results(self, folder: RunFolder, sums: Sums) -> dict[str, Any]:
        """Saves the model and the trials, and gives the content of metrics.json."""
        save_model(self.model, folder.path / "model")
        networks = {split.name: fit.families["cnn_lstm"] for split, fit in self.fits.items()}
        write_csv(folder.path / "trials.csv", as_columns([row for own in networks.values() for row in own.trials]))
        metrics = assemble(self.settings, self.schema, self.plan, self.grouping, self.summary, sums, "cnn_lstm")
        searches = {
            name: {**(own.search or {}), "threshold": float(sigmoid(np.array(own.final.decision.threshold)))}
            for name, own in networks.items()
        }
        return metrics | {"searches": searches}
