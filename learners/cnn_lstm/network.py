"""The shape of a CNN–LSTM and its first weights. Free of torch, so the coordinator need not load it."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil

import numpy as np

from conf.bounds import Inputs, Readout
from runs.arrays import Array


@dataclass(frozen=True)
class Candidate:
    """One value for each of the `model` settings."""

    learning_rate: float
    dropout: float
    filters: int
    hidden: int
    batch_size: int
    kernel: int
    pool: int
    readout: Readout
    inputs: Inputs
    conv_layers: int
    dense: int
    lstm: bool
    class_weights: bool


@dataclass(frozen=True)
class Network:
    """A record is a sequence of `steps` inputs with one channel."""

    candidate: Candidate
    steps: int

    @property
    def pool(self) -> int:
        return self.candidate.pool if self.candidate.conv_layers else 1

    @cached_property
    def shapes(self) -> dict[str, tuple[int, int]]:
        """Each layer is one matrix of outputs by inputs, with the bias as its last column.

        A convolution's columns run over kernel positions, then channels. The LSTM's rows are the
        input, forget, cell and output gates, and its columns the hidden state, then the input.
        """
        c = self.candidate
        shapes, channels = {}, 1
        for index in range(c.conv_layers):
            shapes[f"conv{index}"], channels = (c.filters, c.kernel * channels + 1), c.filters
        if c.dense:
            shapes["dense"], channels = (c.dense, channels + 1), c.dense
        if c.lstm:
            shapes["lstm"] = (4 * c.hidden, c.hidden + channels + 1)
        else:
            shapes["connected"] = (c.hidden, ceil(self.steps / self.pool) * channels + 1)
        return shapes | {"output": (2, c.hidden + 1)}

    @property
    def size(self) -> int:
        return sum(rows * columns for rows, columns in self.shapes.values())

    def layers(self, weights: Array) -> dict[str, Array]:
        """Views of each layer in weights that are flat along their last axis."""
        ends = np.cumsum([rows * columns for rows, columns in self.shapes.values()])
        parts = np.split(weights, ends[:-1], axis=-1)
        return {
            name: part.reshape(*weights.shape[:-1], *shape)
            for (name, shape), part in zip(self.shapes.items(), parts, strict=True)
        }

    def initial_weights(self, generator: np.random.Generator) -> Array:
        weights = generator.uniform(-1, 1, self.size).astype(np.float32)
        hidden = self.candidate.hidden
        for name, layer in self.layers(weights).items():
            layer /= np.sqrt(hidden if name == "lstm" else layer.shape[1] - 1)
            if name == "lstm":
                layer[hidden : 2 * hidden, -1] += 1  # start by remembering: early answers count as much as late
        return weights
