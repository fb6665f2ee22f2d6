"""Cross-validation of a readout. One hidden matrix serves every fold."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from conf.bounds import Balance, ElmReadout
from data.people import find_blocks
from data.records import Records
from data.splitting import deal, equal_shares
from elm.readout import logistic, penalised, solver
from runs.arrays import Array

SMOTE_NEIGHBOURS = 5
# Of the objective. A fold's scores are only ranked or counted, so they need not be as exact as a final model's.
START_TOLERANCE, FOLD_TOLERANCE = 1e-2, 1e-6


def row_weights(labels: Array, balance: Balance) -> Array:
    if balance != "weights":
        return np.ones(len(labels))
    return np.asarray(len(labels) / 2 / np.bincount(labels)[labels])


def synthetic_rows(inputs: Array, labels: Array, balance: Balance, seed: int) -> tuple[Array, Array]:
    """The rows that SMOTE adds to even out the classes."""
    fewest = int(np.bincount(labels, minlength=2).min())
    if balance != "smote" or fewest < 2:
        return inputs[:0], labels[:0]
    from imblearn.over_sampling import SMOTE  # slow to import

    smote = SMOTE(k_neighbors=min(SMOTE_NEIGHBOURS, fewest - 1), random_state=seed)
    more_inputs, more_labels = smote.fit_resample(inputs, labels)
    return more_inputs[len(labels) :], more_labels[len(labels) :]


@dataclass(frozen=True)
class Folds:
    """Rows in blocks: first each fold's own, then the synthetic rows that each fold trains on."""

    inputs: Array
    labels: Array
    weights: Array
    blocks: list[slice]
    trains_on: Array  # by fold and block
    fold_of_row: Array  # for the real rows
    given_row: Array  # each real row's position among those given

    @classmethod
    def deal(
        cls, inputs: Array, labels: Array, count: int, balance: Balance, seed: int, together: Array | None = None
    ) -> "Folds":
        """Stratified. Rows that share a number in `together` share a fold; by default rare copies do.

        SMOTE sees only the rows that a fold trains on.
        """
        together = find_blocks(inputs)[0] if together is None else together
        folds = deal(Records(inputs, labels, block=together), equal_shares(count), np.random.default_rng(seed))
        order = np.argsort(folds, kind="stable")
        inputs, labels, folds = inputs[order], labels[order], folds[order]
        added = [synthetic_rows(inputs[folds != k], labels[folds != k], balance, seed) for k in range(count)]
        ends = np.cumsum([0, *np.bincount(folds, minlength=count), *(len(y) for _, y in added)])
        all_labels = np.concatenate([labels, *(y for _, y in added)])
        return cls(
            np.concatenate([inputs, *(x for x, _ in added)]),
            all_labels,
            row_weights(all_labels, balance),
            [slice(*pair) for pair in pairwise(ends.tolist())],
            np.hstack([1 - np.eye(count), np.eye(count)]),
            folds,
            order,
        )

    @property
    def real_labels(self) -> Array:
        return self.labels[: len(self.fold_of_row)]

    def _ridge(self, design: Array, penalty: float) -> list[Array]:
        """Each block's Gram matrix is formed once; a fold's is the sum of those it trains on."""
        root = np.sqrt(self.weights)
        scaled = design if (root == 1).all() else design * root[:, None]
        targets = (2.0 * self.labels - 1) * root
        used = [index for index, block in enumerate(self.blocks) if block.stop > block.start]
        blocks, trains_on = [self.blocks[index] for index in used], self.trains_on[:, used]
        grams = np.empty((len(blocks), design.shape[1], design.shape[1]))
        for gram, block in zip(grams, blocks, strict=True):
            np.matmul(scaled[block].T, scaled[block], out=gram)
        moments = trains_on @ np.array([targets[block] @ scaled[block] for block in blocks])
        by_fold = (trains_on @ grams.reshape(len(blocks), -1)).reshape(-1, *grams.shape[1:])
        return [solver(gram)(moment) for gram, moment in zip(penalised(by_fold, penalty), moments, strict=True)]

    def _logistic(self, design: Array, penalty: float) -> list[Array]:
        """The problem is convex, so starting from the fit on all rows changes a fold's speed, not its result."""
        sizes = [block.stop - block.start for block in self.blocks]
        by_fold = np.repeat(self.trains_on, sizes, axis=1) * self.weights
        start = logistic(design, self.labels, by_fold.mean(axis=0), penalty, tolerance=START_TOLERANCE)
        return [logistic(design, self.labels, weights, penalty, start, FOLD_TOLERANCE)[0] for weights in by_fold]

    def scores(self, design: Array, readout: ElmReadout, penalty: float) -> Array:
        """Each real row's score from the fold that left it out. `design` is the hidden layer of `inputs`."""
        fits = self._ridge(design, penalty) if readout == "ridge" else self._logistic(design, penalty)
        return np.concatenate([design[block] @ fit for block, fit in zip(self.blocks, fits, strict=False)])
