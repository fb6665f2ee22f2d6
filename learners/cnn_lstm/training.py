"""A round of local training for many models at once, with each model's own batches, dropout and Adam."""

from dataclasses import dataclass
from math import ceil

import numpy as np
import torch
from torch import Tensor

from learners.cnn_lstm.kernels import device_named, small_models
from learners.cnn_lstm.network import Network
from learners.cnn_lstm.stack import Stack, layer_tensors
from runs.arrays import Array
from runs.memory import keep_freed_memory

# A stack's weights, Adam state and activations should stay in the processor's cache.
STACK_FLOATS = 12_000_000
# A long record outgrows the cache anyway, and each of its steps costs calls that a larger stack shares.
LONG_RECORD, MOST_GROWTH = 40, 5
GPU_STACK_FLOATS = 200_000_000


@dataclass(frozen=True)
class LocalModel:
    """One model's part in a round: which of the shared rows are its own, how often, and its random stream."""

    rows: Array
    epochs: int
    generator: np.random.Generator


@dataclass(frozen=True)
class LocalTraining:
    """What all models of a round have in common."""

    network: Network
    class_weights: tuple[float, float] = (1.0, 1.0)
    proximal_mu: float = 0.0
    device: str = "cpu"

    def batches(self, member: LocalModel) -> Array:
        """A row for each Adam step. Every epoch is shuffled anew, and −1 pads its last batch."""
        count, size = len(member.rows), self.network.candidate.batch_size
        width = min(size, count)
        padded = np.full((member.epochs, ceil(count / size) * width), -1)
        for epoch in padded:
            epoch[:count] = member.generator.permutation(member.rows)
        return padded.reshape(-1, width)

    def kept(self, member: LocalModel, steps: int, width: int) -> Array:
        """Which hidden units dropout keeps, as (step, unit, row). Drawn after the batches."""
        candidate = self.network.candidate
        count = steps * candidate.hidden * width
        # Four 16-bit draws from each word of the stream: a quarter of the cost of floats.
        draws = member.generator.bit_generator.random_raw(ceil(count / 4)).view(np.uint16)[:count]
        return np.asarray(draws.reshape(steps, candidate.hidden, width) >= int(candidate.dropout * 2**16))


class _Adam:
    """torch.optim.Adam's defaults, for the leading models of a stack."""

    def __init__(self, weights: list[Tensor], learning_rate: float) -> None:
        self.learning_rate = learning_rate
        self.moments = [[torch.zeros_like(weight) for weight in weights] for _ in range(2)]
        self.steps = weights[0].new_zeros((), dtype=torch.float32)

    def step(self, weights: list[Tensor], gradients: list[Tensor]) -> None:
        if len(weights[0]) < len(self.moments[0][0]):
            self.moments = [[moment[: len(weights[0])] for moment in moments] for moments in self.moments]
        self.steps += 1
        # The kernel behind Adam(fused=True). Building that class would import torch's compiler.
        torch._fused_adam_(
            weights, gradients, self.moments[0], self.moments[1], [], [self.steps] * len(weights),
            lr=self.learning_rate, beta1=0.9, beta2=0.999, eps=1e-8,
            weight_decay=0.0, amsgrad=False, maximize=False,
        )  # fmt: skip


def _train_stack(
    local: LocalTraining, start: Array, members: list[LocalModel], inputs: Tensor, labels: Array, offsets: Array
) -> Array:
    """Models come with the most steps first, so those that still have steps to take are the leading ones."""
    network, candidate = local.network, local.network.candidate
    own_batches = [local.batches(member) for member in members]
    steps, width = len(own_batches[0]), max(own.shape[1] for own in own_batches)
    batches = np.full((steps, len(members), width), -1)
    kept = np.zeros((steps, len(members), candidate.hidden, width) if candidate.dropout else 0, dtype=np.uint8)
    for model, (member, own) in enumerate(zip(members, own_batches, strict=True)):
        batches[: len(own), model, : own.shape[1]] = own
        if candidate.dropout:
            kept[: len(own), model, :, : own.shape[1]] = local.kept(member, *own.shape)
    real = batches >= 0
    row_weights = real * np.array(local.class_weights)[labels[batches]]
    row_weights /= np.maximum(row_weights.sum(axis=2, keepdims=True), 1e-30)
    extents = zip(real[:, :, 0].sum(axis=1).tolist(), real.sum(axis=2).max(axis=1).tolist(), strict=True)

    rows, masks = (torch.as_tensor(array, device=inputs.device) for array in (batches.clip(min=0), kept))
    targets, shares, shifts = map(inputs.new_tensor, (labels[batches], row_weights, offsets[batches]))
    weights = layer_tensors(network, start, inputs.device)
    anchors = [weight.clone() for weight in weights] if local.proximal_mu else []
    adam = _Adam(weights, candidate.learning_rate)
    stack = Stack(network, weights)
    for step, (models, width) in enumerate(extents):
        if models < len(stack.weights[0]):
            stack = Stack(network, [weight[:models] for weight in weights])
        mask = None
        if candidate.dropout:
            mask = masks[step, :models, :, :width].to(inputs.dtype).div_(1 - candidate.dropout)
        batch = (step, slice(models), slice(width))
        logits = stack.forward(inputs[rows[batch]].permute(2, 0, 1), mask)
        logits[:, 1] += shifts[batch]
        stack.backward(logits, targets[batch], shares[batch])
        for gradient, weight, anchor in zip(stack.gradients, stack.weights, anchors, strict=False):
            gradient.add_(weight - anchor[:models], alpha=local.proximal_mu)
        adam.step(stack.weights, stack.gradients)
    return torch.cat([weight.flatten(1) for weight in weights], dim=1).cpu().numpy()


def train_round(
    local: LocalTraining, start: Array, members: list[LocalModel], inputs: Array, labels: Array, offsets: Array
) -> Array:
    """Each member's weights after its epochs, from its row of `start`. `offsets` add to each row's log-odds."""
    network, candidate = local.network, local.network.candidate
    counts = np.array([len(member.rows) for member in members])
    steps = np.ceil(counts / candidate.batch_size) * [member.epochs for member in members]
    order = np.lexsort((-counts, -steps))[: np.count_nonzero(counts)]
    trained = start.copy()
    if not len(order):
        return trained
    activations = network.steps * (8 * candidate.hidden // network.pool + 4 * candidate.filters)
    floats = 4 * network.size + activations * min(candidate.batch_size, counts.max())
    room = STACK_FLOATS * min(max(network.steps / LONG_RECORD, 1), MOST_GROWTH)
    stacks = ceil(len(order) * floats / (room if local.device == "cpu" else GPU_STACK_FLOATS))
    keep_freed_memory()
    with small_models():
        shared = torch.as_tensor(inputs, device=device_named(local.device))
        for own in np.array_split(order, min(stacks, len(order))):
            trained[own] = _train_stack(local, start[own], [members[m] for m in own], shared, labels, offsets)
    return trained
