"""The search for the candidate with the highest F = α·accuracy − β·loss in federated cross-validation."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from client.network import Candidate
from optimizers.baselines import random_search, tpe
from optimizers.contract import Budget, Method, maximize
from optimizers.dragonfly import dragonfly, stock_dragonfly
from runs.arrays import Array
from runs.errors import UserError
from runs.folder import RunFolder
from runs.seeds import digest, stream
from server.rounds import Trainer, fitness, mean_of
from server.space import decode

METHODS: dict[str, Method] = {
    "dragonfly": dragonfly,
    "dragonfly_mealpy": stock_dragonfly,
    "random": random_search,
    "tpe": tpe,
}


@dataclass(frozen=True)
class Trial:
    """A candidate that diverged has no accuracy, loss or fitness. One seen before trains no rows."""

    candidate: Candidate
    generation: int
    rows_trained: int
    accuracy: float | None = None
    loss: float | None = None
    fitness: float | None = None

    @property
    def score(self) -> float:
        return -np.inf if self.fitness is None else self.fitness


def cross_validate(trainer: Trainer, candidates: list[Candidate], generation: int) -> list[Trial]:
    jobs = [trainer.job(candidate) for candidate in candidates]
    for _ in trainer.rounds(jobs):
        pass
    trials = []
    for job, sums in zip(jobs, trainer.validate(jobs), strict=True):
        trial = Trial(job.network.candidate, generation, job.rows_trained)
        if not job.diverged and not sums["failures"].any():
            accuracy, loss = mean_of(sums, "correct"), mean_of(sums, "loss")
            trial = replace(trial, accuracy=accuracy, loss=loss, fitness=fitness(sums, trainer.settings.fitness))
        trials.append(trial)
    return trials


def search(trainer: Trainer, folder: RunFolder, on_generation: Callable[[list[Trial]], None]) -> list[Trial]:
    """A stopped search resumes by replaying its seed over the generations stored in `folder`."""
    settings, split = trainer.settings, trainer.split
    trials: list[Trial] = []
    known: dict[Candidate, Trial] = {}

    def objective(positions: Array) -> Array:
        generation = trials[-1].generation + 1 if trials else 1
        candidates = [decode(settings.model, position) for position in positions]
        fresh = [candidate for candidate in dict.fromkeys(candidates) if candidate not in known]
        train = partial(cross_validate, trainer, fresh, generation)
        trained = folder.once(digest(split, generation, fresh), list[Trial], train) if fresh else []
        known.update({trial.candidate: trial for trial in trained})
        for candidate in candidates:
            trials.append(replace(known[candidate], generation=generation))
            known[candidate] = replace(known[candidate], rows_trained=0)
        on_generation(trials)
        return np.array([known[candidate].score for candidate in candidates])

    if dimensions := len(settings.model.searched):
        seed = int(stream(split.seed, "search", split.name).integers(2**31))
        budget = Budget(dimensions, settings.search.population, settings.search.iterations, seed)
        maximize(METHODS[settings.search.name], objective, budget)
    else:
        objective(np.empty((1, 0)))
    if all(trial.fitness is None for trial in trials):
        raise UserError("Every candidate diverged. Lower model.learning_rate.")
    return trials


def winner(trials: list[Trial]) -> Trial:
    return max(trials, key=lambda trial: trial.score)
