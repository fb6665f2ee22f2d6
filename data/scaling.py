"""Min–max, standard, robust and unit-norm scaling, from a matrix or from summed statistics."""

from dataclasses import dataclass

import numpy as np

from conf.bounds import ScalerName
from runs.arrays import Array

QUARTILES = np.linspace(0, 1, 5)


@dataclass(frozen=True)
class Scaler:
    centre: tuple[float, ...]
    spread: tuple[float, ...]
    unit_norm: bool

    @classmethod
    def from_summary(cls, name: ScalerName, mean: Array, deviation: Array, quartiles: Array) -> "Scaler":
        """Min–max goes to [−1, 1], and unit-norm starts from that. So does any 0/1 column, whatever
        the scaler: a z-score would blow up a rare category, and its interquartile range is 0.
        """
        low, lower, median, upper, high = quartiles
        centre, spread = (low + high) / 2, (high - low) / 2
        measured = (low != 0) | (high != 1)
        if name == "standard":
            centre, spread = np.where(measured, mean, centre), np.where(measured, deviation, spread)
        elif name == "robust":
            centre, spread = np.where(measured, median, centre), np.where(measured, upper - lower, spread)
        spread = np.where(spread > 0, spread, np.where(deviation > 0, deviation, 1.0))
        return cls(tuple(centre.tolist()), tuple(spread.tolist()), name == "unit_norm")

    @classmethod
    def fit(cls, name: ScalerName, matrix: Array) -> "Scaler":
        quartiles = np.quantile(matrix, QUARTILES, axis=0)
        return cls.from_summary(name, matrix.mean(axis=0), matrix.std(axis=0), quartiles)

    def of(self, columns: Array) -> "Scaler":
        centre, spread = (tuple(part[column] for column in columns) for part in (self.centre, self.spread))
        return Scaler(centre, spread, self.unit_norm)

    def transform(self, matrix: Array) -> Array:
        scaled: Array = (matrix - np.array(self.centre)) / np.array(self.spread)
        if self.unit_norm:
            scaled /= np.maximum(np.linalg.norm(scaled, axis=1, keepdims=True), 1e-12)
        return scaled
