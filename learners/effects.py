"""How far each of one person's answers moved a model of any family."""

import numpy as np

from data.schema import Schema
from learners.model import Fitted
from learners.registry import calibrated_log_odds
from runs.arrays import Array


def _usual_values(model: Fitted) -> dict[int, float]:
    own = {column.field: column.fill for column in model.preprocessor.columns}
    return (_usual_values(model.base) if model.base else {}) | own


def answer_effects(model: Fitted, schema: Schema, values: Array) -> dict[str, float]:
    """For each answer given, the log-odds less those with the training rows' mean or commonest answer in its place."""
    names = list(schema.fields)
    usual = {field: value for field, value in _usual_values(model).items() if not np.isnan(values[field])}
    rows = np.tile(values, (2 * len(usual) + 1, 1))
    for index, (field, value) in enumerate(usual.items()):
        # A score is in whole points, so an item's mean is a blend of the two answers around it.
        rows[2 * index : 2 * index + 2, field] = (
            [np.floor(value), np.ceil(value)] if names[field] in schema.items else value
        )
    scores = calibrated_log_odds(model, rows)
    return {
        names[field]: float(scores[-1] - (lower + value % 1 * (upper - lower)))
        for (field, value), (lower, upper) in zip(usual.items(), scores[:-1].reshape(-1, 2), strict=True)
    }
