"""Dragonfly search after the ALROH paper, Eqs. 19–26. docs/methods.md says how each equation is read."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from mealpy.swarm_based.DO import OriginalDO

from optimizers.contract import Budget, Objective
from optimizers.swarm import Swarm, distances, positions_of, scores_of
from runs.arrays import Array


class Forces(NamedTuple):
    memory: Array
    separation: Array
    alignment: Array
    cohesion: Array
    attraction: Array


def forces(positions: Array, velocities: Array, own_best: Array, best: Array, radius: float) -> Forces:
    """Eqs. 20–24 for every dragonfly. One without neighbours feels only memory and attraction."""
    near = (distances(positions) <= radius) & ~np.eye(len(positions), dtype=bool)
    neighbours = near.sum(axis=1, keepdims=True)
    away = neighbours * positions - near @ positions
    return Forces(
        memory=own_best - positions,
        separation=away,
        alignment=near @ velocities / np.maximum(neighbours, 1),
        cohesion=-away / np.maximum(neighbours, 1),
        attraction=best - positions,
    )


def next_velocity(velocities: Array, pull: Forces, inertia: float, r1: Array, r2: Array) -> Array:
    """Eq. 26: V ← w·V + r₁·(P − S) + r₂·(G − S)."""
    return np.asarray(inertia * velocities + r1 * pull.memory + r2 * pull.attraction)


@dataclass(frozen=True)
class Weights:
    """Pairs run from the first move to the last: the swarm spreads early and gathers late."""

    inertia: tuple[float, float] = (0.6, 0.2)
    own_pull: float = 1.5
    best_pull: float = 2.0
    memory: float = 0.05
    separation: tuple[float, float] = (0.1, 0.0)
    alignment: float = 0.05
    cohesion: tuple[float, float] = (0.0, 0.1)
    attraction: float = 0.1
    radius: float = 0.25  # of the box's diagonal
    longest_step: float = 0.4


class StockDragonfly(Swarm, OriginalDO):  # type: ignore[misc]
    """mealpy's algorithm as it is. It also scores its step vectors, which takes half of the budget."""


class Dragonfly(StockDragonfly):
    weights = Weights()

    def initialization(self) -> None:
        self.pop = self.generate_population(self.pop_size)
        self.own_best = list(self.pop)
        self.velocities = self.generator.uniform(-0.1, 0.1, (self.pop_size, self.problem.n_dims))

    def evolve(self, epoch: int) -> None:
        w = self.weights

        def now(schedule: tuple[float, float]) -> float:
            return float(np.interp(epoch, (0, self.epoch), schedule))

        positions, own_best = positions_of(self.pop), positions_of(self.own_best)
        best = own_best[scores_of(self.own_best).argmax()]
        pull = forces(positions, self.velocities, own_best, best, w.radius * np.sqrt(self.problem.n_dims))
        r1, r2 = self.generator.random((2, *positions.shape))
        velocities = next_velocity(self.velocities, pull, now(w.inertia), w.own_pull * r1, w.best_pull * r2)
        step = (
            velocities
            + w.memory * pull.memory
            + now(w.separation) * pull.separation
            + w.alignment * pull.alignment
            + now(w.cohesion) * pull.cohesion
            + w.attraction * pull.attraction
        )
        moved = positions + np.clip(step, -w.longest_step, w.longest_step)
        # Bouncing off a wall, where clipping would stick to it, keeps the swarm from piling up there.
        moved = 1 - np.abs(1 - np.abs(moved))
        self.velocities = moved - positions
        self.pop = self.scored(moved)
        self.own_best = self.greedy_selection_population(self.own_best, self.pop, "max")


def dragonfly(objective: Objective, budget: Budget) -> None:
    Dragonfly().search(objective, budget)


def stock_dragonfly(objective: Objective, budget: Budget) -> None:
    StockDragonfly().search(objective, budget)
