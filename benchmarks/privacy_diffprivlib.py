"""diffprivlib's logistic regression on pooled rows. It has an environment of its own, with an older scikit-learn."""

import sys

import numpy as np
from diffprivlib.models import LogisticRegression
from sklearn.metrics import roc_auc_score

PENALTIES = (0.001, 0.01, 0.1, 1.0)  # as C

if __name__ == "__main__":
    given = np.load(sys.argv[1])
    for epsilon in given["epsilons"]:
        for penalty in PENALTIES:
            model = LogisticRegression(
                epsilon=epsilon, data_norm=float(given["longest"]), C=penalty, random_state=int(given["seed"])
            )
            model.fit(given["inputs"], given["labels"])
            print(epsilon, penalty, roc_auc_score(given["test_labels"], model.decision_function(given["test_inputs"])))
