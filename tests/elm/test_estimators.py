import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from elm import ELMClassifier, GlowwormSelector
from elm.folds import Folds
from elm.hidden import hidden_layer, random_weights
from elm.objective import MaskObjective, Scorer, Space
from elm.readout import ridge

QUICK = {"population": 4, "iterations": 2, "n_hidden": 10, "random_state": 0}


def planted(rows=300, columns=8, seed=0):
    """Columns 0 and 3 make the label, a quarter of which is positive."""
    generator = np.random.default_rng(seed)
    inputs = generator.normal(size=(rows, columns))
    return inputs, (2 * inputs[:, 0] - 2 * inputs[:, 3] + generator.logistic(size=rows) > 2.2).astype(int)


@parametrize_with_checks(
    [ELMClassifier(20), ELMClassifier(20, readout="ridge", activation="rbf"), GlowwormSelector(**QUICK)]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_both_work_in_a_pipeline_under_grid_search():
    inputs, labels = planted()
    steps = [("scale", StandardScaler()), ("select", GlowwormSelector(**QUICK)), ("elm", ELMClassifier(random_state=0))]
    grid = {"elm__alpha": [0.1, 1e6], "select__size_penalty": [0.01, 0.1]}
    search = GridSearchCV(Pipeline(steps), grid, cv=3).fit(inputs, np.array(["no", "yes"])[labels])
    assert search.best_params_["elm__alpha"] == 0.1 and search.best_score_ > 0.82


@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "rbf"])
def test_hidden_units_follow_their_formula(activation):
    inputs, weights = planted(20, 4)[0], random_weights(4, 6, np.random.default_rng(0))
    linear = (inputs @ weights[:-1] + weights[-1]) * 3 / 2
    variance = 4 / 9 / 2 ** weights[-1]
    radial = np.exp(-cdist(inputs, weights[:-1].T, "sqeuclidean") / (2 * variance))
    expected = {"sigmoid": expit(linear), "tanh": np.tanh(linear), "rbf": radial}[activation]
    np.testing.assert_allclose(hidden_layer(inputs, weights, activation, 3), np.c_[expected, np.ones(20)], atol=1e-12)


def reference_readout(readout, alpha, design, labels, weights):
    if readout == "ridge":
        model = Ridge(alpha, solver="svd").fit(design[:, :-1], 2 * labels - 1, weights)
    else:
        model = LogisticRegression(C=1 / alpha, solver="newton-cholesky", tol=1e-12).fit(
            design[:, :-1], labels, weights
        )
    return np.append(model.coef_, model.intercept_)


@pytest.mark.parametrize("readout", ["ridge", "logistic"])
@pytest.mark.parametrize("rows", [30, 300])
@pytest.mark.parametrize("balance", ["none", "weights"])
def test_the_readout_matches_scikit_learn_on_the_same_hidden_layer(readout, rows, balance):
    inputs, labels = planted(rows)
    model = ELMClassifier(60, alpha=0.01, readout=readout, balance=balance, random_state=0).fit(inputs, labels)
    design = hidden_layer(inputs, model.input_weights_[0], "sigmoid", 1)
    weights = (rows / 2 / np.bincount(labels))[labels] if balance == "weights" else None
    expected = reference_readout(readout, 0.01, design, labels, weights)
    np.testing.assert_allclose(
        design @ model.output_weights_[0], design @ expected, atol=1e-8 if readout == "ridge" else 2e-2
    )


@pytest.mark.parametrize("alpha", [0, 1e-16])
def test_ridge_is_sound_when_ill_conditioned(alpha):
    inputs, labels = planted(100, 4)
    design = np.c_[inputs, inputs, inputs @ [1, 2, 3, 4], np.ones(100)]
    weights = ridge(design, labels, np.ones(100), alpha)
    np.testing.assert_allclose(
        design @ weights, design @ np.linalg.lstsq(design, 2 * labels - 1, rcond=None)[0], atol=1e-8
    )
    assert np.abs(weights).max() < 1


