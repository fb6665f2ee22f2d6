"""A trained model of any kind, with its preprocessing and decision."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from data.encoding import Preprocessor
from runs.arrays import Array, JsonArray, distinct_rows, sigmoid

CHUNK_ROWS = 100_000


@dataclass(frozen=True)
class Decision:
    """Calibrates a model's raw log-odds, and flags a row whose calibrated log-odds reach `threshold`."""

    slope: float = 1.0
    intercept: float = 0.0
    threshold: float = 0.0

    @property
    def risk(self) -> float:
        """The threshold as a probability."""
        return float(sigmoid(np.array(self.threshold)))

    def calibrate(self, raw: Array) -> Array:
        return self.slope * raw + self.intercept


@dataclass(frozen=True)
class Fitted:
    """A trained model: all that is needed to score a record."""

    kind: str  # its family's name
    settings: dict[str, Any]
    preprocessor: Preprocessor
    decision: Decision
    weights: dict[str, JsonArray]
    base: "Fitted | None" = None  # a model whose log-odds this one corrects

    @property
    def fields(self) -> list[int]:
        """The positions, in the schema, of the fields that it reads."""
        return sorted({*self.preprocessor.fields, *(self.base.fields if self.base else ())})

    def raw_log_odds(self, raw: Callable[[Array], Array], values: Array) -> Array:
        """Without the base or calibration, given the function from its family's inputs to their scores."""
        scores = np.empty(len(values))
        for start in range(0, len(values), CHUNK_ROWS):
            inputs = self.preprocessor.transform(values[start : start + CHUNK_ROWS])
            # Equal rows are scored once, so that rounding cannot break their tie.
            first, kind = distinct_rows(inputs)
            scores[start : start + CHUNK_ROWS] = raw(inputs[first])[kind]
        return scores
