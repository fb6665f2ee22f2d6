"""Many CNN–LSTMs of one shape that run as one. A single model is a stack of one."""

import numpy as np
import torch
from torch import Tensor

from learners.cnn_lstm.kernels import device_named, small_models
from learners.cnn_lstm.layers import Convolution, Dropout, Flatten, Layer, MaxPool
from learners.cnn_lstm.lstm import Lstm
from learners.cnn_lstm.network import Network
from runs.arrays import Array

SCORING_ROWS = 512


class Stack:
    def __init__(self, network: Network, weights: list[Tensor]) -> None:
        """`weights` has a tensor for each layer, with the models along its first axis."""
        self.weights = weights
        self.gradients = [torch.empty_like(weight) for weight in weights]
        c = network.candidate
        own = dict(zip(network.shapes, zip(weights, self.gradients, strict=True), strict=True))
        self.dropout = Dropout()
        self.layers: list[Layer] = [
            Convolution(*own[f"conv{index}"], c.kernel, relu=True, first=index == 0) for index in range(c.conv_layers)
        ]
        if network.pool > 1:
            self.layers.append(MaxPool(network.pool))
        if c.dense:
            self.layers.append(Convolution(*own["dense"], 1, relu=True))
        if c.lstm:
            self.layers.append(Lstm(*own["lstm"], summed=c.readout == "sum"))
        else:
            self.layers += [Flatten(), Convolution(*own["connected"], 1, relu=True)]
        self.output = Convolution(*own["output"], 1, relu=False)
        self.layers += [self.dropout, self.output]

    def forward(self, inputs: Tensor, dropout_mask: Tensor | None = None) -> Tensor:
        """Inputs (step, model, row) to the two classes' logits (model, class, row)."""
        self.dropout.mask = dropout_mask
        x = inputs[:, :, None]
        for layer in self.layers:
            x = layer.forward(x)
        return x[0]

    def backward(self, logits: Tensor, labels: Tensor, row_weights: Tensor) -> None:
        """Sets `gradients` to those of each model's softmax cross-entropy, summed with `row_weights`."""
        error = torch.sub(logits[:, 1], logits[:, 0]).sigmoid_().sub_(labels).mul_(row_weights)
        gradient = torch.stack([-error, error], dim=1)[None]
        for layer in reversed(self.layers):
            gradient = layer.backward(gradient)


def layer_tensors(network: Network, weights: Array, device: torch.device) -> list[Tensor]:
    return [torch.tensor(layer, device=device).contiguous() for layer in network.layers(weights).values()]


def log_odds(network: Network, weights: Array, inputs: Array, device: str = "cpu") -> Array:
    """One model's log-odds of the positive class."""
    scores = np.empty(len(inputs))
    with small_models():
        place = device_named(device)
        stack = Stack(network, layer_tensors(network, weights[None].astype(np.float32), place))
        for start in range(0, len(inputs), SCORING_ROWS):
            rows = slice(start, start + SCORING_ROWS)
            batch = torch.tensor(inputs[rows].T[:, None], dtype=torch.float32, device=place)
            logits = stack.forward(batch)[0]
            scores[rows] = (logits[1] - logits[0]).cpu().numpy()
    return scores
