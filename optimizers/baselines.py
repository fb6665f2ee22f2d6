"""Random search and Optuna's tree-structured Parzen estimator."""

import numpy as np

from optimizers.contract import Budget, Objective


def random_search(objective: Objective, budget: Budget) -> None:
    generator = np.random.default_rng(budget.seed)
    for _ in range(budget.iterations):
        objective(generator.random((budget.population, budget.dimensions)))


def tpe(objective: Objective, budget: Budget) -> None:
    import optuna  # slow to import, and only this method needs it

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    # The constant liar spreads out the points of a generation, which are asked for before any is scored.
    sampler = optuna.samplers.TPESampler(seed=budget.seed, constant_liar=True)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for _ in range(budget.iterations):
        trials = [study.ask() for _ in range(budget.population)]
        points = [[trial.suggest_float(str(d), 0, 1) for d in range(budget.dimensions)] for trial in trials]
        for trial, score in zip(trials, objective(np.array(points)), strict=True):
            study.tell(trial, float(score))
