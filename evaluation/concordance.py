"""AUC over the pairs of a positive and a negative row that share a stratum, such as a fold.

Each row's influence on the AUC gives its variance, and that of a difference between two scores:
add up the influences within each person, then their squares (DeLong 1988; Obuchowski 1997).
"""

import numpy as np

from evaluation.counts import crosstab
from runs.arrays import Array


def concordance(counts: Array, stratum: Array, group_of_stratum: Array, groups: int) -> tuple[Array, Array]:
    """Each group's AUC, NaN if it has no pair, and the influence of a row of each class in each cell.

    `counts` is by class and cell. Cells run through the strata in order, and by rising score within each.
    """
    totals = np.array([np.bincount(stratum, of_class, len(group_of_stratum)) for of_class in counts], dtype=float)
    below = np.cumsum(counts, axis=1) - counts / 2 - (np.cumsum(totals, axis=1) - totals)[:, stratum]
    rightly_ordered, rivals = np.array([totals[1, stratum] - below[1], below[0]]), totals[::-1][:, stratum]
    group, pairs = group_of_stratum[stratum], np.bincount(group_of_stratum, totals.prod(axis=0), groups)
    pairs = np.where(pairs > 0, pairs, np.nan)
    aucs = np.clip(np.bincount(group, counts[1] * rightly_ordered[1], groups) / pairs, 0, 1)
    return aucs, np.nan_to_num((rightly_ordered - aucs[group] * rivals) / pairs[group])


def binned_concordance(counts: Array) -> tuple[Array, Array]:
    """`concordance` of counts by group, stratum, class and bin. The influences have the same axes."""
    groups, strata, _, bins = counts.shape
    by_class = np.moveaxis(counts, 2, 0)
    stratum, group = np.arange(groups * strata).repeat(bins), np.arange(groups).repeat(strata)
    aucs, influence = concordance(by_class.reshape(2, -1).astype(float), stratum, group, groups)
    return aucs, np.moveaxis(influence.reshape(by_class.shape), 0, 2)


def auc_of(counts: Array) -> float:
    """From counts by class and rank."""
    return float(binned_concordance(counts[None, None])[0][0])


def row_concordance(
    scores: Array, labels: Array, weights: Array, stratum: Array, group: Array, groups: int
) -> tuple[Array, Array]:
    """`concordance` of rows, with each row's weighted influence. Strata are taken within groups."""
    strata = int(stratum.max(initial=0)) + 1
    distinct, ranks = np.unique(scores, return_inverse=True)
    width = max(len(distinct), 1)
    cells, cell = np.unique((group.astype(np.int64) * strata + stratum) * width + ranks, return_inverse=True)
    counts = crosstab((2, len(cells)), labels, cell, weights=weights)
    aucs, influence = concordance(counts, cells // width, np.arange(groups).repeat(strata), groups)
    return aucs, weights * influence[labels.astype(int), cell]


def products_by_person(values: Array, person: Array, group: Array, groups: int) -> Array:
    """Totals each column of `values` within each person and group, and sums the products of those totals.

    The result is by group, column and column. All variances that count people are made from it.
    """
    units, unit = np.unique(person * groups + group, return_inverse=True)
    totals = np.array([np.bincount(unit, column, len(units)) for column in values.T], dtype=float)
    if groups == 1:
        return np.asarray((totals @ totals.T)[None])
    products = np.zeros((groups, len(totals), len(totals)))
    for first, second in zip(*np.triu_indices(len(totals)), strict=True):
        by_group = np.bincount(units % groups, totals[first] * totals[second], groups)
        products[:, first, second] = products[:, second, first] = by_group
    return products
