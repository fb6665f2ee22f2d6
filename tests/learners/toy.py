"""A whole family of models in one file: the difference between the two classes' mean inputs."""

from dataclasses import dataclass

import numpy as np

from learners.contract import FederatedFamily, Trained
from learners.folds import FoldTask
from learners.model import Decision, Fitted


@dataclass(frozen=True, kw_only=True)
class ClassSums(FoldTask):
    kind = "class_sums"
    ledger_line = "the sum of each input in each class"

    def answer(self, sites, arrays):
        sums = np.zeros((len(self.folds), 2, len(self.preprocessor.columns) + 1))
        for rows in map(self.rows, sites):
            for fold in self.folds:
                own = rows.outside[fold]
                sums[fold] += np.eye(2)[rows.labels[own]].T @ np.c_[rows.inputs[own], np.ones(len(own))]
        return {"sums": sums}


class NearestMean(FederatedFamily):
    title = "Nearest mean"
    tasks = (ClassSums,)

    def fit(self, training):
        task = ClassSums(
            training.split, preprocessor=training.preprocessor(), folds=tuple(range(training.split.inner_folds + 1))
        )
        sums = training.federation.total(task)["sums"]
        directions = np.diff(sums[..., :-1] / sums[..., -1:], axis=1)[:, 0]
        *folds, final = (Fitted("toy", {}, task.preprocessor, Decision(), {"direction": own}) for own in directions)
        return Trained(final, folds)

    def raw_log_odds(self, model, inputs):
        return inputs @ model.weights["direction"]

    def describe(self, model):
        return "a line between the two classes' means"
