"""A trained model of any kind, with its preprocessing and decision."""

from dataclasses import dataclass
from typing import Any, Literal

from data.encoding import Preprocessor
from runs.arrays import Array, JsonArray


@dataclass(frozen=True)
class Decision:
    """Calibrates a model's raw log-odds, and flags a row whose calibrated log-odds reach `threshold`."""

    slope: float = 1.0
    intercept: float = 0.0
    threshold: float = 0.0

    def calibrate(self, raw: Array) -> Array:
        return self.slope * raw + self.intercept


@dataclass(frozen=True)
class Fitted:
    kind: Literal["cnn_lstm", "logistic", "gso_elm"]
    settings: dict[str, Any]
    preprocessor: Preprocessor
    decision: Decision
    weights: dict[str, JsonArray]
