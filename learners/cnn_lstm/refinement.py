"""Dragonfly search over the output weights of a trained network, which ALROH's architecture mentions."""

from functools import partial

import numpy as np

from learners.cnn_lstm.rounds import Job, Trainer, fitness
from optimizers.contract import Budget, maximize
from optimizers.dragonfly import dragonfly
from runs.arrays import Array
from runs.seeds import stream

POPULATION = ITERATIONS = 10
REACH = 0.5  # how far a weight may move, as a share of the output weights' typical size


def _moved(job: Job, fold: int, positions: Array) -> Array:
    """The box's centre is the network as trained. Softmax ignores a shared shift, so one class moves."""
    weights = np.tile(job.weights[fold], (len(positions), 1))
    output = job.network.layers(weights)["output"]
    output[:, 1] += REACH * np.abs(output[0, 1] - output[0, 0]).mean() * (2 * positions - 1)
    return weights


def _fitness(trainer: Trainer, job: Job, fold: int, positions: Array) -> Array:
    moved = _moved(job, fold, positions)
    tasks = {str(n): trainer.validation(job, (fold,), own[None], on_own_rows=True) for n, own in enumerate(moved)}
    return np.array([fitness(sums, trainer.settings.fitness) for sums in trainer.federation.totals(tasks).values()])


def refine_output(trainer: Trainer, job: Job) -> None:
    """Each fold's model is refined on its own training rows, so its out-of-fold scores stay honest."""
    dimensions = job.network.shapes["output"][1]
    for fold in job.folds:
        objective = partial(_fitness, trainer, job, fold)
        seed = int(stream(trainer.split, "refinement", fold).integers(2**31))
        best = maximize(dragonfly, objective, Budget(dimensions, POPULATION, ITERATIONS, seed))
        if best.score > objective(np.full((1, dimensions), 0.5))[0]:
            job.weights[fold] = _moved(job, fold, best.position[None])[0]
