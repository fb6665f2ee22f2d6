"""What the Glowworm search maximises: J = cross-validated score − α·(share of features kept)."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from conf.bounds import Activation, Balance, ElmReadout, ScalerName, Scoring
from data.scaling import Scaler
from elm.folds import Folds
from elm.hidden import hidden_layer, random_weights
from evaluation.concordance import auc_of
from evaluation.counts import crosstab
from optimizers.lattice import FINE_LEVELS, Lattice
from runs.arrays import Array


@dataclass(frozen=True)
class Choice:
    kept: Array  # by group
    n_hidden: int
    alpha: float
    scaler: ScalerName
    input_weights: Array  # for the columns of the kept groups, then the bias


@dataclass(frozen=True)
class Space:
    """A position has a coordinate for each group, then for each tuned setting, then for each input weight."""

    group_of_column: Array
    n_hidden: Sequence[int]
    alpha: Sequence[float]
    scaler: Sequence[ScalerName]
    tune_weights: bool

    @property
    def groups(self) -> int:
        return int(self.group_of_column.max()) + 1

    @property
    def weight_count(self) -> int:
        return (len(self.group_of_column) + 1) * max(self.n_hidden) * self.tune_weights

    @property
    def lattice(self) -> Lattice:
        tuned = [len(options) for options in (self.n_hidden, self.alpha, self.scaler) if len(options) > 1]
        return Lattice([2] * self.groups + tuned, fine=self.weight_count)

    def decode(self, cell: Array, weights: Array) -> Choice:
        kept, rest = cell[: self.groups] == 1, iter(cell[self.groups :])
        n_hidden, alpha, scaler = (next(rest) if len(o) > 1 else 0 for o in (self.n_hidden, self.alpha, self.scaler))
        if self.tune_weights:
            weights = (2 * (cell[-self.weight_count :] + 0.5) / FINE_LEVELS - 1).reshape(weights.shape)
        used = weights[np.append(kept[self.group_of_column], True), : self.n_hidden[n_hidden]]
        return Choice(kept, self.n_hidden[n_hidden], self.alpha[alpha], self.scaler[scaler], used)


@dataclass(frozen=True)
class Scorer:
    activation: Activation
    weight_scale: float
    readout: ElmReadout
    balance: Balance
    scoring: Scoring
    cv: int
    size_penalty: float


class MaskObjective:
    """All candidates share their folds and draw on one random hidden layer, so that they differ by merit."""

    def __init__(
        self,
        inputs: Array,
        labels: Array,
        space: Space,
        scorer: Scorer,
        seed: int,
        mapper: Callable[..., Iterable[Any]] = map,
        together: Array | None = None,
    ) -> None:
        self.space, self.scorer, self.lattice = space, scorer, space.lattice
        self.weights = random_weights(inputs.shape[1], max(space.n_hidden), np.random.default_rng(seed))
        self.folds = Folds.deal(inputs, labels, scorer.cv, scorer.balance, seed, together)
        self.scalers = {name: Scaler.fit(name, inputs) for name in space.scaler}
        self.mapper = mapper
        self._known: dict[bytes, dict[str, Any]] = {}

    def choice(self, position: Array) -> Choice:
        return self.space.decode(self.lattice.cells(position), self.weights)

    def score(self, choice: Choice) -> float:
        """Over the out-of-fold scores of all folds together."""
        columns, scorer = np.flatnonzero(choice.kept[self.space.group_of_column]), self.scorer
        inputs = self.scalers[choice.scaler].of(columns).transform(self.folds.inputs[:, columns])
        design = hidden_layer(inputs, choice.input_weights, scorer.activation, scorer.weight_scale)
        scores, labels = self.folds.scores(design, scorer.readout, choice.alpha), self.folds.real_labels
        if scorer.scoring == "auc":
            distinct, ranks = np.unique(scores, return_inverse=True)
            return auc_of(crosstab((2, len(distinct)), labels, ranks))
        confusion = crosstab((2, 2), labels, scores > 0)
        return float((confusion.diagonal() / np.maximum(confusion.sum(axis=1), 1)).mean())

    def _trial(self, position: Array) -> dict[str, Any]:
        choice = self.choice(position)
        size = int(choice.kept.sum())
        # Keeping nothing is worse than any model, yet not so bad that it puts out a glowworm for good.
        score = self.score(choice) if size else 0.0
        settings = {"n_hidden": choice.n_hidden, "alpha": choice.alpha, "scaler": choice.scaler}
        j = score - self.scorer.size_penalty * size / self.space.groups
        return {"kept": choice.kept, "size": size, **settings, "score": score, "j": j}

    @property
    def trials(self) -> list[dict[str, Any]]:
        return [trial for trial in self._known.values() if trial["size"]]

    def __call__(self, positions: Array) -> Array:
        keys = [cell.tobytes() for cell in self.lattice.cells(positions)]
        fresh = {key: position for key, position in zip(keys, positions, strict=True) if key not in self._known}
        self._known.update(zip(fresh, self.mapper(self._trial, fresh.values()), strict=True))
        return np.array([self._known[key]["j"] for key in keys])
