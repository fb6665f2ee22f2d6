"""What a site does for a CNN–LSTM. Sites hosted together are trained together, and their answers summed."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from conf.bounds import Device
from data.encoding import Preprocessor
from data.site import Site
from exchange.tasks import LARGEST_SUM
from learners.cnn_lstm.memory import scoring_bytes, training_bytes
from learners.cnn_lstm.network import Candidate, Network
from learners.folds import FoldTask, training_rows
from runs.arrays import Array, Sums, log_losses
from runs.seeds import digest, stream

# How much of a network's correction to keep. Validation reports on each; the last is the network as trained.
STRENGTHS = np.array([0.1, 0.25, 0.5, 0.75, 1.0])


@dataclass(frozen=True, kw_only=True)
class NetworkTask(FoldTask):
    """With a `base`, the network corrects a regression, whose coefficients for each fold come as an array."""

    candidate: Candidate
    base: Preprocessor | None = None
    offset: float = 0.0  # added to every row's log-odds

    @property
    def network(self) -> Network:
        return Network(self.candidate, len(self.preprocessor.columns))

    def gathered(self, chosen: list[tuple[int, Site, Array]], arrays: Sums) -> tuple[Array, Array, Array]:
        """Inputs, labels and the log-odds to add to the network's, given (position in `folds`, site, rows)."""
        own = {site: self.rows(site) for site in {site for _, site, _ in chosen}}
        inputs = np.concatenate([own[site].inputs[rows] for _, site, rows in chosen])
        labels = np.concatenate([own[site].labels[rows] for _, site, rows in chosen])
        if self.base is None:
            return inputs, labels, np.full(len(labels), self.offset)
        terms, base = {site: training_rows(site, self.split, self.base).inputs for site in own}, arrays["base"]
        odds = [terms[site][rows] @ base[model, :-1] + base[model, -1] for model, site, rows in chosen]
        return inputs, labels, np.concatenate(odds) + self.offset


@dataclass(frozen=True, kw_only=True)
class Train(NetworkTask):
    """One round of local training. The answer is the change in the weights times rows, whose sum gives FedAvg."""

    kind = "train"
    ledger_line = "changes to a network's weights, and the number of rows behind them"

    round: int
    epochs: int
    share: float = 1.0  # of those epochs' rows that a site goes through, though at least one batch
    max_steps: int | None = None
    class_weights: tuple[float, float]
    proximal_mu: float
    device: Device

    def peak_bytes(self, site: Site, arrays: Sums) -> int:
        rows = self.epochs * len(site.records)
        return training_bytes(self.candidate, len(self.preprocessor.columns), len(self.folds), rows)

    def _workload(self, rows: Array, generator: np.random.Generator) -> tuple[Array, int]:
        """The rows that a site goes through this round, and how many times."""
        batch = self.candidate.batch_size
        steps = min(ceil(self.share * self.epochs * len(rows) / batch), self.max_steps or len(rows) * self.epochs)
        if steps * batch >= len(rows):
            return rows, min(self.epochs, steps * batch // max(len(rows), 1))
        return rows[generator.choice(len(rows), steps * batch, replace=False)], 1

    def answer(self, sites: list[Site], arrays: Sums) -> Sums:
        from learners.cnn_lstm.training import LocalModel, LocalTraining, train_round  # loads torch

        # Every candidate draws the same rows, so that luck of the draw does not tell them apart.
        weights, key = arrays["weights"], digest(self.split.seed, self.split.name, self.round)
        chosen, members, held, start = [], [], [], 0
        outside = [self.rows(site).outside for site in sites]
        for model, fold in enumerate(self.folds):
            for site, own in zip(sites, outside, strict=True):
                generator = stream(key, str(fold), site.name)
                rows, epochs = self._workload(own[fold], generator)
                held.append(len(own[fold]))
                chosen.append((model, site, rows))
                members.append(LocalModel(np.arange(start, start := start + len(rows)), epochs, generator))
        local = LocalTraining(self.network, self.class_weights, self.proximal_mu, self.device)
        trained = train_round(local, np.repeat(weights, len(sites), axis=0), members, *self.gathered(chosen, arrays))
        changes, sizes = trained.reshape(len(weights), len(sites), -1), np.reshape(held, (len(weights), len(sites)))
        with np.errstate(all="ignore"):
            changes -= weights[:, None]
            update = np.einsum("fs,fsw->fw", sizes.astype(np.float32), changes)
        failed = ~(np.abs(update) < LARGEST_SUM).all(axis=1)
        update[failed] = 0
        seen = np.array([sum(len(member.rows) * member.epochs for member in members)])
        return {"update": update, "rows": sizes.sum(axis=1), "seen": seen, "failures": failed.astype(np.int64)}


@dataclass(frozen=True, kw_only=True)
class Validate(NetworkTask):
    """A candidate's loss and accuracy on the rows that each fold left out."""

    kind = "validate"
    ledger_line = "a network's losses and count of right answers on training rows"

    share: float = 1.0  # of each site's rows, the same ones every time
    on_own_rows: bool = False  # scores the rows that a fold learned from, in place of those it left out

    def peak_bytes(self, site: Site, arrays: Sums) -> int:
        return scoring_bytes(self.candidate, len(self.preprocessor.columns), len(site.records))

    def answer(self, sites: list[Site], arrays: Sums) -> Sums:
        from learners.cnn_lstm.stack import log_odds  # loads torch

        samples = [(own := self.rows(site)).shuffled[: ceil(self.share * len(own.labels))] for site in sites]
        folds, parts = [self.rows(site).folds[rows] for site, rows in zip(sites, samples, strict=True)], []
        for model, (fold, weights) in enumerate(zip(self.folds, arrays["weights"], strict=True)):
            wanted = [rows[(own == fold) != self.on_own_rows] for rows, own in zip(samples, folds, strict=True)]
            inputs, *rest = self.gathered([(model, *pair) for pair in zip(sites, wanted, strict=True)], arrays)
            parts.append((log_odds(self.network, weights, inputs), *rest))
        odds, labels, base = map(np.concatenate, zip(*parts, strict=True))
        failed = not odds @ odds < LARGEST_SUM / 2  # no sum below can exceed that by much
        odds = base + STRENGTHS[:, None] * (np.zeros_like(odds) if failed else odds)
        losses = log_losses(odds, labels)
        gains = log_losses(base, labels) - losses
        return {
            "rows": np.array([len(labels)]),
            "correct": np.array([np.count_nonzero((odds[-1] >= 0) == labels)]),
            "loss": np.array([losses[-1].sum()]),
            "gains": gains.sum(axis=1),
            "squared_gains": (gains**2).sum(axis=1),
            "failures": np.array([int(failed)]),
        }
