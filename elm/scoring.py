"""Scores records with a trained GSO-ELM."""

from functools import partial

from elm.hidden import ensemble_scores
from evaluation.model import Fitted
from runs.arrays import Array


def elm_log_odds(model: Fitted, values: Array) -> Array:
    raw = partial(
        ensemble_scores,
        layers=model.weights["input"],
        readouts=model.weights["output"],
        activation=model.settings["activation"],
        scale=model.settings["weight_scale"],
    )
    return model.log_odds(raw, values)
