"""Federated logistic regression by Newton's method. Sums of gradients and Hessians give the pooled fit."""

import numpy as np

from client.tasks import NewtonStep, Validate
from evaluation.calibration import fit_decision
from evaluation.model import Fitted
from server.rounds import Trainer

PENALTY = 1.0  # on half the squared weights, as scikit-learn's C=1
MAX_STEPS = 50
TOLERANCE = 1e-5


def fit_logistic(trainer: Trainer) -> Fitted:
    split, preprocessor = trainer.split, trainer.preprocessor("all")
    folds = tuple(range(split.inner_folds + 1))
    penalty = np.array([PENALTY] * len(preprocessor.columns) + [1e-9])
    weights = np.zeros((len(folds), len(penalty)))
    for _ in range(MAX_STEPS):
        sums = trainer.federation.total(
            NewtonStep(split=split, preprocessor=preprocessor, folds=folds), weights=weights
        )
        gradient = sums["gradient"] + penalty * weights
        step = np.linalg.solve(sums["hessian"] + np.diag(penalty), gradient[..., None])[..., 0]
        weights -= step
        if np.abs(step).max() < TOLERANCE:
            break
    validate = Validate(split=split, preprocessor=preprocessor, folds=folds[:-1], candidate=None, with_bins=True)
    out_of_fold = trainer.federation.total(validate, weights=weights[:-1])["bins"]
    decision = fit_decision(out_of_fold, trainer.settings.threshold.sensitivity)
    return Fitted("logistic", {}, preprocessor, decision, {"coefficients": weights[-1]})
