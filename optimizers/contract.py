"""What every search method takes and gives."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from runs.arrays import Array

# Points in [0, 1]ᵈ, one a row, to their scores. Higher is better.
Objective = Callable[[Array], Array]

# Finite, so that a method's own arithmetic on a failed point stays finite.
WORST = -1e30


@dataclass(frozen=True)
class Budget:
    dimensions: int
    population: int
    iterations: int
    seed: int


# A method proposes generations until it has no more to propose or the budget stops it.
Method = Callable[[Objective, Budget], None]


@dataclass(frozen=True)
class Result:
    position: Array
    score: float
    best_by_generation: list[float]


class _Finished(Exception):
    pass


def maximize(
    method: Method, objective: Objective, budget: Budget, is_enough: Callable[[], bool] = lambda: False
) -> Result:
    """Scores generations of `population` points until `is_enough`, at most `iterations` of them.

    A score that is not finite is worst.
    """
    positions: list[Array] = []
    scores: list[float] = []

    def metered(population: Array) -> Array:
        raw = np.asarray(objective(population), dtype=float)
        scored = np.where(np.isfinite(raw), raw, WORST)
        positions.append(population[scored.argmax()].copy())
        scores.append(float(scored.max()))
        if len(scores) == budget.iterations or is_enough():
            raise _Finished
        return scored

    with suppress(_Finished):
        method(metered, budget)
    best = int(np.argmax(scores))
    return Result(positions[best], scores[best], np.maximum.accumulate(scores).tolist())
