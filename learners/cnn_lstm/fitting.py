"""Searches for the CNN–LSTM's settings on one split, and trains the winner."""

from dataclasses import asdict, replace
from functools import partial
from typing import Any

from data.splitting import Split
from evaluation.metrics import SearchSummary
from learners.cnn_lstm.network import Candidate
from learners.cnn_lstm.refinement import refine_output
from learners.cnn_lstm.rounds import Trainer, mean_of
from learners.cnn_lstm.search import Trial, search, winner
from learners.contract import Trained, Training
from learners.model import Decision, Fitted
from runs.errors import UserError
from runs.progress import Progress

FINAL_TRAINING_COST = 4  # in candidates of a generation: it has a fold more and never stops early
ROUNDS_VALIDATED_AT_ONCE = 20  # an exchange between machines costs the same whatever it holds


def _train_winner(trainer: Trainer, candidate: Candidate) -> tuple[list[Fitted], list[float]]:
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
    layers = map(job.network.layers, job.weights)
    return [Fitted("cnn_lstm", asdict(candidate), job.preprocessor, Decision(), own) for own in layers], losses


def _trial_row(split: Split, trial: Trial) -> dict[str, Any]:
    row: dict[str, Any] = asdict(trial) | {"fitness": trial.score}
    del row["fitness_at_checks"]
    return {"split": split.name, "generation": row.pop("generation"), **row.pop("candidate"), **row}


def _describe_search(trials: list[Trial], losses: list[float]) -> SearchSummary:
    best, generations = winner(trials), range(1, trials[-1].generation + 1)
    return SearchSummary(
        chosen=asdict(best.candidate),
        validation={"accuracy": best.accuracy, "loss": best.loss, "fitness": best.fitness},
        best_by_generation=[winner([t for t in trials if t.generation <= g]).fitness for g in generations],
        loss_by_round=losses,
    )


def fit_network(training: Training) -> Trained:
    """The best candidate's models, with the record of the search."""
    split, trainer, progress = training.split, Trainer(training), training.progress or Progress(1)
    (size, generations), start = training.settings.search_size, progress.done
    share = 1 / (size * generations + FINAL_TRAINING_COST)  # of the split's work, for each candidate
    rounds = training.settings.federation.rounds

    def on_generation(trials: list[Trial]) -> None:
        progress.reach(start + share * len(trials))
        progress.label = f"{split.name}: best F {winner(trials).score:.4f} of {len(trials)} candidates"

    progress.label, trainer.on_round = (
        f"{split.name}: first generation",
        partial(progress.advance, size * share / rounds),
    )
    trials = search(trainer, training.folder, on_generation)
    progress.label = f"{split.name}: training the winner"
    trainer.on_round = partial(progress.advance, FINAL_TRAINING_COST * share / rounds)
    (*folds, final), losses = _train_winner(trainer, winner(trials).candidate)
    return Trained(final, folds, _describe_search(trials, losses), [_trial_row(split, trial) for trial in trials])
