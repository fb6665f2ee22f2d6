"""Runs a mealpy optimizer with one call of the objective for each generation."""

import numpy as np
from mealpy import FloatVar, Optimizer
from mealpy.utils.agent import Agent
from mealpy.utils.target import Target

from optimizers.contract import Budget, Objective
from runs.arrays import Array


class Swarm(Optimizer):  # type: ignore[misc]
    objective: Objective

    def search(self, objective: Objective, budget: Budget) -> None:
        self.objective = objective
        self.pop_size = budget.population
        self.epoch = max(budget.iterations - 1, 1)  # the first generation comes before mealpy's epochs
        # One vector: mealpy seeds all variables alike, so separate ones would stay on the diagonal.
        bounds = FloatVar(lb=[0.0] * budget.dimensions, ub=[1.0] * budget.dimensions)
        problem = {"bounds": bounds, "minmax": "max", "obj_func": objective, "log_to": None}
        self.solve(problem, mode="swarm", seed=budget.seed)

    def generate_population(self, pop_size: int) -> list[Agent]:
        return self.scored(self.generator.random((pop_size, self.problem.n_dims)))

    def update_target_for_population(self, pop: list[Agent]) -> list[Agent]:
        return self.scored(positions_of(pop))

    def track_optimize_process(self) -> None:
        """Skip mealpy's closing diversity statistics, which divide by zero for a gathered swarm."""

    def scored(self, positions: Array) -> list[Agent]:
        return [
            Agent(solution=position, target=Target(objectives=[float(score)], weights=[1.0]))
            for position, score in zip(positions, self.objective(positions), strict=True)
        ]


def positions_of(agents: list[Agent]) -> Array:
    return np.array([agent.solution for agent in agents])


def scores_of(agents: list[Agent]) -> Array:
    return np.array([agent.target.fitness for agent in agents])


def distances(positions: Array) -> Array:
    return np.asarray(np.linalg.norm(positions[:, None] - positions[None], axis=-1))
