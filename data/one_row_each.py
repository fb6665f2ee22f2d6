"""The people of a private study: one row each, and a side of the split that nobody else can change.

Every draw is a hash of the seed and that person's own id or row. Dealing by class, or keeping
equal rows together, would let one person move others.
"""

import hashlib
from collections import Counter
from dataclasses import dataclass
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from data.records import Records, concatenate
from data.score_rule import apply_rule, first_flagged, score_ranks
from runs.arrays import Array

if TYPE_CHECKING:
    from data.loading import Dataset


@dataclass(frozen=True, kw_only=True)
class People(Records):
    """One row for each person. Someone who was screened and not assessed has the label −1."""

    ever_flagged: Array  # by the rule, on any of the person's rows: that is who clinics follow up

    def __getitem__(self, rows: Array) -> "People":
        return People(self.values[rows], self.labels[rows], ever_flagged=self.ever_flagged[rows])


@dataclass(frozen=True)
class Sides:
    """The people who train and the people who test."""

    training: People
    test: People


def _draws(keys: list[bytes], seed: int) -> Array:
    """A number from 0 to 1 for each key."""
    hashes = b"".join(hashlib.blake2b(key, key=b"%d" % seed, digest_size=8).digest() for key in keys)
    return np.asarray(np.frombuffer(hashes, "<u8") / 2.0**64)


def _person_keys(parts: list["Dataset"], rows: list[bytes], sites: Array) -> list[bytes]:
    """Equal rows without an id are numbered, so that one more of them draws afresh and leaves the others be."""
    ids, has_id = (np.concatenate([getattr(part, column) for part in parts]) for column in ("ids", "has_id"))
    seen, keys = Counter[tuple[str, bytes]](), []
    for site, cell, is_id, row in zip(sites, ids, has_id, rows, strict=True):
        if not is_id:
            seen[site, row] += 1
        own = [str(cell).strip().casefold()] if is_id else [row.hex(), seen[site, row]]
        keys.append(ascii([str(site), *own]).encode())
    return keys


def one_row_each(dataset: "Dataset", sites: Array | str, seed: int, test_share: float) -> Sides:
    """Takes one of each person's rows at random, with a label if any has one.

    An id counts within its site. `sites` names that of each labelled and then each unlabelled row, or of all.
    """
    schema, parts = dataset.schema, [dataset, *([dataset.unlabelled] if dataset.unlabelled else [])]
    records = concatenate([part.records for part in parts])
    table = np.column_stack([records.values, records.labels])
    rows = list(map(np.ndarray.tobytes, np.where(np.isnan(table), np.inf, table + 0.0).astype("<f8")))
    keys = _person_keys(parts, rows, np.broadcast_to(np.array(sites, dtype=object), len(rows)))

    unlabelled = records.labels < 0
    # Without a label, a row counts only if it shows that someone was screened.
    screened = apply_rule(schema, schema.score, records.values).answered >= 0.5 if schema.score else ~unlabelled
    order = np.lexsort((_draws([key + row for key, row in zip(keys, rows, strict=True)], seed), unlabelled))
    row_of: dict[bytes, int] = {}
    for row in order[(screened | ~unlabelled)[order]].tolist():
        row_of.setdefault(keys[row], row)
    chosen, is_test = np.array(list(row_of.values()), dtype=int), _draws(list(row_of), seed) < test_share
    flagged = set(compress(keys, screened & (score_ranks(schema, records.values) >= first_flagged(schema))))
    ever_flagged = np.array([key in flagged for key in row_of], dtype=bool)
    people = People(records.values[chosen], records.labels[chosen], ever_flagged=ever_flagged)
    return Sides(people[~is_test], people[is_test])
