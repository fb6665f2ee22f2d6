"""The CNN–LSTM as a family of models."""

from dataclasses import replace
from typing import Any

import numpy as np

from conf.settings import FederatedRun, Search, SearchSpace
from data.schema import Schema
from data.site import Site
from learners.cnn_lstm import memory
from learners.cnn_lstm.network import Candidate, Network
from learners.cnn_lstm.tasks import Train, Validate
from learners.contract import FederatedFamily, Trained, Training
from learners.model import Fitted
from runs.arrays import Array


class CnnLstm(FederatedFamily):
    """A convolution and an LSTM over a record's inputs, trained by FedAvg with settings from a search."""

    title = "CNN–LSTM"
    tasks = (Train, Validate)

    def fit(self, training: Training) -> Trained:
        from learners.cnn_lstm.fitting import fit_network  # loads mealpy, which scoring does without

        return fit_network(training)

    def peak_bytes(self, settings: FederatedRun, schema: Schema, site: Site) -> int:
        return memory.peak_bytes(settings, schema, sites=1) - memory.LIBRARIES

    def scoring_bytes(self, model: Fitted) -> int:
        inputs = len(model.preprocessor.columns)
        return memory.scoring_bytes(Candidate(**model.settings), inputs, memory.SCORED_TOGETHER)

    def settings_near(self, model: Fitted, settings: FederatedRun) -> FederatedRun:
        """The same shape of network, with a small search of its own for the learning rate."""
        space: dict[str, Any] = {name: (value,) for name, value in model.settings.items()}
        space["learning_rate"] = tuple(model.settings["learning_rate"] * factor for factor in (1 / 3, 3))
        return replace(settings, model=SearchSpace(**space), search=Search("random", 4, 1, stop_early=True))

    def raw_log_odds(self, model: Fitted, inputs: Array) -> Array:
        from learners.cnn_lstm.stack import log_odds  # loads torch

        network = Network(Candidate(**model.settings), inputs.shape[1])
        # A layer has a leading axis where several networks are averaged.
        layers = [model.weights[name].reshape(-1, rows * columns) for name, (rows, columns) in network.shapes.items()]
        return np.asarray(np.mean([log_odds(network, weights, inputs) for weights in np.hstack(layers)], axis=0))

    def method(self, model: Fitted) -> str:
        if model.base is None:
            return "The CNN–LSTM read a record's inputs as a sequence, and was trained on all training rows."
        return (
            "The CNN–LSTM read a record's inputs as a sequence and learned a correction to the regression's log-odds. "
            "The inner folds' networks were averaged, at the round and strength whose gain was surest."
        )

    def describe(self, model: Fitted) -> str:
        shape = f"a CNN–LSTM with {model.settings['filters']} filters and {model.settings['hidden']} hidden units"
        averaged = ", averaged over the inner folds," * (model.weights["output"].ndim == 3)
        return shape + (f"{averaged} that corrects the regression" if model.base else "")
