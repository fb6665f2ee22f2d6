"""Scores records with a trained model of any kind."""

import numpy as np

from client.network import Candidate, Network
from evaluation.model import Fitted
from runs.arrays import Array

CHUNK_ROWS = 100_000


def flat_log_odds(candidate: Candidate | None, weights: Array, inputs: Array) -> Array:
    """Of a CNN–LSTM, or without a candidate of a logistic regression."""
    if candidate is None:
        return np.asarray(inputs @ weights[:-1] + weights[-1])
    from client.stack import log_odds  # torch is slow to load, and only this kind needs it

    return log_odds(Network(candidate, inputs.shape[1]), weights, inputs)


def _raw_log_odds(model: Fitted, inputs: Array) -> Array:
    if model.kind == "logistic":
        return flat_log_odds(None, model.weights["coefficients"], inputs)
    candidate = Candidate(**model.settings)
    layers = [model.weights[name].ravel() for name in Network(candidate, inputs.shape[1]).shapes]
    return flat_log_odds(candidate, np.concatenate(layers), inputs)


def calibrated_log_odds(model: Fitted, values: Array) -> Array:
    raw = np.empty(len(values))
    for start in range(0, len(values), CHUNK_ROWS):
        rows = slice(start, start + CHUNK_ROWS)
        raw[rows] = _raw_log_odds(model, model.preprocessor.transform(values[rows]))
    return model.decision.calibrate(raw)
