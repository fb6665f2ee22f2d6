"""Searches for the CNN–LSTM's settings on one split, and trains the winner."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np

from data.splitting import Split
from evaluation.metrics import SearchSummary
from learners.cnn_lstm.network import Candidate
from learners.cnn_lstm.refinement import refine_output
from learners.cnn_lstm.rounds import Job, Trainer, mean_of
from learners.cnn_lstm.search import Trial, best_by_generation, planned_generations, search, winner
from learners.cnn_lstm.tasks import STRENGTHS
from learners.contract import Trained, Training
from learners.model import Decision, Fitted
from runs.arrays import Array, Sums
from runs.errors import UserError
from runs.progress import Progress

FINAL_TRAINING_COST = 4  # in candidates of a generation: it has a fold more and never stops early
ROUNDS_VALIDATED_AT_ONCE = 20  # an exchange between machines costs the same whatever it holds
GAIN_IN_ERRORS = 1.0


def _train_winner(trainer: Trainer, job: Job) -> Iterator[tuple[Array, Sums]]:
    """The weights after each round, and their validation."""
    rounds = trainer.settings.federation.rounds
    for first in range(1, rounds + 1, ROUNDS_VALIDATED_AT_ONCE):
        stages = []
        for round_number in range(first, min(first + ROUNDS_VALIDATED_AT_ONCE, rounds + 1)):
            trainer.advance([job], round_number)
            stages.append(replace(job, weights=job.weights.copy()))
        yield from zip((stage.weights for stage in stages), trainer.validate(stages), strict=True)
    if job.diverged:
        raise UserError("The chosen candidate diverged on all training rows. Lower model.learning_rate.")


def _model(job: Job, weights: Array, base: Fitted | None = None) -> Fitted:
    return Fitted(
        "cnn_lstm", asdict(job.network.candidate), job.preprocessor, Decision(), job.network.layers(weights), base
    )


def _plain(trainer: Trainer, candidate: Candidate) -> tuple[list[Fitted], list[float]]:
    """As in the paper, the winner is trained on all training rows. Its folds are trained beside it."""
    job = trainer.job(candidate, with_final=True)
    losses = [mean_of(sums, "loss") for _, sums in _train_winner(trainer, job)]
    if trainer.settings.refine_output:
        refine_output(trainer, job)
    return [_model(job, weights) for weights in job.weights], losses


def _anchored(trainer: Trainer, candidate: Candidate, regression: Trained) -> tuple[list[Fitted], list[float]]:
    """The folds' networks are averaged, at the round and strength whose gain on the regression is surest.

    They start from other weights than in the search, which leaves some of the winner's luck behind.
    """
    job = trainer.job(candidate, start="winner")
    losses, surest, kept, strength = [], -np.inf, job.weights.copy(), STRENGTHS[0]
    for weights, sums in _train_winner(trainer, job):
        losses.append(mean_of(sums, "loss"))
        sure = sums["gains"] - GAIN_IN_ERRORS * np.sqrt(sums["squared_gains"])
        if sure.max() > surest and not sums["failures"].any():
            surest, kept, strength = sure.max(), weights, STRENGTHS[sure.argmax()]
    job.weights = kept
    job.network.layers(job.weights)["output"][:] *= strength
    if trainer.settings.refine_output:
        refine_output(trainer, job)
    folds = [_model(job, weights, base) for weights, base in zip(job.weights, regression.folds, strict=True)]
    return [*folds, _model(job, job.weights, regression.final)], losses


def _trial_row(split: Split, trial: Trial) -> dict[str, Any]:
    row: dict[str, Any] = asdict(trial) | {"fitness": trial.score}
    del row["fitness_at_checks"]
    return {"split": split.name, "generation": row.pop("generation"), **row.pop("candidate"), **row}


def _describe_search(trials: list[Trial], losses: list[float]) -> SearchSummary:
    best = winner(trials)
    return SearchSummary(
        chosen=asdict(best.candidate),
        validation={"accuracy": best.accuracy, "loss": best.loss, "fitness": best.fitness},
        best_by_generation=[leader.fitness for leader in best_by_generation(trials)],
        loss_by_round=losses,
    )


def fit_network(training: Training) -> Trained:
    """The best candidate's models, with the record of the search."""
    split, trainer, progress = training.split, Trainer(training), training.progress or Progress(1)
    size, start, rounds = training.settings.search_size[0], progress.done, training.settings.federation.rounds

    def show(trials: list[Trial], next_candidates: int, label: str) -> None:
        share = 1 / (size * planned_generations(trainer, trials) + FINAL_TRAINING_COST)  # of the split, a candidate
        progress.reach(start + share * len(trials))
        progress.label = f"{split.name}: {label}"
        trainer.on_round = partial(progress.advance, next_candidates * share / rounds)

    def on_generation(trials: list[Trial]) -> None:
        show(trials, size, f"best F {winner(trials).score:.4f} of {len(trials)} candidates")

    show([], size, "first generation")
    trials = search(trainer, training.folder, on_generation)
    show(trials, FINAL_TRAINING_COST, "training the winner")
    best, regression = winner(trials).candidate, trainer.regression
    (*folds, final), losses = _anchored(trainer, best, regression) if regression else _plain(trainer, best)
    return Trained(final, folds, _describe_search(trials, losses), [_trial_row(split, trial) for trial in trials])
