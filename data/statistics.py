"""Statistics of training rows that add up across sites."""

from dataclasses import dataclass

import numpy as np

from data.schema import Field, Schema
from runs.arrays import Array, Sums

MAX_BINS = 256


def grid(spec: Field) -> Array:
    """The values that a field's histogram counts: whole numbers for a short range, else even steps."""
    low, high = spec.bounds
    whole = low.is_integer() and high.is_integer() and (spec.categories or spec.unit or high - low < MAX_BINS)
    return np.linspace(low, high, int(min(high - low + 1, MAX_BINS)) if whole else MAX_BINS)


def grid_positions(spec: Field, column: Array) -> Array:
    """The nearest point of the field's grid for each value. A missing value is one past the last."""
    (low, high), bins = spec.bounds, len(grid(spec))
    nearest = np.rint((column - low) / (high - low) * (bins - 1)).clip(0, bins - 1)
    return np.asarray(np.nan_to_num(nearest, nan=bins), dtype=int)


def field_sums(schema: Schema, values: Array) -> Sums:
    """Each field's histogram and first two moments."""
    sums: Sums = {}
    for (name, spec), column in zip(schema.fields.items(), values.T, strict=True):
        low, high = spec.bounds
        share = (column[~np.isnan(column)] - low) / (high - low)
        sums[f"{name}/histogram"] = np.bincount(grid_positions(spec, column), minlength=len(grid(spec)) + 1)[:-1]
        sums[f"{name}/moments"] = np.array([share.sum(), share @ share])
    return sums


@dataclass(frozen=True)
class FieldStatistics:
    """Of the values that are not missing. Mean and deviation are exact; quantiles lie on `grid`."""

    grid: Array
    counts: Array
    mean: float
    deviation: float

    @classmethod
    def from_sums(cls, schema: Schema, name: str, sums: Sums) -> "FieldStatistics":
        spec, counts = schema.fields[name], sums[f"{name}/histogram"]
        low, high = spec.bounds
        first, second = sums[f"{name}/moments"] / max(counts.sum(), 1)
        variance = second - first**2
        deviation = np.sqrt(variance) if variance > 1e-13 * second else 0.0  # below that it is rounding
        return cls(grid(spec), counts, float(low + first * (high - low)), float(deviation * (high - low)))

    def quantiles(self, shares: Array) -> Array:
        ranks = np.maximum(shares * self.counts.sum(), 0.5)
        return np.asarray(self.grid[np.searchsorted(np.cumsum(self.counts)[:-1], ranks)])
