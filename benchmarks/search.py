"""Times `python -m server.simulate`, then replays its candidates on plain PyTorch and on stock Flower.

Arguments that are not options go to the command, after data=toddler.
"""

import argparse
import logging
import multiprocessing
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from joblib import cpu_count

from benchmarks.plain import plain_fedavg
from client.network import Candidate
from conf.settings import Simulate
from data.encoding import fit_preprocessor
from evaluation.census import training_sums
from evaluation.cohort import build_cohort
from runs.arrays import add_up
from runs.command import compose
from runs.privacy import confine_ray

CASES = {
    "default": [],
    "smallest": ["model.filters=8", "model.hidden=8"],
    "largest": ["model.filters=32", "model.hidden=64"],
}


@dataclass
class Training:
    candidate: Candidate
    sites: list
    validation: tuple
    rounds: int
    epochs: int


def time_command(arguments):
    """Seconds, and the peak memory of all its processes with shared pages counted once."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-m", *arguments], stdout=subprocess.DEVNULL)
    while True:
        try:
            if process.wait(timeout=3):
                sys.exit("The command failed.")
            return time.perf_counter() - started, peak
        except psutil.TimeoutExpired:
            family = [process, *process.children(recursive=True)]
            peak = max(
                peak,
                sum(getattr(p.as_dict(["memory_full_info"])["memory_full_info"], "pss", 0) for p in family),
            )


def trainings_of(overrides, trials):
    """The same rows, folds, rounds and epochs as the search gave each candidate that it trained."""
    settings = compose("simulate", Simulate, overrides)
    cohort = build_cohort(settings)
    split, federation = cohort.protocol.final, settings.federation
    sums = add_up(training_sums(site, split) for site in cohort.sites)
    trainings = []
    for trial in trials[trials.rows_trained > 0].to_dict("records"):
        candidate = Candidate(**{field.name: trial[field.name] for field in fields(Candidate)})
        encode = fit_preprocessor(cohort.dataset.schema, sums, candidate.inputs, settings.scaler).transform
        own = [
            (encode(r.values).astype("f"), r.labels.astype(int), f)
            for r, f in (s.training(split) for s in cohort.sites)
        ]
        inputs, labels, folds = map(np.concatenate, zip(*own, strict=True))
        for fold in range(split.inner_folds):
            sites = [(x[f != fold], y[f != fold]) for x, y, f in own]
            validation = inputs[folds == fold], labels[folds == fold]
            trainings.append(Training(candidate, sites, validation, federation.rounds, federation.local_epochs))
    replayed = sum(len(y) * t.rounds * t.epochs for t in trainings for _, y in t.sites)
    assert replayed == trials.rows_trained.sum(), "the replay is not the same work"
    return trainings


def time_plain(trainings):
    """Without start-up: every process has already loaded torch and trained once."""
    with multiprocessing.get_context("spawn").Pool(cpu_count(), plain_fedavg, trainings[:1]) as pool:
        pool.map(time.sleep, [2] * cpu_count(), chunksize=1)
        started = time.perf_counter()
        losses = pool.map(plain_fedavg, trainings, chunksize=1)
        return time.perf_counter() - started, np.median(losses)


def time_flower(trainings, sample):
    confine_ray()
    from benchmarks.stock_flower import stock_fedavg

    logging.getLogger("flwr").setLevel(logging.ERROR)
    started = time.perf_counter()
    for index in np.random.default_rng(0).choice(len(trainings), sample, replace=False):
        stock_fedavg(trainings[index])
    return (time.perf_counter() - started) / sample * len(trainings)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", choices=CASES, action="append", help="all three by default")
    parser.add_argument("--flower-sample", type=int, default=4, help="trainings to time on stock Flower")
    options, extra = parser.parse_known_args()
    for case in options.case or CASES:
        overrides = ["data=toddler", *CASES[case], *extra]
        with tempfile.TemporaryDirectory() as out:
            ours, memory = time_command(["server.simulate", *overrides, f"out={out}"])
            trials = pd.read_csv(Path(out) / "trials.csv")
        trainings = trainings_of(overrides, trials)
        print(f"{case}: fedscreen {ours:.1f} s, {memory / 1e9:.2f} GB, median loss {trials.loss.median():.4f}")
        plain, loss = time_plain(trainings)
        print(
            f"  plain loop, all {len(trainings)} trainings: {plain:.0f} s, {plain / ours:.1f}×, median loss {loss:.4f}"
        )
        if sample := options.flower_sample:
            flower = time_flower(trainings, sample)
            print(
                f"  stock Flower, estimated from {sample} trainings: {flower:.0f} s, {flower / ours:.0f}×",
                flush=True,
            )


if __name__ == "__main__":
    main()
