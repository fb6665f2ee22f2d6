"""Compares the search methods by the test loss of their winners, at 100 candidates each, over ten seeds."""

import argparse
import tempfile

import numpy as np
from scipy import stats

from conf.settings import Simulate
from runs.command import compose
from server.simulation.run import run_study

METHODS = ("dragonfly", "dragonfly_mealpy", "random", "tpe")
SEEDS = range(9000, 9010)  # seeds below 1000 were used for tuning
ALONE = ["training=paper", "compare.pooled=false", "compare.site_alone=false", "compare.gso_elm=false"]


def seeded(data, seed):
    """The synthetic cohort is drawn anew for each seed; a real one is split anew."""
    return [f"data={data}", f"seed={seed}", *([f"data.seed={seed}"] if data == "demo" else [])]


def mean_with_interval(differences):
    half = stats.t.ppf(0.975, len(differences) - 1) * stats.sem(differences)
    return f"{np.mean(differences):+.4f} ({np.mean(differences) - half:+.4f} to {np.mean(differences) + half:+.4f})"


def loss_on_test_rows(arguments):
    with tempfile.TemporaryDirectory() as out:
        metrics = run_study(compose("simulate", Simulate, [*arguments, *ALONE, f"out={out}"]))
    return metrics["models"]["cnn_lstm"]["loss"]


if __name__ == "__main__":
    _, extra = argparse.ArgumentParser(description=__doc__).parse_known_args()
    for data in ("demo", "polish"):
        losses = {
            method: np.array([loss_on_test_rows([*seeded(data, seed), f"search={method}", *extra]) for seed in SEEDS])
            for method in METHODS
        }
        for method, own in losses.items():
            against = f", minus Dragonfly's {mean_with_interval(own - losses['dragonfly'])}" * (method != "dragonfly")
            print(f"{data}, {method}: mean test loss {own.mean():.4f}{against}", flush=True)
