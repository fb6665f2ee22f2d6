"""Feature selection by Glowworm search, as a scikit-learn transformer."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields
from typing import Annotated, Any, Self

import numpy as np
from joblib import effective_n_jobs
from pydantic import Field
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import ClassifierTags
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from conf.bounds import Activation, Balance, Count, ElmReadout, ScalerName, Scoring
from elm.classifier import ElmParameters, seed_from, validated
from elm.objective import MaskObjective, Scorer, Space
from optimizers.contract import Budget, Result, maximize
from optimizers.glowworm import Glowworm, Rules
from runs.arrays import Array
from runs.memory import keep_freed_memory

HIDDEN_SIZES = tuple(range(20, 201, 20))
PENALTIES = tuple(float(f"1e{power}") for power in range(-6, 3))
SCALERS: tuple[ScalerName, ...] = ("minmax", "standard", "robust", "unit_norm")


@dataclass(frozen=True)
class _Parameters(ElmParameters):
    tune_weights: bool
    scoring: Scoring
    size_penalty: Annotated[float, Field(ge=0, le=1)]
    n_jobs: int | None
    patience: Count | None
    population: Count
    iterations: Count
    n_repeats: Count
    max_rows: Count


def glowworm_search(objective: MaskObjective, budget: Budget, patience: int | None) -> Result:
    space = objective.space
    # One glowworm starts with every feature, so the result is never worse than no selection.
    start = np.random.default_rng(budget.seed).random(budget.dimensions)
    start[: space.groups] = 0.5 + start[: space.groups] / 2
    method = Glowworm(Rules(patience=patience), objective.lattice, start)
    return maximize(method.search, objective, budget)


def pareto_set(trials: list[dict[str, Any]]) -> list[dict[str, Any]]:
    front: list[dict[str, Any]] = []
    for trial in sorted(trials, key=lambda trial: (trial["size"], -trial["score"])):
        if not front or trial["score"] > front[-1]["score"]:
            front.append(trial)
    return front


class GlowwormSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keeps the feature groups that maximise J = an ELM's cross-validated score − size_penalty·(share kept).

    Parameters
    ----------
    groups : a group label for each column, so that one-hot columns stay together. By default each is its own.
    n_hidden, alpha, scaler : the ELM's size and penalty and the scaler. A sequence is searched; one value is fixed.
    tune_weights : whether the input weights and biases are searched too.
    scoring : "balanced_accuracy" or "auc".
    population, iterations : glowworms and generations.
    patience : stop after this many generations without a better J; None never stops early.
    n_repeats : searches with different seeds. The one with the highest J is kept.
    max_rows : the search uses a stratified sample of at most about this many rows.
    n_jobs : threads that score a generation, by default one for each core. It does not change the result.
    activation, readout, balance, weight_scale, cv : as in `ELMClassifier`.

    Attributes
    ----------
    support_ : whether each column is kept.
    best_score_ : J. It was maximised, so it overstates the score on new rows.
    best_params_, best_scaler_ : the winner's arguments for `ELMClassifier`, and the name of its scaler.
    groups_, selection_frequency_ : the group labels, and the share of the repeats that kept each.
    trials_ : each candidate's `kept` (by group), `size`, settings, `score` and `j`.
    pareto_ : the trials that no smaller one matched in score.
    history_ : for each repeat, the best J after each generation.
    """

    def __init__(
        self,
        groups: Sequence[Any] | None = None,
        *,
        n_hidden: int | Sequence[int] = HIDDEN_SIZES,
        alpha: float | Sequence[float] = PENALTIES,
        scaler: ScalerName | Sequence[ScalerName] = SCALERS,
        tune_weights: bool = False,
        scoring: Scoring = "balanced_accuracy",
        size_penalty: float = 0.01,
        population: int = 20,
        iterations: int = 50,
        patience: int | None = 10,
        n_repeats: int = 1,
        max_rows: int = 5000,
        activation: Activation = "sigmoid",
        readout: ElmReadout = "logistic",
        balance: Balance = "weights",
        weight_scale: float = 1.0,
        cv: int = 5,
        n_jobs: int | None = -1,
        random_state: Any = None,
    ) -> None:
        self.groups = groups
        self.n_hidden = n_hidden
        self.alpha = alpha
        self.scaler = scaler
        self.tune_weights = tune_weights
        self.scoring = scoring
        self.size_penalty = size_penalty
        self.population = population
        self.iterations = iterations
        self.patience = patience
        self.n_repeats = n_repeats
        self.max_rows = max_rows
        self.activation = activation
        self.readout = readout
        self.balance = balance
        self.weight_scale = weight_scale
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _space(self, columns: int) -> Space:
        groups = np.arange(columns) if self.groups is None else np.asarray(self.groups)
        if groups.shape != (columns,):
            raise ValueError(f"groups must have one label for each of the {columns} columns.")
        self.groups_, group_of_column = np.unique(groups, return_inverse=True)
        sizes, penalties, scalers = (np.ravel(o).tolist() for o in (self.n_hidden, self.alpha, self.scaler))
        if min(sizes, default=0) < 1 or min(penalties, default=-1) < 0 or not scalers or set(scalers) - set(SCALERS):
            raise ValueError(f"n_hidden must be positive, alpha not negative, and scaler among {SCALERS}.")
        return Space(group_of_column, sizes, penalties, scalers, self.tune_weights)

    def _sample(self, labels: Array, generator: np.random.Generator) -> Array:
        if len(labels) <= self.max_rows:
            return np.arange(len(labels))
        by_class = [generator.permutation(np.flatnonzero(labels == label)) for label in (0, 1)]
        return np.concatenate([rows[: max(len(rows) * self.max_rows // len(labels), self.cv)] for rows in by_class])

    def fit(self, X: Any, y: Any, people: Any = None) -> Self:
        """Rows with one value in `people` stay in one fold of the search."""
        X, _, labels, together = validated(self, _Parameters, X, y, people)
        space = self._space(X.shape[1])
        scorer = Scorer(**{field.name: getattr(self, field.name) for field in fields(Scorer)})
        generator = np.random.default_rng(seed_from(self.random_state))
        objectives, results = [], []
        keep_freed_memory()
        # The matrices are too small to share out, so each thread takes whole candidates.
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(effective_n_jobs(self.n_jobs)) as pool:
            for seed in generator.integers(2**31, size=self.n_repeats).tolist():
                rows = self._sample(labels, np.random.default_rng(seed))
                objectives.append(MaskObjective(X[rows], labels[rows], space, scorer, seed, pool.map, together[rows]))
                budget = Budget(len(space.lattice.levels), self.population, self.iterations, seed)
                results.append(glowworm_search(objectives[-1], budget, self.patience))
        choices = [objective.choice(result.position) for objective, result in zip(objectives, results, strict=True)]
        self.best_score_, best = max(zip((r.score for r in results), choices, strict=True), key=lambda pair: pair[0])
        self.support_ = best.kept[space.group_of_column]
        self.best_scaler_ = best.scaler
        self.best_params_: dict[str, Any] = {
            "n_hidden": best.n_hidden,
            "alpha": best.alpha,
            "input_weights": best.input_weights,
        } | {name: getattr(self, name) for name in ("activation", "readout", "balance", "weight_scale", "cv")}
        self.selection_frequency_ = np.mean([choice.kept for choice in choices], axis=0)
        self.trials_ = [t | {"repeat": repeat} for repeat, o in enumerate(objectives, start=1) for t in o.trials]
        self.pareto_ = pareto_set(self.trials_)
        self.history_ = [result.best_by_generation for result in results]
        return self

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return np.asarray(self.support_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags
