"""The ELM's random hidden layer (GSO-ELM paper, Eqs. 7–10)."""

import numpy as np

from conf.bounds import Activation
from runs.arrays import Array


def random_weights(inputs: int, units: int, generator: np.random.Generator) -> Array:
    """A column for each unit, with its bias in the last row, uniform in [−1, 1]."""
    return generator.uniform(-1, 1, (units, inputs + 1)).T


def hidden_layer(inputs: Array, weights: Array, activation: Activation, scale: float) -> Array:
    """Each row's units, then a 1 for the readout's intercept.

    Weights shrink with the root of the number of inputs, so a unit saturates no more with many
    than with few. An RBF unit's weights are its centre, and its bias varies its width.
    """
    reach = scale / np.sqrt(inputs.shape[1])
    padded = np.column_stack([weights, np.zeros(len(weights))])
    if activation == "rbf":
        centres = padded[:-1]
        units = inputs @ (2 * centres)
        units -= (centres**2).sum(axis=0)
        units -= (inputs**2).sum(axis=1, keepdims=True)
        units *= reach**2 * 2.0 ** padded[-1] / 2
        np.exp(units, out=units)
    else:
        # σ(z) = (1 + tanh(z / 2)) / 2, and NumPy's tanh is the faster.
        padded *= reach / 2 if activation == "sigmoid" else reach
        units = np.column_stack([inputs, np.ones(len(inputs))]) @ padded
        np.tanh(units, out=units)
        if activation == "sigmoid":
            units += 1
            units *= 0.5
    units[:, -1] = 1
    return np.asarray(units)


def ensemble_scores(inputs: Array, layers: Array, readouts: Array, activation: Activation, scale: float) -> Array:
    scores = [hidden_layer(inputs, layer, activation, scale) @ out for layer, out in zip(layers, readouts, strict=True)]
    return np.asarray(np.mean(scores, axis=0))
