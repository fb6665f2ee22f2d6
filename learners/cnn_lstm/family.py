"""The CNN–LSTM as a family of models."""

import numpy as np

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

    def raw_log_odds(self, model: Fitted, inputs: Array) -> Array:
        from learners.cnn_lstm.stack import log_odds  # loads torch

        network = Network(Candidate(**model.settings), inputs.shape[1])
        return log_odds(network, np.concatenate([model.weights[layer].ravel() for layer in network.shapes]), inputs)

    def describe(self, model: Fitted) -> str:
        return f"a CNN–LSTM with {model.settings['filters']} filters and {model.settings['hidden']} hidden units"
