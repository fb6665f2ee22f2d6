"""How a site divides its own rows into test rows and inner folds."""

from dataclasses import dataclass

import numpy as np

from data.records import Records
from runs.arrays import Array
from runs.seeds import stream

TEST = -1


def deal(records: Records, shares: Array, generator: np.random.Generator) -> Array:
    """A part for each row. Part p gets shares[label, p] of each class, and a block's rows stay together.

    Each class is laid out in random order and cut at a random offset, so a class too small to
    reach every part is still dealt without bias. A block with any positive row goes with the positives.
    """
    _, first, block = np.unique(records.block, return_index=True, return_inverse=True)
    leader = first[block]
    rows, positives = np.bincount(leader, minlength=len(records)), np.bincount(leader, records.labels, len(records))
    order = generator.permutation(len(records))
    parts = np.zeros(len(records), dtype=np.int32)
    by_class = (np.where(positives > 0, 0, rows), positives)
    for sizes, offset, own_shares in zip(by_class, generator.random(2), shares, strict=True):
        leaders = order[sizes[order] > 0]
        positions = (np.cumsum(sizes[leaders]) - offset * sizes[leaders]) / max(sizes[leaders].sum(), 1)
        parts[leaders] = np.searchsorted(np.cumsum(own_shares)[:-1], positions)
    return np.asarray(parts[leader])


def equal_shares(parts: int) -> Array:
    return np.full((2, parts), 1 / parts)


@dataclass(frozen=True)
class Split:
    """Test rows are part `test_part` of every site's rows dealt by `shares`, or all rows of `test_sites`."""

    name: str
    seed: int
    inner_folds: int
    shares: tuple[float, ...] = ()
    test_part: int = 0
    test_sites: tuple[str, ...] = ()

    def roles(self, site: str, records: Records) -> Array:
        """TEST, or the row's inner fold. The inner folds depend on the training rows alone."""
        training = np.full(len(records), site not in self.test_sites)
        if self.shares:
            # Keyed by the shares too: two nearly equal training sets could be subtracted.
            parts = deal(records, np.array([self.shares] * 2), stream(self.seed, "outer", site, *self.shares))
            training &= parts != self.test_part
        roles = np.full(len(records), TEST, dtype=np.int8)
        generator = stream(self.seed, "inner", site, self.name)
        roles[training] = deal(records[training], equal_shares(self.inner_folds), generator)
        return roles
