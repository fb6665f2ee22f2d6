"""Whether a study had enough rows to learn from, and how many would settle its verdict."""

from math import ceil, exp, log, sqrt
from statistics import NormalDist

import numpy as np

from data.schema import Schema
from evaluation.findings import DevelopmentSize, VerdictSize
from evaluation.intervals import Estimate, Z
from evaluation.measures import FEWEST_FOR_A_VERDICT
from evaluation.metrics import Comparison
from runs.arrays import Sums, logit

SHRINKAGE, OPTIMISM, PREVALENCE_MARGIN = 0.9, 0.05, 0.05
CAUTIOUS_SHARE_EXPLAINED = 0.15  # of the largest R², where the test rows show no signal to go by
POWER, WORTHWHILE_AUC, NEGLIGIBLE_AUC = 0.8, 0.02, 0.001


def _null_loss(prevalence: float) -> float:
    return -prevalence * log(prevalence) - (1 - prevalence) * log(1 - prevalence)


def r_squared_from_auc(auc: float, prevalence: float) -> float:
    """Cox and Snell's R² of a score that is normal in each class, with equal spread (Riley et al. 2021)."""
    apart = sqrt(2) * NormalDist().inv_cdf(min(auc, 0.9999))
    nodes, weights = np.polynomial.hermite_e.hermegauss(80)
    noise, prior = apart * nodes - apart**2 / 2, logit(prevalence)
    losses = (1 - prevalence) * np.logaddexp(0, noise + prior) + prevalence * np.logaddexp(0, noise - prior)
    return 1 - exp(-2 * (_null_loss(prevalence) - np.average(losses, weights=weights)))


def development_size(parameters: int, prevalence: float, r_squared: float | None) -> DevelopmentSize:
    """The rows needed for little shrinkage, for little optimism in R², and to know the prevalence."""
    largest = 1 - exp(-2 * _null_loss(prevalence))
    explained = r_squared or CAUTIOUS_SHARE_EXPLAINED * largest

    def rows_for(shrinkage: float) -> int:
        return ceil(parameters / ((shrinkage - 1) * log(1 - explained / shrinkage)))

    return DevelopmentSize(
        parameters,
        prevalence,
        explained,
        for_shrinkage=rows_for(SHRINKAGE),
        for_optimism=rows_for(explained / (explained + OPTIMISM * largest)),
        for_prevalence=ceil((Z / PREVALENCE_MARGIN) ** 2 * prevalence * (1 - prevalence)),
    )


def size_to_learn(schema: Schema, summary: Sums, auc: Estimate | None) -> DevelopmentSize | None:
    """For the study's inputs and share of positives, given the AUC on its test rows."""
    negatives, positives = summary["by_score"].sum(axis=1).tolist()
    if not negatives or not positives:
        return None
    parameters = 0
    for name, spec in schema.fields.items():
        values_seen = int(np.count_nonzero(summary[f"{name}/by_label"][:, :-1].sum(axis=0)))
        parameters += max(values_seen - 1, 0) if spec.categories else values_seen > 1
    prevalence = positives / (negatives + positives)
    r_squared = r_squared_from_auc(auc.value, prevalence) if auc and auc.low > 0.5 else None
    return development_size(parameters, prevalence, r_squared)


def size_for_a_verdict(comparison: Comparison) -> VerdictSize | None:
    """The error of the paired difference falls with the root of the rows, if more rows are like these."""
    smaller_class = min(comparison.positives, comparison.n - comparison.positives)
    if (auc := comparison.auc) is None or not smaller_class:
        return None
    detectable = (Z + NormalDist().inv_cdf(POWER)) * (auc.high - auc.low) / (2 * Z)

    def rows_for(difference: float) -> int:
        return ceil(comparison.n * max((detectable / difference) ** 2, FEWEST_FOR_A_VERDICT / smaller_class))

    for_observed = rows_for(auc.value) if abs(auc.value) >= NEGLIGIBLE_AUC else None
    return VerdictSize(WORTHWHILE_AUC, rows_for(WORTHWHILE_AUC), for_observed)
