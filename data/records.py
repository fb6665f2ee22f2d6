"""Rows as numbers: one value for each of the schema's fields, and NaN where it is missing."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from runs.arrays import Array


def _not_given() -> Array:
    return np.empty(0, dtype=np.int64)


@dataclass(frozen=True)
class Records:
    """Rows with their labels. Unless told otherwise, each row is a person of its own and counts once."""

    values: Array
    labels: Array
    person: Array = field(default_factory=_not_given)  # a number that one person's rows share
    block: Array = field(default_factory=_not_given)  # a number shared by rows that no split may part
    weights: Array = field(default_factory=_not_given)  # how many screened people a row stands for

    def __post_init__(self) -> None:
        for name, default in (("person", np.arange), ("block", np.arange), ("weights", np.ones)):
            if not len(getattr(self, name)):
                object.__setattr__(self, name, default(len(self)))

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: Array) -> "Records":
        return Records(self.values[rows], self.labels[rows], self.person[rows], self.block[rows], self.weights[rows])


def _kept_apart(numberings: list[Array]) -> Array:
    starts = np.cumsum([0, *(own.max(initial=-1) + 1 for own in numberings)])
    return np.concatenate([own + start for own, start in zip(numberings, starts, strict=False)])


def concatenate(parts: Sequence[Records]) -> Records:
    """One part after another. No person is in two parts."""
    return Records(
        np.concatenate([part.values for part in parts]),
        np.concatenate([part.labels for part in parts]),
        _kept_apart([part.person for part in parts]),
        _kept_apart([part.block for part in parts]),
        np.concatenate([part.weights for part in parts]),
    )
