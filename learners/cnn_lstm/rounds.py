"""Federated training of many candidates at once: one exchange a round carries them all."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from conf.settings import Fitness
from data.encoding import Preprocessor
from learners.cnn_lstm.network import Candidate, Network
from learners.cnn_lstm.strategies import Step, server_step
from learners.cnn_lstm.tasks import Train, Validate
from learners.contract import Training
from runs.arrays import Array, Sums
from runs.seeds import digest, stream


def mean_of(validation: Sums, name: Literal["correct", "loss"]) -> float:
    return float(validation[name][0] / validation["rows"][0])


def fitness(validation: Sums, weights: Fitness) -> float:
    """Eq. 25."""
    return weights.alpha * mean_of(validation, "correct") - weights.beta * mean_of(validation, "loss")


def class_weights(candidate: Candidate, by_class: Array) -> tuple[float, float]:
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
        self.on_round: Callable[[], None] = lambda: None

    def job(self, candidate: Candidate, with_final: bool = False) -> Job:
        """A model for each inner fold and, `with_final`, a last one for all training rows."""
        preprocessor = self.preprocessor(candidate.inputs)
        network = Network(candidate, len(preprocessor.columns))
        folds = tuple(range(self.split.inner_folds + with_final))
        # All folds start alike, so that they say as much as they can about the final model.
        weights = np.tile(network.initial_weights(stream(self.split.seed, "weights", candidate)), (len(folds), 1))
        by_class = class_weights(candidate, self.statistics["folds"].sum(axis=0))
        return Job(network, preprocessor, by_class, folds, weights, server_step(self.settings.federation))

    def participants(self, round_number: int) -> list[str]:
        sites = [site for site in self.federation.sites if site not in self.split.test_sites]
        count = max(1, round(self.settings.federation.participation * len(sites)))
        chosen = stream(self.split.seed, "participants", round_number).permutation(len(sites))[:count]
        return [sites[index] for index in chosen]

    def _task(self, job: Job, round_number: int) -> tuple[Train, Sums]:
        federation = self.settings.federation
        task = Train(
            split=self.split,
            preprocessor=job.preprocessor,
            folds=job.folds,
            candidate=job.network.candidate,
            round=round_number,
            epochs=federation.local_epochs,
            class_weights=job.class_weights,
            proximal_mu=federation.proximal_mu if federation.strategy == "fedprox" else 0.0,
            device=self.settings.device,
        )
        return task, {"weights": job.weights}

    def advance(self, jobs: list[Job], round_number: int) -> None:
        """One round, in place. A job that has diverged takes no part."""
        named = {digest(job.network.candidate): job for job in jobs if not job.diverged}
        tasks = {name: self._task(job, round_number) for name, job in named.items()}
        for name, sums in self.federation.totals(tasks, self.participants(round_number)).items():
            job = named[name]
            job.rows_trained += int(sums["rows"].sum()) * self.settings.federation.local_epochs
            job.diverged = bool(sums["failures"].any())
            with np.errstate(all="ignore"):
                job.weights += job.step(sums["update"] / np.maximum(sums["rows"], 1)[:, None].astype(np.float32))
        self.on_round()

    def validate(self, jobs: list[Job]) -> list[Sums]:
        """Each job's counts on the rows that its folds left out."""
        inner = self.split.inner_folds
        tasks = {}
        for index, job in enumerate(jobs):
            task = Validate(
                split=self.split,
                preprocessor=job.preprocessor,
                folds=job.folds[:inner],
                candidate=job.network.candidate,
                offset=job.offset,
            )
            tasks[str(index)] = task, {"weights": job.weights[:inner]}
        return list(self.federation.totals(tasks).values())
