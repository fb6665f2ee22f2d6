"""An extreme learning machine as a scikit-learn classifier."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, TypeAdapter
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from conf.bounds import Activation, Balance, Count, ElmReadout, NotNegative, Positive
from data.people import find_blocks, numbered
from elm.folds import Folds, row_weights, synthetic_rows
from elm.hidden import ensemble_scores, hidden_layer, random_weights
from elm.readout import logistic, ridge
from evaluation.counts import BINS, crosstab, to_bins
from learners.calibration import platt_scaling
from runs.arrays import Array, sigmoid

CALIBRATION_ROWS = 20_000


@dataclass(frozen=True)
class ElmParameters:
    """The bounds of the parameters that the classifier and the selector share."""

    activation: Activation
    readout: ElmReadout
    balance: Balance
    weight_scale: Positive
    cv: Annotated[int, Field(ge=2)]


@dataclass(frozen=True)
class _Parameters(ElmParameters):
    n_hidden: Count
    alpha: NotNegative
    n_estimators: Count


def validated(
    estimator: Any, parameters: type[ElmParameters], X: Any, y: Any, people: Any
) -> tuple[Array, Array, Array, Array]:
    """The inputs as float64, the two classes, each row's class as 0 or 1, and the rows that must share a fold."""
    TypeAdapter(parameters).validate_python(estimator.get_params())
    X, y = validate_data(estimator, X, y, dtype=np.float64)
    check_classification_targets(y)
    check_consistent_length(X, people)
    classes, labels = np.unique(y, return_inverse=True)
    if len(classes) != 2:
        raise ValueError(f"Only binary classification is supported. y has {len(classes)} class(es).")
    return X, classes, labels, find_blocks(X)[0] if people is None else numbered(np.asarray(people).tolist())


def seed_from(random_state: Any) -> int:
    """A plain seed, from whatever scikit-learn allows as `random_state`."""
    return int(check_random_state(random_state).randint(2**31))


class ELMClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A fixed random hidden layer and a fitted readout, for two classes. Scale the inputs first.

    Parameters
    ----------
    n_hidden : units in each hidden layer.
    alpha : the readout's L2 penalty, λ.
    activation : "sigmoid", "tanh" or "rbf".
    readout : "logistic", or "ridge" for least squares on targets of ±1.
    balance : "none", "weights" or "smote". Calibration undoes its effect on the probabilities.
    weight_scale : input weights are uniform within ± this, over the root of the number of inputs.
    n_estimators : ELMs with different hidden layers, whose scores are averaged.
    input_weights : the first hidden layer, (inputs + 1, n_hidden) in [−1, 1], in place of a random one.
    cv : folds whose out-of-fold scores calibrate the probabilities.

    Attributes
    ----------
    input_weights_ : (n_estimators, inputs + 1, n_hidden), with the biases in the last row.
    output_weights_ : (n_estimators, n_hidden + 1), with the intercept last.
    calibration_ : Platt scaling, fitted on `out_of_fold_counts_`.
    out_of_fold_rows_, out_of_fold_scores_ : the rows behind those counts, and their scores before calibration.
    """

    def __init__(
        self,
        n_hidden: int = 100,
        *,
        alpha: float = 0.01,
        activation: Activation = "sigmoid",
        readout: ElmReadout = "logistic",
        balance: Balance = "none",
        weight_scale: float = 1.0,
        n_estimators: int = 1,
        input_weights: Array | None = None,
        cv: int = 5,
        random_state: Any = None,
    ) -> None:
        self.n_hidden = n_hidden
        self.alpha = alpha
        self.activation = activation
        self.readout = readout
        self.balance = balance
        self.weight_scale = weight_scale
        self.n_estimators = n_estimators
        self.input_weights = input_weights
        self.cv = cv
        self.random_state = random_state

    def _design(self, inputs: Array, weights: Array) -> Array:
        return hidden_layer(inputs, weights, self.activation, self.weight_scale)

    def _fit_readout(self, design: Array, labels: Array) -> Array:
        problem = design, labels, row_weights(labels, self.balance), self.alpha
        return ridge(*problem) if self.readout == "ridge" else logistic(*problem)[0]

    def fit(self, X: Any, y: Any, people: Any = None) -> Self:
        """Rows with one value in `people` stay in one calibration fold."""
        X, self.classes_, labels, together = validated(self, _Parameters, X, y, people)
        seed = seed_from(self.random_state)
        generator = np.random.default_rng(seed)
        layers = np.array([random_weights(X.shape[1], self.n_hidden, generator) for _ in range(self.n_estimators)])
        if self.input_weights is not None:
            if np.shape(self.input_weights) != layers.shape[1:]:
                raise ValueError(f"input_weights must have the shape {layers.shape[1:]}.")
            layers[0] = self.input_weights
        self.input_weights_ = layers

        added = synthetic_rows(X, labels, self.balance, seed)
        inputs, targets = (np.concatenate(pair) for pair in zip((X, labels), added, strict=True))
        self.output_weights_ = np.array([self._fit_readout(self._design(inputs, layer), targets) for layer in layers])

        sample = generator.permutation(len(X))[:CALIBRATION_ROWS]
        folds = Folds.deal(X[sample], labels[sample], self.cv, self.balance, seed, together[sample])
        scores = [folds.scores(self._design(folds.inputs, layer), self.readout, self.alpha) for layer in layers]
        self.out_of_fold_rows_, self.out_of_fold_scores_ = sample[folds.given_row], np.mean(scores, axis=0)
        self.out_of_fold_counts_ = crosstab((2, BINS), folds.real_labels, to_bins(self.out_of_fold_scores_))
        self.calibration_ = platt_scaling(self.out_of_fold_counts_)
        return self

    def decision_function(self, X: Any) -> Array:
        """Calibrated log-odds of `classes_[1]`."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        raw = ensemble_scores(X, self.input_weights_, self.output_weights_, self.activation, self.weight_scale)
        return self.calibration_.calibrate(raw)

    def predict_proba(self, X: Any) -> Array:
        log_odds = self.decision_function(X)
        return sigmoid(np.column_stack([-log_odds, log_odds]))

    def predict(self, X: Any) -> Array:
        is_positive = self.decision_function(X) > 0
        return np.asarray(self.classes_[is_positive.astype(int)])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
