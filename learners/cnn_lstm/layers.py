"""Layers that run many models at once, each with its own backward pass.

Activations have the axes (step, model, channel, row) and weights (model, outputs, inputs + bias).
At this size autograd's bookkeeping costs more than the arithmetic, so the gradients are written out.
"""

from typing import Protocol

import torch
from torch import Tensor


class Layer(Protocol):
    def forward(self, x: Tensor) -> Tensor: ...

    def backward(self, gradient: Tensor) -> Tensor:
        """Takes the gradient of the last output, sets that of the weights, and gives that of the input."""


class Convolution:
    """Along the steps, zero-padded to keep their number. With a kernel of 1 it is a dense layer."""

    def __init__(self, weight: Tensor, gradient: Tensor, kernel: int, relu: bool, first: bool = False) -> None:
        self.weight, self.gradient = weight, gradient
        self.kernel, self.relu, self.first = kernel, relu, first

    def _windows(self, x: Tensor, patches: Tensor) -> list[tuple[Tensor, Tensor]]:
        """For each kernel position, the part of the input and the part of the patches that it fills."""
        steps, _, channels, _ = x.shape
        windows = []
        for position in range(self.kernel):
            shift = position - (self.kernel - 1) // 2
            if (length := steps - abs(shift)) > 0:
                place = patches.narrow(0, max(-shift, 0), length).narrow(2, position * channels, channels)
                windows.append((x.narrow(0, max(shift, 0), length), place))
        return windows

    def forward(self, x: Tensor) -> Tensor:
        steps, models, _, rows = self.input_shape = x.shape
        self.patches = x.new_zeros(steps, models, self.weight.shape[2], rows)
        self.patches.select(2, -1).fill_(1)
        for source, place in self._windows(x, self.patches):
            place.copy_(source)
        self.output = torch.matmul(self.weight, self.patches)
        return self.output.relu_() if self.relu else self.output

    def backward(self, gradient: Tensor) -> Tensor:
        if self.relu:
            gradient = self.output.sign_().mul_(gradient)  # the next layer has its own copy
        torch.sum(torch.matmul(gradient, self.patches.mT), 0, out=self.gradient)
        if self.first:
            return gradient  # nobody needs the gradient of the records
        by_patch = torch.matmul(self.weight.mT, gradient)
        if self.kernel == 1:
            return by_patch[:, :, :-1]
        by_input = gradient.new_zeros(self.input_shape)
        for source, place in self._windows(by_input, by_patch):
            source.add_(place)
        return by_input


class MaxPool:
    """A last, shorter window is kept, so that no input is dropped. A tie goes to the earlier step."""

    def __init__(self, size: int) -> None:
        self.size = size

    def forward(self, x: Tensor) -> Tensor:
        self.input_shape = x.shape
        highest = x[:: self.size].clone()
        self.gains = []
        for offset in range(1, min(self.size, len(x))):
            challenger = x[offset :: self.size]
            holder = highest[: len(challenger)]
            self.gains.append(challenger - holder)
            torch.maximum(holder, challenger, out=holder)
        return highest

    def backward(self, gradient: Tensor) -> Tensor:
        by_input = gradient.new_empty(self.input_shape)
        unclaimed = by_input[:: self.size].copy_(gradient)
        for offset, gain in reversed(list(enumerate(self.gains, start=1))):
            share, claimed = unclaimed[: len(gain)], by_input[offset :: self.size]
            torch.ops.aten.threshold_backward.grad_input(share, gain, 0, grad_input=claimed)
            share.sub_(claimed)
        return by_input


class Flatten:
    """All steps become the channels of a single step."""

    def forward(self, x: Tensor) -> Tensor:
        self.steps = len(x)
        return x.transpose(0, 1).flatten(1, 2)[None]

    def backward(self, gradient: Tensor) -> Tensor:
        return torch.unflatten(gradient[0], 1, (self.steps, -1)).transpose(0, 1)


class Dropout:
    """The caller draws the mask, already scaled, so that each model keeps its own random stream."""

    mask: Tensor | None = None

    def forward(self, x: Tensor) -> Tensor:
        return x if self.mask is None else x * self.mask

    def backward(self, gradient: Tensor) -> Tensor:
        return self.forward(gradient)
