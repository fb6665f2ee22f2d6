"""What a site does for a CNN–LSTM. Sites hosted together are trained together, and their answers summed."""

from dataclasses import dataclass

import numpy as np

from conf.bounds import Device
from data.site import Site
from exchange.tasks import LARGEST_SUM
from learners.cnn_lstm.memory import scoring_bytes, training_bytes
from learners.cnn_lstm.network import Candidate, Network
from learners.folds import FoldTask
from runs.arrays import Sums, log_losses
from runs.seeds import digest, stream


@dataclass(frozen=True, kw_only=True)
class Train(FoldTask):
    """One round of local training. The answer is the change in the weights times rows, whose sum gives FedAvg."""

    kind = "train"
    ledger_line = "changes to a network's weights, and the number of rows behind them"

    candidate: Candidate
    round: int
    epochs: int
    class_weights: tuple[float, float]
    proximal_mu: float
    device: Device

    def peak_bytes(self, site: Site, arrays: Sums) -> int:
        rows = self.epochs * len(site.records)
        return training_bytes(self.candidate, len(self.preprocessor.columns), len(self.folds), rows)

    def answer(self, sites: list[Site], arrays: Sums) -> Sums:
        from learners.cnn_lstm.training import LocalModel, LocalTraining, train_round  # loads torch

        weights, (inputs, labels, folds) = arrays["weights"], self.rows(sites)
        starts = np.cumsum([0, *map(len, folds)])
        key = digest(self.split.seed, self.split.name, self.candidate, self.round)
        members = [
            LocalModel(start + np.flatnonzero(own != fold), stream(key, fold, site.name))
            for fold in self.folds
            for site, own, start in zip(sites, folds, starts, strict=False)
        ]
        network = Network(self.candidate, inputs.shape[1])
        local = LocalTraining(network, self.epochs, self.class_weights, self.proximal_mu, self.device)
        trained = train_round(local, np.repeat(weights, len(sites), axis=0), members, inputs, labels)
        changes = trained.reshape(len(weights), len(sites), -1)
        rows = np.array([len(member.rows) for member in members], dtype=np.float32).reshape(changes.shape[:2])
        with np.errstate(all="ignore"):
            changes -= weights[:, None]
            update = np.einsum("fs,fsw->fw", rows, changes)
        failed = ~(np.abs(update) < LARGEST_SUM).all(axis=1)
        update[failed] = 0
        return {"update": update, "rows": rows.sum(axis=1, dtype=np.int64), "failures": failed.astype(np.int64)}


@dataclass(frozen=True, kw_only=True)
class Validate(FoldTask):
    """A candidate's loss and accuracy on the rows that each fold left out."""

    kind = "validate"
    ledger_line = "a network's loss and count of right answers on training rows"

    candidate: Candidate
    offset: float = 0.0
    on_own_rows: bool = False  # scores the rows that one fold learned from, in place of those it left out

    def peak_bytes(self, site: Site, arrays: Sums) -> int:
        return scoring_bytes(self.candidate, len(self.preprocessor.columns), len(site.records))

    def answer(self, sites: list[Site], arrays: Sums) -> Sums:
        from learners.cnn_lstm.stack import log_odds  # loads torch

        inputs, labels, own_folds = self.rows(sites)
        folds, network = np.concatenate(own_folds), Network(self.candidate, inputs.shape[1])
        if self.on_own_rows:
            own = folds != self.folds[0]
            inputs, labels, folds = inputs[own], labels[own], np.full(own.sum(), self.folds[0])
        odds = np.zeros(len(labels))
        for fold, weights in zip(self.folds, arrays["weights"], strict=True):
            odds[folds == fold] = log_odds(network, weights, inputs[folds == fold])
        failed = not np.abs(odds).sum() < LARGEST_SUM / 2  # the loss may exceed the odds a little
        odds = np.zeros_like(odds) if failed else odds
        return {
            "rows": np.array([len(labels)]),
            "correct": np.array([np.count_nonzero((odds + self.offset >= 0) == labels)]),
            "loss": np.array([log_losses(odds + self.offset, labels).sum()]),
            "failures": np.array([int(failed)]),
        }
