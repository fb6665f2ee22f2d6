"""Replays a search's trainings, with the same rows, folds, rounds and epochs, on other software."""

import logging
import pickle
import subprocess
import sys
import time
from dataclasses import fields
from math import ceil
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from conf.settings import Simulate
from data.cohort import build_cohort
from data.encoding import fit_preprocessor
from evaluation.summary import training_sums
from learners.cnn_lstm.network import Candidate
from runs.arrays import add_up
from runs.command import compose
from runs.privacy import confine_ray

PFL_PYTHON = Path(sys.prefix) / "pfl" / "bin" / "python"  # `make bench` installs it


def trainings_of(overrides, trials):
    """One for each trained candidate and fold, in plain types that another environment can unpickle."""
    settings = compose("simulate", Simulate, overrides)
    cohort, federation, trainings = build_cohort(settings), settings.federation, []
    for split in cohort.plan.trained:
        sums, folded = add_up(training_sums(site, split) for site in cohort.sites), {}
        for kind in set(trials.inputs):
            encode = fit_preprocessor(cohort.dataset.schema, sums, kind, settings.scaler).transform
            rows = (site.training(split) for site in cohort.sites)
            own = [(encode(r.values).astype("f"), r.labels.astype(int), folds) for r, folds in rows]
            inputs, labels, folds = map(np.concatenate, zip(*own, strict=True))
            folded[kind] = [
                {
                    "sites": [(x[f != fold], y[f != fold]) for x, y, f in own if (f != fold).any()],
                    "validation": (inputs[folds == fold], labels[folds == fold]),
                }
                for fold in range(split.inner_folds)
            ]
        for trial in trials[(trials.rows_trained > 0) & (trials.split == split.name)].to_dict("records"):
            candidate = SimpleNamespace(**{field.name: trial[field.name] for field in fields(Candidate)})
            work = {"candidate": candidate, "rounds": federation.rounds, "epochs": federation.local_epochs}
            trainings += [SimpleNamespace(**work, **fold) for fold in folded[candidate.inputs]]
    assert sum(map(rows_trained, trainings)) == trials.rows_trained.sum(), "the replay is not the same work"
    return trainings


def rows_trained(training):
    return sum(len(labels) for _, labels in training.sites) * training.rounds * training.epochs


def sample_of(trainings, count):
    """Evenly spread over the search, and the factor that scales their time up to all of it."""
    chosen = trainings[:: ceil(len(trainings) / count)]
    return chosen, len(trainings) / len(chosen)


def time_flower(trainings):
    confine_ray()
    from benchmarks.stock_flower import stock_fedavg

    logging.getLogger("flwr").setLevel(logging.ERROR)
    started = time.perf_counter()
    losses = [stock_fedavg(training) for training in trainings]
    return time.perf_counter() - started, np.median(losses)


def time_pfl(trainings):
    line = [PFL_PYTHON, "-m", "benchmarks.pfl_research"]
    printed = subprocess.run(line, input=pickle.dumps(trainings), stdout=subprocess.PIPE, check=True).stdout
    return tuple(map(float, printed.split()[-2:]))
