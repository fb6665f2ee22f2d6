"""Which of a site's rows a study uses, so that subtracting two studies gives nobody away.

A first study uses every row. After that, new rows wait until they belong to five people, and for
each new combination of rows and sites a secret, random few are left out. The same combination
always leaves out the same people, so that repeating a study cannot average them away.
"""

import hashlib
from collections import Counter
from dataclasses import dataclass, field, replace
from math import ceil
from pathlib import Path

import numpy as np

from data.loading import Dataset
from data.site import Site
from exchange.documents import read_document, write_document
from exchange.keys import Key
from runs.arrays import Array

FEWEST_PEOPLE = 5  # that a difference between two studies may hold
SHARE_LEFT_OUT = 0.02


@dataclass(frozen=True)
class History:
    """What a site has served, as checksums under its own key."""

    first: str  # the one combination that gets every row
    rows: list[int] = field(default_factory=list)  # those that its latest study could use


@dataclass(frozen=True)
class Selection:
    """The rows for one study."""

    whole: Site
    eligible: Site  # less the new rows that wait
    used: Site  # less those left out at random, too
    checksums: Array  # of the rows used
    fingerprint: str  # tells the coordinator whether a resumed run has the same rows, and nothing else
    history: History  # to be saved before any sum is sent


def describe_selection(rows: Selection) -> str:
    """For the site's manager."""
    whole, eligible, used = (len(site.records) for site in (rows.whole, rows.eligible, rows.used))
    text = f"The study uses {used:,} of this site's {whole:,} labelled rows."
    if used < eligible:
        text += f" It leaves out {eligible - used} at random, so that subtracting two studies gives nobody away."
    if eligible < whole:
        text += f" New or changed rows ({whole - eligible}) wait until they belong to {FEWEST_PEOPLE} people."
    return text


def people_at(site: Site) -> int:
    """The number of people with a label."""
    return len(np.unique(site.records.person))


def _subset(dataset: Dataset, keep: Array) -> Dataset:
    """`keep` covers the labelled rows, then the unlabelled."""
    labelled, unlabelled = np.split(keep, [len(dataset.records)])
    return replace(dataset[labelled], unlabelled=dataset.unlabelled and dataset.unlabelled[unlabelled])


def _a_few(people: Array, generator: np.random.Generator) -> Array:
    """How many is random too, or the sizes of two studies would still give a site's size away."""
    people = people[np.sort(np.unique(people, return_index=True)[1])]  # rows that wait must not change the order
    fewest = max(FEWEST_PEOPLE, ceil(SHARE_LEFT_OUT * len(people)))
    return generator.permutation(people)[: generator.integers(fewest, 2 * fewest + 1)]


class Selector:
    """Chooses each study's rows, and keeps the site's history."""

    def __init__(self, name: str, key: Key, folder: Path) -> None:
        self.name, self.path = name, folder / "history.json"
        self._secret = hashlib.sha256(f"fedscreen rows {key.private_numbers().private_value}".encode()).digest()

    def _checksum(self, *parts: bytes, size: int = 16) -> bytes:
        return hashlib.blake2b(b"\0".join(parts), key=self._secret, digest_size=size).digest()

    def _row_checksums(self, dataset: Dataset) -> Array:
        """Equal rows are numbered, so one more child with common answers still counts as new."""
        parts = [dataset, *([dataset.unlabelled] if dataset.unlabelled else [])]
        table = np.concatenate([np.column_stack([part.records.values, part.records.labels]) for part in parts])
        seen, checksums = Counter[bytes](), bytearray()
        for row in map(np.ndarray.tobytes, np.where(np.isnan(table), np.inf, table + 0.0).astype("<f8")):
            seen[row] += 1
            checksums += self._checksum(row, b"%d" % seen[row], size=8)
        return np.frombuffer(checksums, "<i8")

    def save(self, history: History) -> None:
        """Records that a study was served."""
        write_document(self.path, history)

    def select(self, dataset: Dataset, sites: list[str], study: str) -> Selection:
        """The rows for a study with this id, over the sites with these check codes."""
        history = read_document(self.path, History) if self.path.exists() else None
        rows = self._row_checksums(dataset)
        labelled = np.arange(len(rows)) < len(dataset.records)
        people = -1 - np.arange(len(rows))
        people[labelled] = (whole := Site.from_dataset(self.name, dataset)).records.person
        eligible = np.isin(rows, history.rows) if history else np.ones(len(rows), dtype=bool)
        # Rows without a label reach a study too, as counts by score.
        for kind in (labelled, ~labelled):
            eligible |= kind & (len(np.unique(people[kind & ~eligible])) >= FEWEST_PEOPLE)

        def part(keep: Array) -> tuple[Site, bytes]:
            """With all that decides its sums: the rows, their order and who is who."""
            site = whole if keep.all() else Site.from_dataset(self.name, _subset(dataset, keep))
            facts = [rows[keep], site.records.person, site.records.block, site.unlabelled]
            return site, b"".join(own.astype("<i8").tobytes() for own in facts)

        offered, facts = part(eligible)
        combination = self._checksum(facts, *map(str.encode, sorted(sites)))
        first, site, used = history.first if history else combination.hex(), offered, eligible.copy()
        if combination.hex() != first:
            generator = np.random.default_rng(int.from_bytes(self._checksum(b"leave out", combination)))
            for kind in (labelled, ~labelled):
                used &= ~np.isin(people, _a_few(people[kind & eligible], generator))
            site, facts = part(used)
        fingerprint = self._checksum(study.encode(), facts).hex()
        return Selection(whole, offered, site, rows[used], fingerprint, History(first, rows[eligible].tolist()))

    def is_still_in(self, dataset: Dataset, selection: Selection) -> bool:
        """Whether the file still has every row that a study uses."""
        return bool(np.isin(selection.checksums, self._row_checksums(dataset)).all())
