"""The search for the candidate with the highest F = α·accuracy − β·loss in federated cross-validation."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from conf.settings import Fitness
from learners.cnn_lstm.network import Candidate
from learners.cnn_lstm.rounds import Job, Trainer, fitness, mean_of
from learners.cnn_lstm.space import decode
from learners.cnn_lstm.stopping import bar, check_rounds, last_generation, real_gain
from optimizers.baselines import random_search, tpe
from optimizers.contract import Budget, Method, maximize
from optimizers.dragonfly import dragonfly, stock_dragonfly
from runs.arrays import Array, Sums
from runs.errors import UserError
from runs.folder import RunFolder
from runs.seeds import digest, stream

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
    rows_trained: int = 0
    stopped_early: bool = False
    accuracy: float | None = None
    loss: float | None = None
    fitness: float | None = None
    fitness_at_checks: tuple[float, ...] = ()

    @property
    def score(self) -> float:
        return -np.inf if self.fitness is None else self.fitness

    @property
    def may_win(self) -> bool:
        return self.fitness is not None and not self.stopped_early

    @property
    def standing(self) -> float:
        """What a search method is told: first how far a candidate came, then its F there.

        An early F is not comparable with a final one. Where training overfits, it is the higher.
        """
        if self.fitness is None:
            return -np.inf
        return len(self.fitness_at_checks) - self.stopped_early + float(np.arctan(self.fitness) / np.pi)


def _measured(trial: Trial, job: Job, sums: Sums, weights: Fitness) -> Trial:
    if job.diverged or sums["failures"].any():
        return Trial(trial.candidate, trial.generation, job.rows_trained)
    accuracy, loss = mean_of(sums, "correct"), mean_of(sums, "loss")
    return replace(trial, rows_trained=job.rows_trained, accuracy=accuracy, loss=loss, fitness=fitness(sums, weights))


def cross_validate(trainer: Trainer, candidates: list[Candidate], generation: int, earlier: list[Trial]) -> list[Trial]:
    trials = {candidate: Trial(candidate, generation) for candidate in candidates}
    jobs, checks = [trainer.job(candidate) for candidate in candidates], check_rounds(trainer.settings)

    def measure() -> list[Trial]:
        for job, sums in zip(jobs, trainer.validate(jobs), strict=True):
            trials[job.network.candidate] = _measured(
                trials[job.network.candidate], job, sums, trainer.settings.fitness
            )
        return [trials[job.network.candidate] for job in jobs]

    for round_number in range(1, trainer.settings.federation.rounds + 1):
        trainer.advance(jobs, round_number)
        if round_number in checks:
            check, running = checks.index(round_number), [trial for trial in measure() if trial.fitness is not None]
            rivals = [trial.fitness_at_checks[check] for trial in earlier if len(trial.fitness_at_checks) > check]
            rivals += [trial.score for trial in running]
            lowest = bar(rivals) if running else np.inf
            for trial in running:
                noted = (*trial.fitness_at_checks, trial.score)
                trials[trial.candidate] = replace(trial, stopped_early=trial.score < lowest, fitness_at_checks=noted)
            jobs = [job for job in jobs if trials[job.network.candidate].may_win]
    measure()
    return list(trials.values())


def best_by_generation(trials: list[Trial]) -> list[Trial]:
    """The winner so far, after each generation."""
    return [winner([t for t in trials if t.generation <= g]) for g in range(1, trials[-1].generation + 1)]


def planned_generations(trainer: Trainer, trials: list[Trial]) -> int:
    """How many generations the search will have, unless it gains again."""
    settings, leaders = trainer.settings, best_by_generation(trials) if trials else []
    gain = real_gain(settings.fitness, (leaders[-1].accuracy if leaders else 0) or 0, trainer.validated_rows)
    return min(last_generation(settings.search, [own.score for own in leaders], gain), settings.search_size[1])


def search(trainer: Trainer, folder: RunFolder | None, on_generation: Callable[[list[Trial]], None]) -> list[Trial]:
    """Every candidate tried. A stopped search resumes by replaying its seed over the generations in `folder`."""
    settings, split = trainer.settings, trainer.split
    trials: list[Trial] = []
    known: dict[Candidate, Trial] = {}

    def objective(positions: Array) -> Array:
        generation = trials[-1].generation + 1 if trials else 1
        candidates = [decode(settings.model, position) for position in positions]
        fresh = [candidate for candidate in dict.fromkeys(candidates) if candidate not in known]
        train = partial(cross_validate, trainer, fresh, generation, list(known.values()))
        if fresh and folder:
            train = partial(folder.once, digest(split, generation, fresh), list[Trial], train)
        trained = train() if fresh else []
        known.update({trial.candidate: trial for trial in trained})
        for candidate in candidates:
            trials.append(replace(known[candidate], generation=generation))
            known[candidate] = replace(known[candidate], rows_trained=0)
        on_generation(trials)
        return np.array([known[candidate].standing for candidate in candidates])

    def is_enough() -> bool:
        return trials[-1].generation >= planned_generations(trainer, trials)

    if dimensions := len(settings.model.searched):
        seed = int(stream(split.seed, "search", split.name).integers(2**31))
        budget = Budget(dimensions, settings.search.population, settings.search.iterations, seed)
        maximize(METHODS[settings.search.name], objective, budget, is_enough)
    else:
        objective(np.empty((1, 0)))
    if not winner(trials).may_win:
        raise UserError("Every candidate diverged. Lower model.learning_rate.")
    return trials


def winner(trials: list[Trial]) -> Trial:
    """The highest F among those that were trained in full."""
    return max(trials, key=lambda trial: (trial.may_win, trial.score))
