"""Federated training of many candidates at once: one exchange a round carries them all."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal, TypeVar

import numpy as np

from conf.settings import Fitness
from data.encoding import Preprocessor
from learners.cnn_lstm.network import Candidate, Network
from learners.cnn_lstm.strategies import Step, server_step
from learners.cnn_lstm.tasks import NetworkTask, Train, Validate
from learners.contract import Training
from runs.arrays import Array, Sums
from runs.seeds import digest, stream

N = TypeVar("N", bound=NetworkTask)


def mean_of(validation: Sums, name: Literal["correct", "loss"]) -> float:
    """Accuracy or mean loss."""
    return float(validation[name][0] / validation["rows"][0])


def fitness(validation: Sums, weights: Fitness) -> float:
    """Eq. 25."""
    return weights.alpha * mean_of(validation, "correct") - weights.beta * mean_of(validation, "loss")


def class_weights(candidate: Candidate, by_class: Array) -> tuple[float, float]:
    """The weight of each class in the loss."""
    negative, positive = (by_class.sum() / 2 / by_class).tolist() if candidate.class_weights else (1.0, 1.0)
    return negative, positive


@dataclass
class Job:
    """A candidate's global models, one for each of `folds`."""

    network: Network
    preprocessor: Preprocessor
    class_weights: tuple[float, float]
    folds: tuple[int, ...]
    weights: Array
    step: Step
    rows_trained: int = 0
    diverged: bool = False

    @property
    def offset(self) -> float:
        """Added to the log-odds, this undoes the class weights."""
        return float(np.log(self.class_weights[0] / self.class_weights[1]))


class Trainer:
    """Runs federated rounds on one split."""

    def __init__(self, training: Training) -> None:
        self.federation, self.settings, self.split = training.federation, training.settings, training.split
        self.statistics, self.preprocessor = training.statistics, cache(training.preprocessor)
        self.regression = training.earlier.get("logistic") if training.settings.training.anchored else None
        self.on_round: Callable[[], None] = lambda: None

    def job(self, candidate: Candidate, with_final: bool = False, start: str = "weights") -> Job:
        """A model for each inner fold and, `with_final`, one for all training rows. `start` keys the weights."""
        preprocessor = self.preprocessor(candidate.inputs)
        network = Network(candidate, len(preprocessor.columns))
        # Candidates of one shape start alike, so that they differ by merit more than by luck.
        first = network.initial_weights(stream(self.split.seed, start, network.shapes))
        if self.regression:
            network.layers(first)["output"][:] = 0  # so that it starts as the regression
        folds = tuple(range(self.split.inner_folds + with_final))
        by_class = class_weights(candidate, self.statistics["folds"].sum(axis=0))
        # All folds start alike, so that they say as much as they can about the final model.
        weights = np.tile(first, (len(folds), 1))
        return Job(network, preprocessor, by_class, folds, weights, server_step(self.settings.federation))

    def participants(self, round_number: int) -> list[str]:
        """The sites that train in this round."""
        sites = [site for site in self.federation.sites if site not in self.split.test_sites]
        count = max(1, round(self.settings.federation.participation * len(sites)))
        chosen = stream(self.split.seed, "participants", round_number).permutation(len(sites))[:count]
        return [sites[index] for index in chosen]

    def _share(self, wanted: int | None, passes: float) -> float:
        return min(wanted / (passes * int(self.statistics["folds"].sum())), 1.0) if wanted else 1.0

    @property
    def validated_rows(self) -> int:
        """About how many rows a candidate is judged on."""
        return round(self._share(self.settings.training.validation_rows, 1) * int(self.statistics["folds"].sum()))

    def _with_base(self, task: N, weights: Array) -> tuple[N, Sums]:
        if self.regression is None:
            return task, {"weights": weights}
        base = np.array([self.regression.folds[fold].weights["coefficients"] for fold in task.folds])
        return replace(task, base=self.regression.final.preprocessor), {"weights": weights, "base": base}

    def _task(self, job: Job, round_number: int) -> tuple[Train, Sums]:
        federation, schedule = self.settings.federation, self.settings.training
        task = Train(
            split=self.split,
            preprocessor=job.preprocessor,
            folds=job.folds,
            candidate=job.network.candidate,
            offset=-job.offset if self.regression else 0.0,
            round=round_number,
            epochs=federation.local_epochs,
            share=self._share(schedule.rows_per_round, federation.local_epochs * (1 - 1 / self.split.inner_folds)),
            max_steps=schedule.max_local_steps,
            class_weights=job.class_weights,
            proximal_mu=federation.proximal_mu if federation.strategy == "fedprox" else 0.0,
            device=self.settings.device,
        )
        return self._with_base(task, job.weights)

    def advance(self, jobs: list[Job], round_number: int) -> None:
        """One round, in place. A job that has diverged takes no part."""
        named = {digest(job.network.candidate): job for job in jobs if not job.diverged}
        tasks = {name: self._task(job, round_number) for name, job in named.items()}
        for name, sums in self.federation.totals(tasks, self.participants(round_number)).items():
            job = named[name]
            job.rows_trained += int(sums["seen"][0])
            job.diverged = bool(sums["failures"].any())
            with np.errstate(all="ignore"):
                job.weights += job.step(sums["update"] / np.maximum(sums["rows"], 1)[:, None].astype(np.float32))
                if self.regression:
                    job.network.layers(job.weights)["output"][:] *= 1 - self.settings.training.weight_decay
        self.on_round()

    def validation(
        self, job: Job, folds: tuple[int, ...], weights: Array, on_own_rows: bool = False
    ) -> tuple[Validate, Sums]:
        """The task that scores these weights as those folds' models."""
        task = Validate(
            split=self.split,
            preprocessor=job.preprocessor,
            folds=folds,
            candidate=job.network.candidate,
            offset=0.0 if self.regression else job.offset,
            share=self._share(self.settings.training.validation_rows, 1),
            on_own_rows=on_own_rows,
        )
        return self._with_base(task, weights)

    def validate(self, jobs: list[Job]) -> list[Sums]:
        """Each job's counts on the rows that its folds left out."""
        inner = self.split.inner_folds
        tasks = {str(n): self.validation(job, job.folds[:inner], job.weights[:inner]) for n, job in enumerate(jobs)}
        return list(self.federation.totals(tasks).values())
