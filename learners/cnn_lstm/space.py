"""Reads a point of the unit box as a candidate."""

from dataclasses import fields
from typing import Any

from conf.settings import SearchSpace
from learners.cnn_lstm.network import Candidate
from runs.arrays import Array


def decode(model: SearchSpace, position: Array) -> Candidate:
    """`position` has a coordinate for each of `model.searched`. Choices get equal shares of theirs."""
    values: dict[str, Any] = {field.name: getattr(model, field.name)[0] for field in fields(model)}
    for name, share in zip(model.searched, position.tolist(), strict=True):
        options = getattr(model, name)
        # Three figures are finer than training can tell apart, and short enough to type back in.
        if name == "learning_rate":
            values[name] = float(f"{options[0] ** (1 - share) * options[1] ** share:.3g}")
        elif name == "dropout":
            values[name] = min(round(options[0] + share * (options[1] - options[0]), 3), max(options))
        else:
            values[name] = options[min(int(share * len(options)), len(options) - 1)]
    return Candidate(**values)
