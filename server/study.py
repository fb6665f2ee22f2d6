"""The study: census, statistics, search, final training and one test. It sees only sums over sites."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from client.network import Candidate
from client.tasks import Census, Score, Statistics
from conf.settings import FederatedRun
from data.schema import Schema
from data.splitting import Split
from evaluation.calibration import fit_decision
from evaluation.census import Population, describe_population, require_test_rows, require_trainable
from evaluation.model import Fitted
from evaluation.protocols import protocol_for
from evaluation.results import assemble
from evaluation.saved import SavedModel, save_model
from evaluation.tally import Grouping
from runs.arrays import Sums, sigmoid
from runs.errors import UserError
from runs.files import as_columns, write_csv
from runs.folder import RunFolder
from runs.progress import Progress
from runs.seeds import digest
from server.federation import Federation
from server.logistic import fit_logistic
from server.refinement import refine_output
from server.rounds import Job, Trainer, mean_of
from server.search import Trial, search, winner

FINAL_TRAINING_COST = 4  # in candidates of a generation: it has a fold more and never stops early
ROUNDS_VALIDATED_AT_ONCE = 20  # an exchange between machines costs the same whatever it holds

OnWinner = Callable[[Split, Job], None]


@dataclass(frozen=True)
class Fit:
    """All that was learned from one split's training rows."""

    cnn_lstm: Fitted
    logistic: Fitted
    population: Population
    trials: list[Trial]
    loss_by_round: list[float]


def train_final(trainer: Trainer, candidate: Candidate) -> tuple[Fitted, list[float]]:
    """The folds are trained again beside the final model: their scores calibrate it and set its threshold."""
    job = trainer.job(candidate, with_final=True)
    rounds, losses = trainer.settings.federation.rounds, []
    for first in range(1, rounds + 1, ROUNDS_VALIDATED_AT_ONCE):
        stages = []
        for round_number in range(first, min(first + ROUNDS_VALIDATED_AT_ONCE, rounds + 1)):
            trainer.advance([job], round_number)
            stages.append(replace(job, weights=job.weights.copy()))
        losses += [mean_of(sums, "loss") for sums in trainer.validate(stages)]
    if job.diverged:
        raise UserError("The chosen candidate diverged on all training rows. Lower model.learning_rate.")
    if trainer.settings.refine_output:
        refine_output(trainer, job)
    decision = fit_decision(trainer.validate([job], with_bins=True)[0]["bins"], trainer.settings.threshold.sensitivity)
    layers = job.network.layers(job.weights[-1])
    return Fitted("cnn_lstm", asdict(candidate), job.preprocessor, decision, layers), losses


class FederatedStudy:
    def __init__(self, federation: Federation, settings: FederatedRun, schema: Schema) -> None:
        self.federation, self.settings, self.schema = federation, settings, schema
        self.protocol = protocol_for(settings.evaluation, settings.seed, federation.sites)
        self.census_task = Census(digest(schema), self.protocol, federation.named_in_results)
        self.census = federation.total(self.census_task)
        require_test_rows(self.census)
        self.statistics = {split: federation.total(Statistics(split)) for split in self.protocol.trained}
        for split, sums in self.statistics.items():
            require_trainable(split, sums)
        self.fits: dict[Split, Fit] = {}
        budget = (settings.search.population, settings.search.iterations) if settings.model.searched else (1, 1)
        self.generation_size, self.generations = budget

    def trainer(self, split: Split) -> Trainer:
        return Trainer(self.federation, self.settings, self.schema, split, self.statistics[split])

    def _fit(self, split: Split, folder: RunFolder, progress: Progress, on_winner: OnWinner) -> Fit:
        rounds, start = self.settings.federation.rounds, progress.done
        statistics = self.statistics[split]
        trainer = self.trainer(split)
        trainer.on_round = partial(progress.advance, self.generation_size)

        def on_generation(trials: list[Trial]) -> None:
            progress.reach(start + rounds * len(trials))
            progress.label = f"{split.name}: best F {winner(trials).score:.4f} of {len(trials)} candidates"

        def finish() -> Fit:
            trainer.on_round = partial(progress.advance, FINAL_TRAINING_COST)
            network, losses = train_final(trainer, chosen)
            return Fit(network, fit_logistic(trainer), describe_population(self.schema, statistics), trials, losses)

        progress.label = f"{split.name}: first generation"
        trials = search(trainer, folder, on_generation)
        chosen = winner(trials).candidate
        on_winner(split, trainer.job(chosen))
        progress.label = f"{split.name}: training the winner"
        return folder.once(digest(split, chosen), Fit, finish)

    def fit(self, folder: RunFolder, on_winner: OnWinner = lambda *_: None) -> None:
        settings = self.settings
        work = settings.federation.rounds * (self.generation_size * self.generations + FINAL_TRAINING_COST)
        progress = Progress(work * len(self.protocol.trained))
        for index, split in enumerate(self.protocol.trained):
            progress.reach(index * work)
            self.fits[split] = self._fit(split, folder, progress, on_winner)

    @property
    def checksums(self) -> list[str]:
        """Stands in for the files' checksums where the coordinator has no files."""
        sums = [self.census, *self.statistics.values()]
        return [digest(self.schema, *self.federation.sites, *(a.tolist() for s in sums for a in s.values()))]

    @property
    def grouping(self) -> Grouping:
        return Grouping(self.federation.named_in_results, self.fits[self.protocol.final].population.age_thirds)

    @property
    def tested_models(self) -> dict[str, list[Fitted]]:
        fits = [self.fits[split] for split in self.protocol.tested]
        return {"cnn_lstm": [fit.cnn_lstm for fit in fits], "logistic": [fit.logistic for fit in fits]}

    @property
    def score_task(self) -> Score:
        return Score(self.protocol.tested, self.tested_models, self.grouping)

    @property
    def model(self) -> SavedModel:
        final = self.fits[self.protocol.final]
        return SavedModel(final.cnn_lstm, self.schema, final.population)

    def test(self) -> Sums:
        return self.federation.total(self.score_task)

    def results(self, folder: RunFolder, sums: Sums) -> dict[str, Any]:
        """Saves the model and the trials, and gives the content of metrics.json."""
        save_model(self.model, folder.path / "model")
        rows = [_trial_row(split, trial) for split, fit in self.fits.items() for trial in fit.trials]
        write_csv(folder.path / "trials.csv", as_columns(rows))
        metrics = assemble(self.settings, self.schema, self.protocol, self.grouping, self.census, sums, "cnn_lstm")
        return metrics | {"searches": {split.name: _describe_search(fit) for split, fit in self.fits.items()}}


def _trial_row(split: Split, trial: Trial) -> dict[str, Any]:
    row = asdict(trial)
    del row["fitness_at_checks"]
    return {"split": split.name, "generation": row.pop("generation"), **row.pop("candidate"), **row} | {
        "fitness": trial.score
    }


def _describe_search(fit: Fit) -> dict[str, Any]:
    best = winner(fit.trials)
    generations = range(1, fit.trials[-1].generation + 1)
    return {
        "chosen": asdict(best.candidate),
        "validation": {"accuracy": best.accuracy, "loss": best.loss, "fitness": best.fitness},
        "threshold": float(sigmoid(np.array(fit.cnn_lstm.decision.threshold))),
        "best_by_generation": [winner([t for t in fit.trials if t.generation <= g]).fitness for g in generations],
        "loss_by_round": fit.loss_by_round,
    }
