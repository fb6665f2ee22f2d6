"""Glowworm search after the GSO-ELM paper, Eqs. 5–6. docs/methods.md lists where it departs."""

from dataclasses import dataclass

import numpy as np
from mealpy.utils.agent import Agent

from optimizers.contract import Budget, Objective
from optimizers.lattice import Atlas, Lattice
from optimizers.swarm import Swarm, distances, positions_of, scores_of
from runs.arrays import Array


@dataclass(frozen=True)
class Rules:
    """Lengths are shares of the box's diagonal. A pair runs from the first move to the last."""

    decay: float = 0.4
    gain: float = 0.6
    first_radius: float = 0.5
    widest_radius: float = 0.6
    radius_rate: float = 0.02
    wanted_neighbours: int = 5
    step: tuple[float, float] = (0.2, 0.03)
    noise: float = 3.0  # how many coordinates a move draws anew, on average
    proposals: int = 48  # draws of that noise to choose from, on a lattice; 1 is the paper's blind noise
    patience: int | None = None  # generations without a better score before stopping


def glow(luciferin: Array, scores: Array, rules: Rules) -> Array:
    return (1 - rules.decay) * luciferin + rules.gain * scores


def attraction(positions: Array, luciferin: Array, radii: Array) -> Array:
    """Eq. 5: the chance that each glowworm (row) heads for each brighter one within its radius."""
    brighter_by = np.maximum(luciferin[None] - luciferin[:, None], 0) * (distances(positions) <= radii[:, None])
    return np.asarray(brighter_by / np.maximum(brighter_by.sum(axis=1, keepdims=True), np.finfo(float).tiny))


def adapt_radii(radii: Array, neighbours: Array, rules: Rules, diagonal: float) -> Array:
    """Eq. 6."""
    change = rules.radius_rate * diagonal * (rules.wanted_neighbours - neighbours)
    return np.asarray(np.clip(radii + change, 0, rules.widest_radius * diagonal))


class Glowworm(Swarm):
    """Give a `lattice` if the objective is constant on its cells. `start` joins the first generation."""

    def __init__(self, rules: Rules | None = None, lattice: Lattice | None = None, start: Array | None = None) -> None:
        super().__init__()
        self.rules, self.lattice, self.start = rules or Rules(), lattice, start

    def scored(self, positions: Array) -> list[Agent]:
        agents = super().scored(positions)
        if self.atlas:
            self.atlas.record(positions, scores_of(agents))
        return agents

    def initialization(self) -> None:
        positions = self.generator.random((self.pop_size, self.problem.n_dims))
        if self.start is not None:
            positions[0] = self.start
        self.diagonal = float(np.sqrt(self.problem.n_dims))
        self.radii = np.full(self.pop_size, self.rules.first_radius * self.diagonal)
        self.luciferin = np.zeros(self.pop_size)
        self.atlas = Atlas(self.lattice) if self.lattice else None
        self.stagnant = 0
        self.pop = self.scored(positions)

    def _with_noise(self, positions: Array) -> Array:
        shape = len(positions), self.rules.proposals if self.atlas else 1, positions.shape[1]
        shares = self.lattice.noise_shares if self.lattice else 1 / shape[2]
        redrawn = self.generator.random(shape) < np.minimum(self.rules.noise * shares, 0.5)
        proposals = np.where(redrawn, self.generator.random(shape), positions[:, None])
        return self.atlas.most_promising(proposals) if self.atlas else proposals[:, 0]

    def evolve(self, epoch: int) -> None:
        rules, positions, scores = self.rules, positions_of(self.pop), scores_of(self.pop)
        self.luciferin = glow(self.luciferin, scores, rules)
        chances = attraction(positions, self.luciferin, self.radii)
        self.radii = adapt_radii(self.radii, np.count_nonzero(chances, axis=1), rules, self.diagonal)

        drawn = (np.cumsum(chances, axis=1) > self.generator.random((self.pop_size, 1))).argmax(axis=1)
        towards = np.where(chances.any(axis=1, keepdims=True), positions[drawn] - positions, 0)
        step = np.interp(epoch, (1, max(self.epoch, 2)), rules.step) * self.diagonal
        moved = positions + towards * step / np.maximum(np.linalg.norm(towards, axis=1, keepdims=True), step)

        proposed = self.scored(self._with_noise(moved))
        self.stagnant = 0 if scores_of(proposed).max() > scores.max() else self.stagnant + 1
        # Elitism: a glowworm whose move made it worse flies back.
        self.pop = [
            new if new.target.fitness >= old else own for new, own, old in zip(proposed, self.pop, scores, strict=True)
        ]

    def check_termination(self, mode: str = "start", termination: object = None, epoch: int | None = None) -> bool:
        return mode == "end" and self.rules.patience is not None and self.stagnant >= self.rules.patience


def glowworm(objective: Objective, budget: Budget) -> None:
    Glowworm().search(objective, budget)
