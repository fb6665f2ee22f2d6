"""Which rows are one person, and which must stay on one side of every split. Labels play no part."""

from collections.abc import Iterable

import numpy as np

from runs.arrays import Array
from runs.seeds import stream

# Equal inputs may be copies while they are this rare. More often than that, they are different people.
RARE_ROWS, RARE_SHARE = (10, 100), 0.02
RARE_SHARE_AMONG_COPIES = 0.1


def numbered(keys: Iterable[object]) -> Array:
    """A number for each key, counting up in the order of first appearance."""
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.int64)


def row_hashes(values: Array) -> Array:
    """A number that equal rows share. Missing values equal each other."""
    hashes = np.zeros(len(values), dtype=np.uint64)
    multipliers = stream("row hashes").integers(2**63, size=values.shape[1], dtype=np.uint64)
    for column, multiplier in zip(values.T, np.atleast_1d(multipliers), strict=True):
        hashes = (hashes ^ (np.where(np.isnan(column), np.inf, column) + 0.0).astype(float).view(np.uint64)) * (
            2 * multiplier + 1
        )
        hashes ^= hashes >> 31
    return hashes


def _looks_copied(times_seen: Array) -> bool:
    """Among different people most patterns occur once, and fewer twice or three times."""
    once, twice, thrice = np.bincount(times_seen, minlength=4)[1:4]
    return bool(twice + thrice > 1.5 * once + 10)


def find_blocks(values: Array, person: Array | None = None) -> tuple[Array, bool]:
    """A number shared by the rows that stay together, and whether the table seems to hold many copies.

    A person's rows stay together. So do people with the same rare inputs, who may be one person entered twice.
    """
    person = np.arange(len(values)) if person is None else person
    signatures = np.zeros(person.max(initial=-1) + 1, dtype=np.uint64)
    np.add.at(signatures, person, row_hashes(values))
    _, first, pattern, times_seen = np.unique(signatures, return_index=True, return_inverse=True, return_counts=True)
    copied = _looks_copied(times_seen)
    most = np.clip(RARE_SHARE * len(signatures), *RARE_ROWS)
    if copied:
        most = max(most, RARE_SHARE_AMONG_COPIES * len(signatures))
    return np.where(times_seen[pattern] <= most, first[pattern], np.arange(len(signatures)))[person], copied


def find_people(values: Array, person: Array, has_id: Array) -> tuple[Array, Array]:
    """Each row's person and block, given its person by id. Without ids, copies count as one person."""
    block, copied = find_blocks(values, person)
    return np.where(copied & ~has_id, block, person), block
