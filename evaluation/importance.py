"""Permutation importance: how much the test loss rises when one field is shuffled within a site."""

from collections.abc import Callable

import numpy as np

from data.records import Records
from runs.arrays import Array, Sums, log_losses

# Each field takes a pass over a site's sample, and a pass takes longer with more fields.
ROWS_PER_SITE, SCORED_PER_SITE = 1000, 20_000


def importance_sums(
    log_odds: Callable[[Array], Array],
    fields: list[int],
    records: Records,
    generator: np.random.Generator,
) -> Sums:
    """The rise in the summed loss for each of the `fields` that the model reads, and the rows behind it."""
    records = records[generator.permutation(len(records))[: min(ROWS_PER_SITE, SCORED_PER_SITE // len(fields))]]
    variants = np.repeat(records.values[None], len(fields) + 1, axis=0)
    for variant, field in zip(variants[1:], fields, strict=True):
        variant[:, field] = np.roll(variant[:, field], 1)  # the rows are in random order already
    scores = log_odds(variants.reshape(-1, variants.shape[2])).reshape(variants.shape[:2])
    losses = log_losses(scores, records.labels).sum(axis=1)
    rise = np.zeros(variants.shape[2])
    rise[fields] = losses[1:] - losses[0]
    return {"importance": rise, "importance_rows": np.array([len(records)])}
