"""How the coordinator moves the global weights, given the sites' mean change weighted by training rows.

FedAvg (McMahan et al. 2017) applies it as it is. So does FedProx (Li et al. 2020), which differs
only at the sites. FedAdam (Reddi et al. 2021) treats it as a gradient, with Flower's constants.
"""

from collections.abc import Callable

import numpy as np

from conf.settings import FederationSettings
from runs.arrays import Array

Step = Callable[[Array], Array]


class FedAdam:
    FIRST, SECOND, TAU = 0.9, 0.99, 1e-3

    def __init__(self, learning_rate: float) -> None:
        self.learning_rate = learning_rate
        self.mean: Array | float = 0.0
        self.square: Array | float = 0.0
        self.round = 0

    def __call__(self, change: Array) -> Array:
        self.round += 1
        self.mean = self.FIRST * self.mean + (1 - self.FIRST) * change
        self.square = self.SECOND * self.square + (1 - self.SECOND) * change**2
        correction = (1 - self.SECOND ** (self.round + 1)) ** 0.5 / (1 - self.FIRST ** (self.round + 1))
        return np.asarray(self.learning_rate * correction * self.mean / (np.sqrt(self.square) + self.TAU))


def fedavg(change: Array) -> Array:
    return change


def server_step(federation: FederationSettings) -> Step:
    return FedAdam(federation.server_learning_rate) if federation.strategy == "fedadam" else fedavg
