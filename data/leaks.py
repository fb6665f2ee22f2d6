"""Finds inputs that give the label away, as a total score or a field filled in after the diagnosis does."""

import numpy as np

from runs.arrays import Array

SUSPICIOUS = 0.98  # balanced accuracy from one input alone
FLUKE = 1e-5
TELLING_SHARE = 0.05
FEWEST_ROWS, FEWEST_FOR_AN_ITEM = 5, 15  # in each class; a good item can be perfect on a few rows


def counts_give_away(counts: Array, ordered: bool, is_item: bool) -> bool:
    """Whether one threshold, or one division of the categories, all but yields the label.

    So does a common value that only one class has, unless it is an answer: an item may be that telling.
    `counts` is by label and value, with blank as the last value.
    """
    if counts.sum(axis=1).min() < (FEWEST_FOR_AN_ITEM if is_item else FEWEST_ROWS):
        return False
    rows = counts.sum(axis=0)
    chance = (counts.sum(axis=1, keepdims=True) / rows.sum()) ** rows
    telling = (counts == rows) & (chance < FLUKE) & (rows >= TELLING_SHARE * rows.sum())
    # The far end of a measurement may well hold one class only.
    if not is_item and telling[:, -1 if ordered and np.count_nonzero(rows[:-1]) > 2 else 0 :].any():
        return True
    lean = counts[1] / counts[1].sum() - counts[0] / counts[0].sum()
    if not ordered:
        return bool((1 + lean[lean > 0].sum()) / 2 >= SUSPICIOUS)
    blank, below = lean[-1], np.cumsum(lean[:-1])
    return bool((1 + np.abs([blank, *below, *(below + blank)]).max()) / 2 >= SUSPICIOUS)


def gives_away(column: Array, labels: Array, ordered: bool, is_item: bool) -> bool:
    """`counts_give_away` for a column of numbers, with NaN for blank."""
    values = np.unique(column[~np.isnan(column)])
    codes = np.searchsorted(values, column)
    counts = np.array([np.bincount(codes[labels == label], minlength=len(values) + 1) for label in (0, 1)])
    return counts_give_away(counts, ordered, is_item)
