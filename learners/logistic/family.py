"""The regression as a family of models. Sums of gradients and Hessians give the fit of the pooled rows."""

from dataclasses import dataclass

import numpy as np

from data.schema import Schema
from data.site import Site
from evaluation.findings import Term
from learners.contract import FederatedFamily, Trained, Training
from learners.folds import FoldTask
from learners.logistic.design import Group, design_for
from learners.logistic.evidence import first_deviations, newton_step
from learners.logistic.terms import terms
from learners.model import Decision, Fitted
from runs.arrays import Array, Sums, sigmoid

MAX_STEPS = 25
TOLERANCE = 1e-3  # of a step, in standard errors; the step after it would be about its square
CHUNK_ROWS = 50_000


@dataclass(frozen=True, kw_only=True)
class NewtonStep(FoldTask):
    """The slope and curvature of each fold's loss at its present coefficients. Each person counts once."""

    kind = "newton"
    ledger_line = "gradient and curvature sums for a logistic regression"

    def peak_bytes(self, site: Site, arrays: Sums) -> int:
        size: int = arrays["weights"].shape[1]
        return 8 * size * (len(self.folds) * size + 3 * min(len(site.records), CHUNK_ROWS))

    def answer(self, sites: list[Site], arrays: Sums) -> Sums:
        parts, coefficients = [self.rows(site) for site in sites], arrays["weights"]
        inputs, labels, folds, shares = (
            np.concatenate([getattr(own, name) for own in parts]) for name in ("inputs", "labels", "folds", "shares")
        )
        gradient, hessian = np.zeros(coefficients.shape), np.zeros((*coefficients.shape, coefficients.shape[1]))
        for start in range(0, len(labels), CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            design = np.column_stack([inputs[rows], np.ones(len(labels[rows]))])
            risks, weights = sigmoid(coefficients @ design.T), shares[rows] * (folds[rows] != np.c_[list(self.folds)])
            gradient += (risks - labels[rows]) * weights @ design
            for own, curvature in zip(hessian, risks * (1 - risks) * weights, strict=True):
                scaled = design * np.sqrt(curvature)[:, None]
                own += scaled.T @ scaled
        return {"gradient": gradient, "hessian": hessian}


class Regression(FederatedFamily):
    """The score as it is, plus whatever departures from it the data clearly support."""

    title = "Logistic regression"
    tasks = (NewtonStep,)

    def fit(self, training: Training) -> Trained:
        split, design = training.split, design_for(training.schema, training.statistics)
        task = NewtonStep(split, preprocessor=design.preprocessor, folds=tuple(range(split.inner_folds + 1)))
        weights, deviations = np.zeros((len(task.folds), len(design.groups))), first_deviations(len(task.folds))
        for _ in range(MAX_STEPS):
            sums, before = training.federation.total(task, weights=weights), weights
            weights, deviations, errors = newton_step(
                sums["gradient"], sums["hessian"], before, deviations, design.groups
            )
            step = weights - before
            if np.einsum("fi,fij,fj->f", step, sums["hessian"], step).max() < TOLERANCE:
                break

        def model(fold: int) -> Fitted:
            priors = {Group(group).name.lower(): float(deviations[fold, group]) for group in np.unique(design.groups)}
            own = {"coefficients": weights[fold], "errors": errors[fold]}
            return Fitted("logistic", {"prior_deviations": priors}, design.preprocessor, Decision(), own)

        return Trained(model(-1), list(map(model, task.folds[:-1])))

    def raw_log_odds(self, model: Fitted, inputs: Array) -> Array:
        coefficients = model.weights["coefficients"]
        return np.asarray(inputs @ coefficients[:-1] + coefficients[-1])

    def terms(self, model: Fitted, schema: Schema) -> list[Term]:
        return terms(model, schema)

    def method(self, model: Fitted) -> str:
        described = {
            "total": "the sum of all items",
            "items": "each item's departure from the sum" if model.preprocessor.sums else "the items",
            "covariates": "the covariates",
            "bends": "changes of slope at the quintiles of continuous covariates",
            "score_bends": "changes of slope at the quintiles of the score",
        }
        shrunk = [words for group, words in described.items() if group in model.settings.get("prior_deviations", {})]
        has_score = len(model.preprocessor.sums) > (described["total"] in shrunk)
        return (
            "The logistic regression was fitted by Newton's method on gradients and curvatures summed over sites, "
            f"which gives the fit of the pooled rows.{' The score was an unpenalised term.' * has_score} "
            "Each of these groups of terms had its own ridge penalty, chosen by Laplace's approximation to the "
            f"evidence: {'; '.join(shrunk)}."
        )

    def describe(self, model: Fitted) -> str:
        anchor = ", anchored on the sum of the items" if model.preprocessor.sums else ""
        return f"a logistic regression on {len(model.fields)} inputs{anchor}"
