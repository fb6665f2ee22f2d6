"""The anchored regression by noisy gradient descent.

It starts from the questionnaire's score. The more noise there is for each person, the harder every
departure from the score is shrunk, so a small budget gives back the score and not something worse.
"""

from dataclasses import dataclass

import numpy as np

from data.encoding import Preprocessor
from data.one_row_each import People
from data.schema import Schema
from exchange.private_tasks import PrivateTask
from learners.logistic.design import Group
from learners.model import Decision, Fitted
from learners.private.budget import Budget
from learners.private.inputs import Inputs
from learners.private.screening import Screened, prevalence_in
from runs.arrays import Array, Sums, sigmoid

STEPS, MOMENTUM, RATE = 30, 0.6, 0.5
UNAVERAGED_STEPS = 6
PRIOR_DEVIATIONS = {Group.FREE: 0.5, Group.TOTAL: 0.2, Group.ITEMS: 0.1, Group.COVARIATES: 0.25}
LEAST_VARIANCE = 0.05
LEAST_OF_THE_SCORE = 0.5  # of its slope when alone, unless the noise is small


def _departures(rows: Array, directions: Array) -> Array:
    """Takes out of the items what their sums already say."""
    return np.asarray(rows - rows @ directions @ directions.T)


@dataclass(frozen=True, kw_only=True)
class RegressionGradient(PrivateTask):
    """Comes with `coefficients`, and the `directions` of the sums among the items. Sums the loss's gradients."""

    kind = "private_regression"
    ledger_line = "a noisy sum of clipped gradients for a logistic regression"
    purpose = "Training the regression"

    preprocessor: Preprocessor
    clip: float

    def bound(self, schema: Schema, arrays: Sums) -> float:
        return self.clip

    def contributions(self, schema: Schema, people: People, arrays: Sums) -> Array:
        design = np.column_stack([self.preprocessor.transform(people.values), np.ones(len(people))])
        errors = (sigmoid(design @ arrays["coefficients"]) - people.labels) * (people.labels >= 0)
        return np.asarray(errors[:, None] * _departures(design, arrays["directions"]))


def _directions(preprocessor: Preprocessor) -> Array:
    """Orthonormal columns. Along them, the items' coefficients would only repeat a sum's."""
    plain = [own for own in preprocessor.sums if own.point_from is None]
    directions = np.zeros((len(preprocessor.scaler.spread) + 1, len(plain)))
    for index, column in enumerate(preprocessor.columns):
        directions[index] = [preprocessor.scaler.spread[index] * (column.field in own.fields) for own in plain]
    return np.asarray(np.linalg.qr(directions)[0])


def _score_alone(schema: Schema, screened: Screened, preprocessor: Preprocessor) -> Array:
    """The coefficients that give the risk by score. The score is the first of the sums."""
    coefficients = np.append(np.zeros(len(preprocessor.scaler.spread)), screened.curve.intercept)
    if schema.score:
        index, (low, high) = len(preprocessor.columns), preprocessor.sums[0].bounds
        per_point = 2 * screened.curve.slope / (high - low)
        coefficients[index] = per_point * preprocessor.scaler.spread[index]
        coefficients[-1] += per_point * (preprocessor.scaler.centre[index] - (low + high) / 2)
    return coefficients


def fit_regression(budget: Budget, screened: Screened, inputs: Inputs, share: float) -> Fitted:
    """Takes a fixed number of steps with momentum, and averages the later ones."""
    preprocessor, counts, directions = inputs.preprocessor, screened.curve.counts, _directions(inputs.preprocessor)
    start, prevalence = _score_alone(budget.schema, screened, preprocessor), prevalence_in(counts)
    # Cutting off more of the rarer class's errors than this would miscalibrate the model.
    clip = float((1 - 0.8 * min(prevalence, 1 - prevalence)) * np.sqrt(1 + inputs.variances.sum()))
    curvature = screened.people * float((counts.prod(axis=0) / counts.sum(axis=0)).sum() + 1) / (counts.sum() + 4)
    groups = np.append(inputs.groups, Group.FREE)
    deviations = np.array([PRIOR_DEVIATIONS[group] for group in groups])
    if budget.schema.score is None:  # then nothing is known without the items' total
        deviations[groups == Group.TOTAL] = PRIOR_DEVIATIONS[Group.FREE]
    # Noise in the gradient is like a smaller sample, against which the prior weighs more: most for a rare category.
    noise_to_sample = (clip * budget.deviation(share)) ** 2 / curvature
    penalties = (1 + noise_to_sample / np.append(inputs.variances, 1).clip(min=LEAST_VARIANCE)) / deviations**2

    coefficients, velocity, rate, path, before = start, np.zeros(len(start)), RATE, [], np.zeros(len(start))
    for step in range(STEPS):
        task = RegressionGradient(share=share / STEPS, step=step, preprocessor=preprocessor, clip=clip)
        noisy = budget.ask(task, coefficients=coefficients, directions=directions)
        gradient = _departures(noisy.values, directions) + penalties * (coefficients - start)
        if gradient @ before < -0.8 * max(float(before @ before), 4 * noisy.total_error**2):
            rate /= 2  # it overshot, as it does where many inputs say the same
        velocity, before = MOMENTUM * velocity - rate * gradient / (curvature + penalties), gradient
        coefficients = coefficients + velocity
        path.append(coefficients)
    coefficients = np.mean(path[UNAVERAGED_STEPS:], axis=0)
    if budget.schema.score and noise_to_sample > 1:
        score = len(preprocessor.columns)
        coefficients[score] = max(coefficients[score], LEAST_OF_THE_SCORE * start[score])
    priors = {Group(group).name.lower(): float(own) for group, own in zip(groups, deviations, strict=True)}
    return Fitted("logistic", {"prior_deviations": priors}, preprocessor, Decision(), {"coefficients": coefficients})
