"""Times mask scoring against plain NumPy and scikit-learn, and a whole search against sklearn-genetic-opt."""

import random
import warnings

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler
from sklearn_genetic import GAFeatureSelectionCV
from threadpoolctl import threadpool_limits

from benchmarks.elm_data import matrices
from benchmarks.timing import timed
from data.scaling import Scaler
from elm import ELMClassifier, GlowwormSelector
from elm.objective import MaskObjective, Scorer, Space
from runs.memory import keep_freed_memory

HIDDEN, PENALTY = 100, 0.01


def plain_readout(readout):
    if readout == "ridge":
        return RidgeClassifier(PENALTY, class_weight="balanced")
    return LogisticRegression(C=1 / PENALTY, class_weight="balanced", max_iter=1000, solver=readout)


def plain_scores(objective, masks, readout):
    """The same rows, folds and hidden weights, with a scaler, hidden layer and model for each fold."""
    folds, scores = objective.folds, []
    for choice in map(objective.choice, masks):
        inputs = folds.inputs[:, choice.kept[objective.space.group_of_column]]
        weights, predicted = choice.input_weights / np.sqrt(inputs.shape[1]), np.empty(len(inputs))
        for fold in range(5):
            training = folds.fold_of_row != fold
            hidden = expit(MinMaxScaler((-1, 1)).fit(inputs[training]).transform(inputs) @ weights[:-1] + weights[-1])
            model = plain_readout(readout).fit(hidden[training], folds.labels[training])
            predicted[~training] = model.predict(hidden[~training])
        scores.append(balanced_accuracy_score(folds.labels, predicted))
    return np.array(scores)


def mask_scoring(data):
    inputs, labels, _, _, groups = matrices(f"data={data}")
    masks = np.random.default_rng(9000).random((60, groups.max() + 1)) ** 0.7
    for readout, solvers in {"ridge": ["ridge"], "logistic": ["lbfgs", "newton-cholesky"]}.items():
        scorer = Scorer("sigmoid", 1.0, readout, "weights", "balanced_accuracy", 5, 0.0)
        objective = MaskObjective(inputs, labels, Space(groups, [HIDDEN], [PENALTY], ["minmax"], False), scorer, 0)
        ours, scores = timed(objective, masks)
        for solver in solvers:
            plain, expected = timed(plain_scores, objective, masks, solver)
            print(
                f"{data}, {readout} against {solver}: {1000 * ours / len(masks):.1f} ms a mask against "
                f"{1000 * plain / len(masks):.1f}, {plain / ours:.1f}×; "
                f"scores differ by {np.abs(scores - expected).mean():.5f}"
            )


def random_sigmoids(inputs):
    weights = np.random.default_rng(0).uniform(-1, 1, (inputs.shape[1] + 1, HIDDEN)) / np.sqrt(inputs.shape[1])
    return expit(inputs @ weights[:-1] + weights[-1])


def whole_search():
    """1000 evaluations with the ridge readout. The paper's run has 1000 rows; the comparison keeps a test set."""
    inputs, labels, test, test_labels, groups = matrices("data=toddler")
    paper = GlowwormSelector(groups, readout="ridge", patience=None, random_state=0)
    seconds, _ = timed(paper.fit, np.r_[inputs, test][:1000], np.r_[labels, test_labels][:1000])
    print(f"the paper's run, 20 × 50 on 1000 rows and all cores: {seconds:.2f} s, {len(paper.trials_)} candidates")

    fixed = {
        "n_hidden": HIDDEN,
        "alpha": PENALTY,
        "scaler": "minmax",
        "readout": "ridge",
        "patience": None,
        "n_jobs": 1,
    }
    ours, selector = timed(GlowwormSelector(groups, random_state=0, **fixed).fit, inputs, labels)
    scale = Scaler.fit("minmax", selector.transform(inputs)).transform
    model = ELMClassifier(**selector.best_params_, random_state=0).fit(scale(selector.transform(inputs)), labels)
    score = balanced_accuracy_score(test_labels, model.predict(scale(selector.transform(test))))
    print(f"Glowworm: {ours:.2f} s, {len(selector.trials_)} masks, test balanced accuracy {score:.3f}")

    random.seed(0)
    np.random.seed(0)  # noqa: NPY002 - the library draws from the global streams
    plain = make_pipeline(MinMaxScaler((-1, 1)), FunctionTransformer(random_sigmoids), plain_readout("ridge"))
    genetic = GAFeatureSelectionCV(
        plain,
        cv=5,
        scoring="balanced_accuracy",
        population_size=20,
        generations=49,
        algorithm="eaSimple",
        verbose=False,
    )
    theirs, _ = timed(genetic.fit, inputs, labels)
    score = balanced_accuracy_score(test_labels, genetic.predict(test))
    print(f"sklearn-genetic-opt, 20 × 50: {theirs:.1f} s, {theirs / ours:.0f}×, test balanced accuracy {score:.3f}")


if __name__ == "__main__":
    keep_freed_memory()  # for both sides
    # One thread suits both sides best: the matrices are small.
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        mask_scoring("toddler")
        mask_scoring("demo")
        whole_search()
