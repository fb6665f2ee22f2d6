"""Rows as numbers: one value for each of the schema's fields, and NaN where it is missing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from runs.arrays import Array, distinct_rows


@dataclass(frozen=True)
class Records:
    values: Array
    labels: Array

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: Array) -> "Records":
        return Records(self.values[rows], self.labels[rows])

    def repeat_groups(self) -> Array:
        """For each row, the first row that equals it in every field and the label."""
        first, kind = distinct_rows(np.column_stack([self.values, self.labels]))
        return np.asarray(first[kind])


def concatenate(parts: Sequence[Records]) -> Records:
    return Records(np.concatenate([part.values for part in parts]), np.concatenate([part.labels for part in parts]))
