"""The CNN–LSTM by DP-SGD with fixed settings, as a correction to the regression.

Every person is in every batch, so the guarantee does not rest on a secret sample.
"""

from dataclasses import asdict, dataclass, replace

import numpy as np

from data.encoding import Preprocessor
from data.one_row_each import People
from data.schema import Schema
from data.site import Site
from exchange.private_tasks import PrivateTask
from learners.cnn_lstm.network import Candidate, Network
from learners.model import Decision, Fitted
from learners.private.budget import Budget
from learners.registry import calibrated_log_odds, scoring_bytes
from runs.arrays import Array, Sums
from runs.seeds import stream

STEPS, MOMENTUM, SECOND_MOMENTUM = 20, 0.7, 0.95
CANDIDATE = Candidate(
    learning_rate=0.08, dropout=0.0, filters=4, hidden=8, batch_size=1, kernel=3, pool=2, readout="sum",
    inputs="all", conv_layers=1, dense=0, lstm=True, class_weights=False,
)  # fmt: skip
STACKED_INPUTS = 16_000  # of all the people whose gradients are worked out together
IMAGINED_PEOPLE = 64
DAMPING = 3.0  # in deviations of the noise: a weight whose gradient is smaller hardly moves


def gradients_by_person(network: Network, weights: Array, inputs: Array, labels: Array, offsets: Array) -> Array:
    """Each person's gradient of the log loss. Each has a copy of the network, and the copies run as one stack."""
    import torch  # slow to import

    from learners.cnn_lstm.kernels import small_models
    from learners.cnn_lstm.stack import Stack, layer_tensors

    gradients, together = [], max(STACKED_INPUTS // network.steps, 1)
    with small_models():
        for start in range(0, len(inputs), together):
            own, label, offset = (torch.tensor(a[start : start + together]).double() for a in (inputs, labels, offsets))
            stack = Stack(network, layer_tensors(network, np.tile(weights, (len(own), 1)), torch.device("cpu")))
            logits = stack.forward(own.T[:, :, None])
            logits[:, 1, 0] += offset
            stack.backward(logits, label[:, None], torch.ones_like(label[:, None]))
            gradients.append(torch.cat([layer.flatten(1) for layer in stack.gradients], dim=1).numpy())
    return np.concatenate(gradients)


@dataclass(frozen=True, kw_only=True)
class NetworkGradient(PrivateTask):
    """Comes with the network's `weights`, and sums the gradients of the loss."""

    kind = "private_network"
    ledger_line = "a noisy sum of clipped gradients for a network"
    purpose = "Training the CNN–LSTM"

    preprocessor: Preprocessor
    base: Fitted
    clip: float

    def peak_bytes(self, site: Site, arrays: Sums) -> int:
        return scoring_bytes([self.base])

    def bound(self, schema: Schema, arrays: Sums) -> float:
        return self.clip

    def contributions(self, schema: Schema, people: People, arrays: Sums) -> Array:
        inputs, offsets = self.preprocessor.transform(people.values), calibrated_log_odds(self.base, people.values)
        network, weights = Network(CANDIDATE, inputs.shape[1]), arrays["weights"].astype(float)
        gradients = gradients_by_person(network, weights, inputs, people.labels, offsets)
        return np.asarray(gradients * (people.labels >= 0)[:, None])


def fit_network(budget: Budget, regression: Fitted, seed: int, share: float) -> Fitted:
    """Takes a fixed number of Adam's steps from a correction of zero, and averages the later half."""
    columns = np.arange(len(regression.preprocessor.columns))
    preprocessor = replace(regression.preprocessor, scaler=regression.preprocessor.scaler.of(columns), sums=())
    network, generator = Network(CANDIDATE, len(columns)), stream(seed, "private network")
    weights = network.initial_weights(generator).astype(float)
    network.layers(weights)["output"][:] = 0
    imagined, zeros = generator.normal(size=(IMAGINED_PEOPLE, len(columns))), np.zeros(IMAGINED_PEOPLE)
    first, second, path = np.zeros(network.size), np.zeros(network.size), []
    for step in range(1, STEPS + 1):
        # The usual length of a gradient at the largest error, from random inputs, which cost nothing.
        lengths = np.linalg.norm(gradients_by_person(network, weights, imagined, zeros, zeros + 10), axis=1)
        clip = float(np.median(lengths))
        task = NetworkGradient(share=share / STEPS, step=step, preprocessor=preprocessor, base=regression, clip=clip)
        noisy = budget.ask(task, weights=weights)
        first += (1 - MOMENTUM) * (noisy.values - first)
        second += (1 - SECOND_MOMENTUM) * (noisy.values**2 - second)
        size = np.sqrt(second / (1 - SECOND_MOMENTUM**step)) + DAMPING * noisy.deviation
        weights = weights - CANDIDATE.learning_rate * first / (1 - MOMENTUM**step) / size
        path.append(weights)
    layers = network.layers(np.mean(path[STEPS // 2 :], axis=0).astype(np.float32))
    return Fitted("cnn_lstm", asdict(CANDIDATE), preprocessor, Decision(), layers, regression)
