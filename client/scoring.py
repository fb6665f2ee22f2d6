"""Scores records with a trained model of any kind."""

from functools import partial

import numpy as np

from client.network import Candidate, Network
from elm.scoring import elm_log_odds
from evaluation.model import Fitted
from runs.arrays import Array


def flat_log_odds(candidate: Candidate | None, weights: Array, inputs: Array) -> Array:
    """Of a CNN–LSTM, or without a candidate of a logistic regression."""
    if candidate is None:
        return np.asarray(inputs @ weights[:-1] + weights[-1])
    from client.stack import log_odds  # torch is slow to load, and only this kind needs it

    return log_odds(Network(candidate, inputs.shape[1]), weights, inputs)


def calibrated_log_odds(model: Fitted, values: Array) -> Array:
    if model.kind == "gso_elm":
        return elm_log_odds(model, values)
    if model.kind == "logistic":
        return model.log_odds(partial(flat_log_odds, None, model.weights["coefficients"]), values)
    network = Network(Candidate(**model.settings), len(model.preprocessor.columns))
    weights = np.concatenate([model.weights[layer].ravel() for layer in network.shapes])
    return model.log_odds(partial(flat_log_odds, network.candidate, weights), values)
