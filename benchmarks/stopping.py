"""The default study on `demo` with and without early stopping, as whole commands, over ten seeds."""

import json
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.methods import SEEDS, mean_with_interval, seeded
from benchmarks.timing import time_simulation


def measure(seed, stop_early):
    with tempfile.TemporaryDirectory() as out:
        timing = time_simulation(
            *seeded("demo", seed), "training=paper", f"search.stop_early={stop_early}", f"out={out}"
        )
        metrics = json.loads((Path(out) / "metrics.json").read_text())
        rows = pd.read_csv(Path(out) / "trials.csv").rows_trained.sum()
    return {
        "whole command": timing.seconds,
        "search": timing.search_seconds,
        "rows trained": rows,
        "validation loss": metrics["searches"]["holdout"]["validation"]["loss"],
        "test loss": metrics["models"]["cnn_lstm"]["loss"],
    }


if __name__ == "__main__":
    pairs = [(measure(seed, False), measure(seed, True)) for seed in SEEDS]
    full, stopped = map(pd.DataFrame, zip(*pairs, strict=True))
    for name in full:
        change = f"{stopped[name].sum() / full[name].sum():.2f}×"
        if name.endswith("loss"):
            change = mean_with_interval(stopped[name] - full[name])
        print(f"{name}: mean {full[name].mean():.4g} in full, {stopped[name].mean():.4g} stopping early, {change}")
