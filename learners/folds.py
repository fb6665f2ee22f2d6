"""Tasks that work on a model for each inner fold."""

from dataclasses import dataclass, field
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from data.encoding import Preprocessor
from data.records import Records
from data.site import Site
from data.splitting import Split
from exchange.tasks import SplitTask
from runs.arrays import Array
from runs.seeds import stream


@dataclass
class _Kept:
    split: Split
    records: Records
    folds: Array
    encoded: dict[Preprocessor, "TrainingRows"] = field(default_factory=dict)


@dataclass(frozen=True)
class TrainingRows:
    """One site's training rows, preprocessed. They are kept from round to round, for one split at a time."""

    inputs: Array
    labels: Array
    folds: Array
    person: Array
    split: Split
    site: str

    @cached_property
    def shares(self) -> Array:
        """Each row's share of its person."""
        return np.asarray(1 / np.bincount(self.person)[self.person])

    @cached_property
    def shuffled(self) -> Array:
        """The rows in a fixed random order, whose first part is a fair sample."""
        return stream(self.split, self.site, "sample").permutation(len(self.labels))

    @cached_property
    def outside(self) -> list[Array]:
        """For each inner fold, the rows of the others; then all rows."""
        return [np.flatnonzero(self.folds != fold) for fold in range(self.split.inner_folds + 1)]


_kept: WeakKeyDictionary[Site, _Kept] = WeakKeyDictionary()


def training_rows(site: Site, split: Split, preprocessor: Preprocessor) -> TrainingRows:
    """The site's training rows as this preprocessor's inputs."""
    if site not in _kept or _kept[site].split != split:
        _kept[site] = _Kept(split, *site.training(split))
    kept = _kept[site]
    if (rows := kept.encoded.get(preprocessor)) is None:
        inputs = preprocessor.transform(kept.records.values).astype(np.float32)
        rows = TrainingRows(inputs, kept.records.labels, kept.folds, kept.records.person, split, site.name)
        kept.encoded[preprocessor] = rows
    return rows


@dataclass(frozen=True, kw_only=True)
class FoldTask(SplitTask):
    """Comes with a row of `weights` for each of `folds`.

    A fold's model learns from the other inner folds. Fold `split.inner_folds` has no rows of its
    own, so its model learns from all training rows.
    """

    preprocessor: Preprocessor
    folds: tuple[int, ...]

    def rows(self, site: Site) -> TrainingRows:
        """The site's training rows as this task's inputs."""
        return training_rows(site, self.split, self.preprocessor)
