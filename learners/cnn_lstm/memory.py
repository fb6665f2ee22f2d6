"""How much memory a CNN–LSTM study or task needs, so that one that cannot fit is refused before any work.

These are estimates from the sizes of the arrays, meant to be right within a factor of two.
"""

from math import ceil

import numpy as np

from conf.settings import FederatedRun
from data.schema import Schema
from learners.cnn_lstm.network import Candidate, Network
from learners.cnn_lstm.space import decode
from runs.errors import UserError
from runs.memory import machine_bytes

FLOAT = 4
LIBRARIES = 500_000_000  # Python with torch and Flower loaded
SCORED_TOGETHER = 512  # rows
# Simulated sites answer in blocks, and each block's reply holds the weights once.
SITES_IN_BLOCK, MOST_BLOCKS = 8, 16


def _activations(network: Network) -> int:
    """The floats that one row leaves behind in a pass forward and back."""
    c = network.candidate
    convolutions = c.conv_layers * c.filters * (2 * c.kernel + 2)
    return network.steps * (convolutions + (4 * c.dense + 8 * c.hidden + 2 * c.filters) // network.pool)


def training_bytes(candidate: Candidate, inputs: int, models: int, rows: int) -> int:
    """For one round of `models` models on `rows` rows of `inputs` columns, beyond the libraries."""
    network = Network(candidate, inputs)
    # Each model has its start and its result. The one in training also has gradients and Adam's two moments.
    weights = (3 * models + 6) * network.size
    dropout_masks = 6 * rows * candidate.hidden * bool(candidate.dropout)
    return (
        FLOAT * (weights + _activations(network) * min(candidate.batch_size, rows) + 3 * rows * inputs) + dropout_masks
    )


def scoring_bytes(candidate: Candidate, inputs: int, rows: int) -> int:
    """For scoring `rows` rows of `inputs` columns with one model, beyond the libraries."""
    network = Network(candidate, inputs)
    return FLOAT * (4 * network.size + _activations(network) * min(SCORED_TOGETHER, rows) + 3 * rows * inputs)


def _largest_network(settings: FederatedRun, schema: Schema) -> Network:
    """Grows one searched setting at a time, as no two of them work against each other."""
    inputs = sum(len(spec.categories) if len(spec.categories) > 2 else 1 for spec in schema.fields.values())
    space, position = settings.model, np.zeros(len(settings.model.searched))

    def network_with(index: int, share: float) -> Network:
        return Network(decode(space, np.where(np.arange(len(position)) == index, share, position)), inputs)

    for index, name in enumerate(space.searched):
        shares = np.linspace(0, 1, len(getattr(space, name)))
        networks = [network_with(index, share) for share in shares]
        position[index] = shares[np.argmax([network.size + _activations(network) for network in networks])]
    return Network(decode(space, position), inputs)


def peak_bytes(settings: FederatedRun, schema: Schema, sites: int) -> int:
    """The most that a simulation over this many sites holds at once. With one site it is also a real site's need."""
    network = _largest_network(settings, schema)
    candidate, folds = network.candidate, settings.evaluation.inner_folds + 1
    generation = settings.search.population if settings.model.searched else 1
    blocks = min(ceil(sites / SITES_IN_BLOCK), MOST_BLOCKS)
    # A generation's weights are held by the search, by the request, by each block's reply and by their sum.
    in_flight = FLOAT * generation * folds * network.size * (3 + blocks)
    training = training_bytes(candidate, network.steps, folds * ceil(sites / blocks), candidate.batch_size)
    return LIBRARIES + in_flight + max(training, scoring_bytes(candidate, network.steps, SCORED_TOGETHER))


def refuse_beyond_memory(settings: FederatedRun, schema: Schema, sites: int) -> None:
    """Call this before any work."""
    needed, present = peak_bytes(settings, schema, sites), machine_bytes()
    if needed > present:
        raise UserError(
            f"These settings need about {needed / 1e9:,.0f} GB of memory, and there are {present / 1e9:,.0f} GB. "
            "Lower search.population, or the largest model.hidden, model.filters or model.dense."
        )