@pytest.mark.parametrize("readout", ["ridge", "logistic"])
@pytest.mark.parametrize("balance", ["none", "weights", "smote"])
@pytest.mark.parametrize(("rows", "alpha"), [(200, 0.1), (50, 1e-5)])  # the second can be separated
def test_shared_work_gives_each_folds_own_fit(readout, balance, rows, alpha):
    folds = Folds.deal(*planted(rows), 4, balance, seed=0)
    design = hidden_layer(folds.inputs, random_weights(8, 40, np.random.default_rng(0)), "sigmoid", 1)
    scores = folds.scores(design, readout, alpha)
    for k in range(4):
        own = np.r_[np.flatnonzero(folds.fold_of_row != k), np.arange(len(design))[folds.blocks[4 + k]]]
        expected = reference_readout(readout, alpha, design[own], folds.labels[own], folds.weights[own])
        np.testing.assert_allclose(scores[folds.blocks[k]], design[folds.blocks[k]] @ expected, atol=0.02, rtol=2e-3)


def test_smote_draws_only_on_a_folds_training_rows():
    labels = (np.arange(60) < 15).astype(int)
    # Each row has a column of its own, so a synthetic row shows which rows it came from.
    folds = Folds.deal(np.eye(60), labels, 3, "smote", seed=0)
    for k in range(3):
        added, left_out = folds.inputs[folds.blocks[3 + k]], folds.inputs[folds.blocks[k]]
        assert len(added) == 20 and not (added @ left_out.T).any()


@pytest.mark.parametrize(("readout", "balance"), [("ridge", "none"), ("logistic", "weights"), ("ridge", "smote")])
def test_probabilities_are_calibrated(readout, balance):
    model = ELMClassifier(30, alpha=1, readout=readout, balance=balance, n_estimators=3, random_state=0)
    inputs, labels = planted(20_000, seed=1)
    predicted = model.fit(*planted(3000)).predict_proba(inputs)[:, 1]
    for band in np.array_split(np.argsort(predicted), 8):
        assert predicted[band].mean() == pytest.approx(labels[band].mean(), abs=0.05)


def test_an_ensemble_beats_one_small_layer():
    inputs, labels = make_classification(1200, 20, n_informative=12, random_state=0)
    one, many = (ELMClassifier(4, n_estimators=n, random_state=0).fit(inputs[:600], labels[:600]) for n in (1, 25))
    assert many.score(inputs[600:], labels[600:]) > one.score(inputs[600:], labels[600:]) + 0.05


@pytest.mark.parametrize("scoring", ["balanced_accuracy", "auc"])
def test_j_is_the_score_less_the_share_kept(scoring):
    space = Space(np.array([0, 0, 0, 1, 2, 3, 3, 3]), [15], [0.1], ["standard"], False)
    objective = MaskObjective(*planted(), space, Scorer("tanh", 1, "ridge", "none", scoring, 5, 0.2), seed=0)
    kept, labels = StandardScaler().fit_transform(objective.folds.inputs[:, :4]), objective.folds.labels
    scores = objective.folds.scores(hidden_layer(kept, objective.weights[[0, 1, 2, 3, 8]], "tanh", 1), "ridge", 0.1)
    expected = roc_auc_score(labels, scores) if scoring == "auc" else balanced_accuracy_score(labels, scores > 0)
    assert objective(np.array([[0.9, 0.6, 0.1, 0.4]]))[0] == pytest.approx(expected - 0.2 * 2 / 4)


def test_the_selector_recovers_planted_groups_whole():
    groups = ["a", "a", "b", "c", "d", "d", "e", "f"]
    selector = GlowwormSelector(
        groups, size_penalty=0.15, n_hidden=[10, 20], n_repeats=3, iterations=12, random_state=0
    )
    selector.fit(*planted(500))
    assert np.flatnonzero(selector.get_support()).tolist() == [0, 1, 3]
    assert dict(zip(selector.groups_, selector.selection_frequency_, strict=True)) == {"a": 1, "c": 1} | dict.fromkeys(
        "bdef", 0
    )
    for point in selector.pareto_:
        assert not any(t["size"] <= point["size"] and t["score"] > point["score"] for t in selector.trials_)
    assert max(p["score"] for p in selector.pareto_) == max(t["score"] for t in selector.trials_)


def test_tuning_the_weights_helps_a_layer_too_small_to_be_lucky():
    options = {
        "n_hidden": 1,
        "alpha": 0.01,
        "scaler": "standard",
        "size_penalty": 0,
        "patience": None,
        "iterations": 25,
    }
    fixed, tuned = (GlowwormSelector(tune_weights=t, random_state=1, **options).fit(*planted()) for t in (False, True))
    assert tuned.best_score_ > fixed.best_score_
    assert tuned.best_params_["input_weights"].shape == (tuned.support_.sum() + 1, 1)
