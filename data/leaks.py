"""Finds inputs that give the label away, as a total score or a field filled in after the diagnosis does."""

import numpy as np

from data.records import Records
from data.schema import Schema
from runs.arrays import Array

SUSPICIOUS = 0.98  # balanced accuracy from one input alone
FLUKE = 1e-5
TELLING_SHARE = 0.05


def gives_away(column: Array, labels: Array, ordered: bool, is_item: bool) -> bool:
    """Whether one threshold, or one division of the categories, all but yields the label. Blank is a value.

    So does a common value that only one class has, unless it is an answer: an item may be that telling.
    """
    values, codes = np.unique(column, return_inverse=True)
    counts = np.array([np.bincount(codes[labels == label], minlength=len(values)) for label in (0, 1)])
    if counts.sum(axis=1).min() < 5:
        return False
    rows = counts.sum(axis=0)
    chance = (counts.sum(axis=1, keepdims=True) / rows.sum()) ** rows
    if not is_item and ((counts == rows) & (chance < FLUKE) & (rows >= TELLING_SHARE * rows.sum())).any():
        return True
    lean = counts[1] / counts[1].sum() - counts[0] / counts[0].sum()
    if not ordered:
        return bool((1 + lean[lean > 0].sum()) / 2 >= SUSPICIOUS)
    blank = lean[np.isnan(values)].sum()
    below = np.cumsum(lean[~np.isnan(values)])
    return bool((1 + np.abs([blank, *below, *(below + blank)]).max()) / 2 >= SUSPICIOUS)


def telltale_fields(schema: Schema, records: Records) -> list[str]:
    columns = zip(schema.fields.items(), records.values.T, strict=True)
    return [
        name
        for (name, spec), column in columns
        if gives_away(column, records.labels, not spec.categories, name in schema.items)
    ]
