"""How a site divides its own rows into test rows and inner folds."""

from dataclasses import dataclass

import numpy as np

from data.records import Records
from runs.arrays import Array
from runs.seeds import stream

TEST = -1


def deal(records: Records, shares: Array, generator: np.random.Generator) -> Array:
    """A part for each row. Part p gets shares[label, p] of each class, and repeats stay together.

    Each class is laid out in random order and cut at a random offset, so a class too small to
    reach every part is still dealt without bias.
    """
    group = records.repeat_groups()
    sizes = np.bincount(group, minlength=len(records))
    order = generator.permutation(len(records))
    parts = np.zeros(len(records), dtype=np.int32)
    for label, offset in enumerate(generator.random(2)):
        leaders = order[(sizes[order] > 0) & (records.labels[order] == label)]
        ends = np.cumsum(sizes[leaders])
        positions = (ends - offset * sizes[leaders]) / max(sizes[leaders].sum(), 1)
        parts[leaders] = np.searchsorted(np.cumsum(shares[label])[:-1], positions)
    return np.asarray(parts[group])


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
            parts = deal(records, np.array([self.shares] * 2), stream(self.seed, "outer", site))
            training &= parts != self.test_part
        roles = np.full(len(records), TEST, dtype=np.int8)
        generator = stream(self.seed, "inner", site, self.name)
        roles[training] = deal(records[training], equal_shares(self.inner_folds), generator)
        return roles
