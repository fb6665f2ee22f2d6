"""A stack of LSTMs (ALROH, Eqs. 11–18) with backpropagation through time, in memory that is reused.

tanh(x) is computed as 2·σ(2x) − 1: torch's sigmoid is several times faster than its tanh, and one
call then covers all four gates. For the same reason the cell state is held doubled.
"""

import threading
from math import prod

import torch
from torch import Tensor

from learners.cnn_lstm.kernels import fastest_products

_times_sigmoid_slope = torch.ops.aten.sigmoid_backward.grad_input
_times_tanh_slope = torch.ops.aten.tanh_backward.grad_input

MAX_WORKSPACES = 128


class _Workspace:
    """Every intermediate result of one shape of pass, and its views by step: making a view costs as
    much as a small product.
    """

    outputs: Tensor
    by_inputs: Tensor

    def __init__(self, memory: Tensor, shapes: list[tuple[int, ...]], hidden: int) -> None:
        sizes = [prod(shape) for shape in shapes]
        buffers = [
            part.view(shape) for part, shape in zip(torch.split(memory[: sum(sizes)], sizes), shapes, strict=True)
        ]
        joined, gates, cells, self.squashed, by_joined, self.by_cell, self.scratch = buffers
        steps, models, _, rows = gates.shape
        by_gate = gates.view(steps, models, 4, hidden, rows)

        self.inputs, self.bias, self.outputs = (
            joined[:-1, :, hidden:-1],
            joined[:, :, -1],
            joined[1:, :, :hidden],
        )
        self.start = [joined[0, :, :hidden], cells[0]]
        self.by_inputs, self.last_by_hidden = by_joined[:-1, :, hidden:-1], by_joined[-1, :, :hidden]
        shared = (gates, *by_gate.unbind(2), cells[:-1], self.squashed)
        self.forward_steps = list(zip(*shared, joined[:-1], cells[1:], self.outputs, strict=True))
        backward = (*shared, gates.mT, joined[:-1], by_joined[:-1], by_joined[1:, :, :hidden])
        self.backward_steps = list(zip(*backward, strict=True))[::-1]


class _Workspaces(threading.local):
    """All shapes share one block of memory, which therefore stays in the processor's cache."""

    def __init__(self) -> None:
        self.memory = torch.empty(0)
        self.by_shape: dict[tuple[int, ...], _Workspace] = {}

    def get(self, x: Tensor, hidden: int) -> _Workspace:
        if (self.memory.dtype, self.memory.device) != (x.dtype, x.device):
            self.memory, self.by_shape = x.new_empty(0), {}
        key = (*x.shape, hidden)
        if key not in self.by_shape:
            steps, models, channels, rows = x.shape
            joined, state = (steps + 1, models, hidden + channels + 1, rows), (models, hidden, rows)
            gates = (steps, models, 4 * hidden, rows)
            shapes = [joined, gates, (steps + 1, *state), (steps, *state), joined, state, state]
            if (needed := sum(map(prod, shapes))) > len(self.memory):
                self.memory, self.by_shape = x.new_empty(needed), {}
            if len(self.by_shape) >= MAX_WORKSPACES:
                del self.by_shape[next(iter(self.by_shape))]
            self.by_shape[key] = _Workspace(self.memory, shapes, hidden)
        return self.by_shape[key]


_workspaces = _Workspaces()


class Lstm:
    """Gives the last hidden state, or the sum of all. Call `backward` before any other `forward`."""

    def __init__(self, weight: Tensor, gradient: Tensor, summed: bool) -> None:
        self.weight, self.gradient, self.summed = weight, gradient, summed
        self.hidden = weight.shape[1] // 4
        self.doubling = weight.new_tensor([1, 1, 2, 1]).repeat_interleave(self.hidden)[:, None]
        self.minus_one, self.zero = weight.new_tensor(-1), weight.new_tensor(0)

    def forward(self, x: Tensor) -> Tensor:
        space = self.space = _workspaces.get(x, self.hidden)
        space.inputs.copy_(x)
        space.bias.fill_(1)
        for state in space.start:
            state.zero_()
        # The gradient's memory is free until the backward pass.
        weight, minus_one = torch.mul(self.weight, self.doubling, out=self.gradient), self.minus_one
        with fastest_products(weight.numel() * x.shape[3]):
            for gates, i, f, g, o, previous, squashed, joined, cell, hidden in space.forward_steps:
                torch.bmm(weight, joined, out=gates).sigmoid_()
                torch.add(minus_one, g, alpha=2, out=g)
                torch.mul(f, previous, out=cell).addcmul_(i, g, value=2)
                torch.add(minus_one, torch.sigmoid(cell, out=squashed), alpha=2, out=squashed)
                torch.mul(o, squashed, out=hidden)
        return space.outputs.sum(0, keepdim=True) if self.summed else space.outputs[-1:]

    def backward(self, gradient: Tensor) -> Tensor:
        space, transposed, by_readout = self.space, self.weight.mT.contiguous(), gradient[0]
        by_cell, scratch, zero = space.by_cell.zero_(), space.scratch, self.zero
        space.last_by_hidden.copy_(by_readout)
        by_transposed = torch.empty_like(transposed)  # whose rows, unlike the weights', fill whole vector registers
        with fastest_products(transposed.numel() * gradient.shape[3]):
            for count, step in enumerate(space.backward_steps):
                gates, i, f, g, o, previous, squashed, gates_by_row, joined, by_joined, by_hidden = step
                if self.summed and count:
                    by_hidden.add_(by_readout)
                # Each gate's value gives way to the gradient of its pre-activation.
                by_cell.addcmul_(by_hidden, _times_tanh_slope(o, squashed, grad_input=scratch))
                _times_sigmoid_slope(squashed.mul_(by_hidden), o, grad_input=o)
                torch.mul(by_cell, i, out=scratch)
                _times_sigmoid_slope(torch.mul(by_cell, g, out=squashed), i, grad_input=i)
                _times_tanh_slope(scratch, g, grad_input=g)
                torch.addcmul(zero, by_cell.mul_(f), previous, value=0.5, out=scratch)
                torch.addcmul(scratch, scratch, f, value=-1, out=f)
                by_transposed.baddbmm_(joined, gates_by_row, beta=min(count, 1))
                torch.bmm(transposed, gates, out=by_joined)
        self.gradient.copy_(by_transposed.mT)
        return space.by_inputs
