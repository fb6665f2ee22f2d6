"""Compares the default Dragonfly search, and TPE at half the budget, with random search over all 100 candidates."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import stats

from benchmarks.cohorts import Screening
from benchmarks.timing import ALONE
from conf.settings import Simulate
from runs.command import compose
from server.simulation.run import run_study

DATA = ("polish", "waldren", "ist", "demo", "interactions")
METHODS = {
    "random": ["search=random", "search.patience=null"],
    "dragonfly": [],
    "tpe": ["search=tpe", "search.patience=null", "search.iterations=5"],
}
FIRST_SEED = 9100  # seeds below 1000 were used for tuning
HEADERS = ["Data", "Search", "Training", "Validation F", "Test loss", "The regression's test loss"]


def seeded(data, seed, folder):
    """A synthetic cohort is drawn anew for each seed; a real one is split anew."""
    if data == "interactions":
        case = Screening(covariates=True, interactions=True)
        return [*case.write(case.table(5000, seed), folder), f"seed={seed}"]
    return [f"data={data}", f"seed={seed}", *([f"data.seed={seed}"] if data == "demo" else [])]


def one_search(data, method, seed):
    with tempfile.TemporaryDirectory() as name:
        arguments = [*seeded(data, seed, Path(name)), *METHODS[method], *ALONE, "engine=local", f"out={name}/run"]
        metrics = run_study(compose("simulate", Simulate, arguments))
        rows = pd.read_csv(f"{name}/run/trials.csv").rows_trained.sum()
    losses = {family: metrics["models"][family]["loss"] for family in ("cnn_lstm", "logistic")}
    return {"method": method, "rows": rows, "F": metrics["searches"]["holdout"]["validation"]["fitness"], **losses}


def mean_with_interval(differences):
    mean, half = np.mean(differences), stats.t.ppf(0.975, len(differences) - 1) * stats.sem(differences)
    return f"{mean:+.4f} ({mean - half:+.4f} to {mean + half:+.4f})"


def compare(data, seeds):
    """Prints random search's means, and then each other method's difference from them."""
    runs = pd.DataFrame(Parallel(-1)(delayed(one_search)(data, method, seed) for method in METHODS for seed in seeds))
    random, *others = (runs[runs.method == method].reset_index() for method in METHODS)
    means = (f"{random[column].mean():.4f}" for column in ("F", "cnn_lstm", "logistic"))
    print("|", " | ".join([f"`{data}`", "random", "1", *means]), "|")
    for own in others:
        changes = (mean_with_interval(own[column] - random[column]) for column in ("F", "cnn_lstm"))
        cells = ["", own.method[0], f"{own.rows.sum() / random.rows.sum():.2f}", *changes, ""]
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", choices=DATA, action="append", help="all by default")
    parser.add_argument("--seeds", type=int, default=10)
    asked = parser.parse_args()
    print("|", " | ".join(HEADERS), "|\n" + "|---" * len(HEADERS) + "|")
    for name in asked.data or DATA:
        compare(name, range(FIRST_SEED, FIRST_SEED + asked.seeds))
