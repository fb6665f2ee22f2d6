"""How often each method beats random search on shifted test functions, at 100 evaluations."""

import argparse

import numpy as np

from optimizers.baselines import random_search, tpe
from optimizers.contract import Budget, maximize
from optimizers.dragonfly import dragonfly, stock_dragonfly


def sphere(x):
    return (x**2).sum(axis=1)


def rosenbrock(x):
    x = x + 1
    return (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2).sum(axis=1)


def rastrigin(x):
    return (x**2 + 10 - 10 * np.cos(2 * np.pi * x)).sum(axis=1)


def ackley(x):
    ripple = np.exp(np.cos(2 * np.pi * x).mean(axis=1))
    return 20 + np.e - 20 * np.exp(-0.2 * np.sqrt((x**2).mean(axis=1))) - ripple


# Each function with the width of its usual domain.
FUNCTIONS = {sphere: 10.24, rosenbrock: 4.096, rastrigin: 10.24, ackley: 65.536}


def shifted(function, seed):
    optimum = np.random.default_rng([seed, 1]).uniform(0.1, 0.9, 5)
    return lambda points: -function((points - optimum) * FUNCTIONS[function])


def wins(method, seeds):
    def won(function, seed):
        task = shifted(function, seed), Budget(dimensions=5, population=10, iterations=10, seed=seed)
        return maximize(method, *task).score > maximize(random_search, *task).score

    return {function.__name__: sum(won(function, seed) for seed in seeds) for function in FUNCTIONS}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=9000, help="seeds below 1000 were used for tuning")
    first = parser.parse_args().first_seed
    for method in (dragonfly, stock_dragonfly, tpe):
        won = wins(method, range(first, first + 20))
        print(f"{method.__name__:16} {sum(won.values())} of 80  {won}")
