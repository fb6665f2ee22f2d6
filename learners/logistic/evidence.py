"""Chooses the regression's penalties from the summed gradient and Hessian alone (MacKay 1992).

Each group's coefficients have a normal prior of deviation σ. Near the present coefficients the loss
is about quadratic, so the evidence for each σ is known without another exchange. With an exponential
prior on σ, the likeliest log σ has σ² = (‖β‖² + σ²) / (γ + DOUBT·σ), where γ is how many of the
group's coefficients the data determine.
"""

import numpy as np

from learners.logistic.design import Group
from runs.arrays import Array

FREE_DEVIATION = 100.0  # only keeps the fit finite where the score separates the classes
DOUBT = 10.0  # the rate of that prior: a few rows must not talk the model away from the score
UPDATES = 6


def first_deviations(models: int) -> Array:
    """By model and group."""
    return np.tile([FREE_DEVIATION, *[1 / DOUBT] * (len(Group) - 1)], (models, 1))


def newton_step(
    gradient: Array, hessian: Array, coefficients: Array, deviations: Array, groups: Array
) -> tuple[Array, Array, Array]:
    """Each model's next coefficients, the deviations that they were fitted with, and their standard errors."""
    members, identity = groups[:, None] == np.arange(len(Group)), np.eye(len(groups))
    target = hessian @ coefficients[..., None] - gradient[..., None]
    for update in range(UPDATES + 1):
        penalties = deviations[:, groups] ** -2
        covariance = np.linalg.inv(hessian + penalties[:, None] * identity)
        coefficients, variances = (covariance @ target)[..., 0], covariance.diagonal(axis1=1, axis2=2)
        if update < UPDATES:
            determined = np.maximum(1 - penalties * variances, 0) @ members
            deviations = np.sqrt((coefficients**2 @ members + deviations**2) / (determined + DOUBT * deviations))
            deviations[:, Group.FREE] = FREE_DEVIATION
    return coefficients, deviations, np.sqrt(variances)
