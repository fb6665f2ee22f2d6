"""Federated logistic regression by Newton's method. Sums of gradients and Hessians give the pooled fit."""

from dataclasses import dataclass

import numpy as np

from data.site import Site
from learners.contract import FederatedFamily, Trained, Training
from learners.folds import FoldTask
from learners.model import Decision, Fitted
from runs.arrays import Array, Sums, sigmoid

PENALTY = 1.0  # on half the squared weights, as scikit-learn's C=1
MAX_STEPS = 50
TOLERANCE = 1e-5


@dataclass(frozen=True, kw_only=True)
class NewtonStep(FoldTask):
    """The slope and curvature of each fold's loss at its present coefficients."""

    kind = "newton"
    ledger_line = "gradient and curvature sums for a logistic regression"

    def answer(self, sites: list[Site], arrays: Sums) -> Sums:
        inputs, labels, own_folds = self.rows(sites)
        design, folds = np.column_stack([inputs, np.ones(len(inputs))]), np.concatenate(own_folds)
        gradients, hessians = [], []
        for fold, coefficients in zip(self.folds, arrays["weights"], strict=True):
            x, y = design[folds != fold], labels[folds != fold]
            p = sigmoid(x @ coefficients)
            gradients.append((p - y) @ x)
            hessians.append(x.T * (p * (1 - p)) @ x)
        return {"gradient": np.array(gradients), "hessian": np.array(hessians)}


class Regression(FederatedFamily):
    """Logistic regression with one penalty on every weight."""

    title = "Logistic regression"
    tasks = (NewtonStep,)

    def fit(self, training: Training) -> Trained:
        split, preprocessor = training.split, training.preprocessor()
        task = NewtonStep(split, preprocessor=preprocessor, folds=tuple(range(split.inner_folds + 1)))
        penalty = np.array([PENALTY] * len(preprocessor.columns) + [1e-9])
        weights = np.zeros((len(task.folds), len(penalty)))
        for _ in range(MAX_STEPS):
            sums = training.federation.total(task, weights=weights)
            gradient = sums["gradient"] + penalty * weights
            step = np.linalg.solve(sums["hessian"] + np.diag(penalty), gradient[..., None])[..., 0]
            weights -= step
            if np.abs(step).max() < TOLERANCE:
                break
        *folds, final = (Fitted("logistic", {}, preprocessor, Decision(), {"coefficients": own}) for own in weights)
        return Trained(final, folds)

    def raw_log_odds(self, model: Fitted, inputs: Array) -> Array:
        coefficients = model.weights["coefficients"]
        return np.asarray(inputs @ coefficients[:-1] + coefficients[-1])

    def describe(self, model: Fitted) -> str:
        return f"a logistic regression on {len(model.preprocessor.fields)} inputs"
