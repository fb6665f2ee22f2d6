"""One site's records, and their roles in a split."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from data.follow_up import follow_up_weights, referral_scores, unlabelled_by_score
from data.people import find_people, numbered
from data.records import Records
from data.schema import Schema
from data.splitting import TEST, Split
from runs.arrays import Array

if TYPE_CHECKING:
    from data.loading import Dataset


@dataclass(frozen=True, eq=False)
class Site:
    """A clinic's or school's labelled rows, and how many people it screened without getting a label."""

    name: str
    schema: Schema
    records: Records
    unlabelled: Array = field(default_factory=lambda: np.zeros(0))  # by score
    labels_by_person: bool = True  # False if someone has a label at one visit and none at another
    _roles: dict[Split, Array] = field(default_factory=dict, repr=False)

    @classmethod
    def from_dataset(cls, name: str, dataset: "Dataset", origins: list[Array] | None = None) -> "Site":
        """Groups the rows into people. Where they come from several sites, an id counts within its `origins`.

        Those are each labelled row's site, and then each unlabelled row's.
        """
        parts = [dataset, *([dataset.unlabelled] if dataset.unlabelled else [])]
        ids, has_id = (np.concatenate([getattr(part, column) for part in parts]) for column in ("ids", "has_id"))
        keys = [
            str(cell).strip().casefold() if real else row
            for row, (cell, real) in enumerate(zip(ids, has_id, strict=True))
        ]
        by_id = numbered(keys if origins is None else zip(np.concatenate(origins), keys, strict=True))
        own, others = np.split(by_id, [len(dataset.records)])
        person, block = find_people(dataset.records.values, own, dataset.has_id)
        by_person, unassessed = not (others <= own.max(initial=-1)).any(), parts[-1].records.values[: len(others)]
        unlabelled = unlabelled_by_score(dataset.schema, unassessed, others if by_person else None)
        return cls(name, dataset.schema, replace(dataset.records, person=person, block=block), unlabelled, by_person)

    def without(self, rows: Array) -> "Site":
        """The same site, less these labelled rows and a like share of the unlabelled."""
        kept = np.delete(np.arange(len(self.records)), rows)
        unlabelled = self.unlabelled * len(kept) / len(self.records)
        return replace(self, records=self.records[kept], unlabelled=unlabelled, _roles={})

    def referral_scores(self, records: Records) -> Array:
        """For some of its rows, the rank of the score that decided on follow-up."""
        return referral_scores(self.schema, records.values, records.person if self.labels_by_person else None)

    def _weighted(self, records: Records) -> Records:
        if not self.unlabelled.any():
            return records
        unlabelled = self.unlabelled * len(records) / max(len(self.records), 1)
        return replace(records, weights=follow_up_weights(self.schema, self.referral_scores(records), unlabelled))

    @cached_property
    def weighted(self) -> Records:
        """All labelled rows, weighted for follow-up."""
        return self._weighted(self.records)

    def roles(self, split: Split) -> Array:
        """TEST, or each row's inner fold."""
        if split not in self._roles:
            self._roles[split] = split.roles(self.name, self.records)
        return self._roles[split]

    def training(self, split: Split) -> tuple[Records, Array]:
        """The training rows and their inner folds. All fitting starts here, so not even a weight sees a test row."""
        rows = self.roles(split) != TEST
        return self._weighted(self.records[rows]), self.roles(split)[rows]

    def test(self, split: Split) -> Records:
        """The test rows."""
        return self.weighted[self.roles(split) == TEST]
