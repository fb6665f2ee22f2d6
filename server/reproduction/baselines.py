"""Four common scikit-learn classifiers at their default settings, on pooled rows and a study's own folds."""

import warnings

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from conf.settings import Study
from data.cohort import build_cohort
from data.encoding import fit_preprocessor
from data.statistics import field_sums


def baseline_accuracies(settings: Study) -> dict[str, float]:
    cohort = build_cohort(settings)
    schema = cohort.dataset.schema
    models = {
        "Logistic": LogisticRegression(max_iter=1000),
        "Forest": RandomForestClassifier(random_state=settings.seed),
        "SVM": SVC(),
        "Small network": MLPClassifier((32,), learning_rate_init=0.01, random_state=settings.seed),
    }
    right = dict.fromkeys(models, 0)
    for split in cohort.plan.tested:
        training, test = cohort.training(split), cohort.test(split)
        inputs = fit_preprocessor(schema, field_sums(schema, training.values), "all", "standard").transform
        for name, model in models.items():
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                fitted = clone(model).fit(inputs(training.values), training.labels)
            right[name] += int(np.count_nonzero(fitted.predict(inputs(test.values)) == test.labels))
    return {name: count / sum(len(cohort.test(split)) for split in cohort.plan.tested) for name, count in right.items()}
