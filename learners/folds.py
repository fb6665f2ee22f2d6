"""Tasks that work on a model for each inner fold."""

from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np

from data.encoding import Preprocessor
from data.records import Records
from data.site import Site
from data.splitting import Split
from exchange.tasks import SplitTask
from runs.arrays import Array


@dataclass
class _Encoded:
    split: Split
    records: Records
    folds: Array
    inputs: dict[Preprocessor, Array] = field(default_factory=dict)


_encoded: WeakKeyDictionary[Site, _Encoded] = WeakKeyDictionary()


def _training_rows(site: Site, split: Split, preprocessor: Preprocessor) -> tuple[Array, Array, Array]:
    """Inputs, labels and inner folds. They are kept from round to round, for one split at a time."""
    if site not in _encoded or _encoded[site].split != split:
        _encoded[site] = _Encoded(split, *site.training(split))
    kept = _encoded[site]
    if (inputs := kept.inputs.get(preprocessor)) is None:
        inputs = kept.inputs[preprocessor] = preprocessor.transform(kept.records.values).astype(np.float32)
    return inputs, kept.records.labels, kept.folds


@dataclass(frozen=True, kw_only=True)
class FoldTask(SplitTask):
    """Comes with a row of `weights` for each of `folds`.

    A fold's model learns from the other inner folds. Fold `split.inner_folds` has no rows of its
    own, so its model learns from all training rows.
    """

    preprocessor: Preprocessor
    folds: tuple[int, ...]

    def rows(self, sites: list[Site]) -> tuple[Array, Array, list[Array]]:
        """The sites' training inputs and labels, one site after another, and each site's inner folds."""
        parts = (_training_rows(site, self.split, self.preprocessor) for site in sites)
        inputs, labels, folds = zip(*parts, strict=True)
        return np.concatenate(inputs), np.concatenate(labels), list(folds)
