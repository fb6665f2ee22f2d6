"""Small studies, files and commands for the tests."""

import csv
import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from conf.reading import Data
from conf.settings import Simulate
from data.loading import load
from evaluation.metrics import read_metrics
from learners.cnn_lstm.network import Candidate
from learners.saved import read_model
from reporting.pages import report_page
from reporting.sections import run_sections
from runs.command import compose
from server.simulation.run import run_study

ROOT = Path(__file__).parents[1]
ALONE = ["compare.pooled=false", "compare.site_alone=false", "compare.gso_elm=false"]
SMALL_ELM = ["elm.population=4", "elm.iterations=3", "elm.hidden=20"]
SMALL = ["federation.rounds=3", "federation.clients=3", "search.population=3", "search.iterations=2"]
SMALL += ["model.hidden=[8,16]", "model.filters=8", *SMALL_ELM]
HEADER = ["id", *(f"A{n}" for n in range(1, 11)), "age", "sex", "jaundice", "class"]


def settings(*overrides):
    return compose("simulate", Simulate, ["engine=local", *SMALL, *overrides])


def simulate(out, *overrides):
    return run_study(settings(f"out='{out}'", *overrides))


def run_page(content):
    metrics = read_metrics(content)
    return report_page(metrics, run_sections(metrics))


def candidate(**changes):
    usual = {"learning_rate": 0.01, "dropout": 0.0, "filters": 4, "hidden": 5, "batch_size": 8, "kernel": 3, "pool": 1}
    usual |= {"readout": "sum", "inputs": "all", "conv_layers": 1, "dense": 0, "lstm": True, "class_weights": False}
    return Candidate(**usual | changes)


def command(module, *arguments, check=True, **options):
    done = subprocess.run(
        [sys.executable, "-m", module, *map(str, arguments)], capture_output=True, text=True, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


HOLD = """
import runpy, sys
from runs import folder

checkpoints, module, write = int(sys.argv.pop(1)), sys.argv.pop(1), folder.write

def write_then_wait(path, content):
    write(path, content)
    if path.parent.name == "checkpoints" and len(list(path.parent.glob("*.json"))) == checkpoints:
        ray = sys.modules.get("ray")
        actors = ray._private.state.actors().values() if ray and ray.is_initialized() else []
        print("Held", *(actor["Pid"] for actor in actors), flush=True)
        sys.stdin.readline()

folder.write = write_then_wait
runpy.run_module(module, run_name="__main__", alter_sys=True)
"""


def held_after(checkpoints, module):
    """Python's arguments for a study that waits for `release` at that point, so that no test races it."""
    return ["-c", HOLD, str(checkpoints), module]


def release(process):
    print(file=process.stdin, flush=True)


def questionnaire(rows=60, seed=0):
    """A synthetic Q-CHAT-10 table whose label is a noisy function of the score."""
    generator = np.random.default_rng(seed)
    answers = generator.random((rows, 10)) < generator.random((rows, 1)) * 0.8
    frame = pd.DataFrame(answers.astype(int), columns=HEADER[1:11])
    frame.insert(0, "id", [f"c{n}" for n in range(rows)])
    frame["age"] = generator.integers(24, 73, rows) / 2
    frame["sex"] = generator.choice(["f", "m"], rows)
    frame["jaundice"] = generator.choice(["no", "yes"], rows)
    frame["class"] = np.where(answers.sum(axis=1) + generator.logistic(size=rows) > 4, "yes", "no")
    return frame


def saved(frame, path):
    frame.to_csv(path, index=False)
    return path


def from_file(path, schema="qchat10"):
    return ["data=file", f"data.path='{path}'", f"data.schema='{schema}'"]


def read(path, schema="qchat10", **reading):
    return load(Data(name="file", root="", path=(str(path),), schema=str(schema), **reading))


def wait_until(condition):
    deadline = time.monotonic() + 300  # only so that a fault cannot hang the tests
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def assert_all_end(processes):
    def is_running(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    assert processes
    wait_until(lambda: not any(map(is_running, processes)))


def assert_same_model(first, second, tolerance):
    assert read_model(first).fitted.kind == read_model(second).fitted.kind
    for family in ("logistic", "cnn_lstm"):
        ours, theirs = (read_model(run / "models" / family).fitted for run in (first, second))
        assert family == "logistic" or ours.settings == theirs.settings
        for layer, weights in ours.weights.items():
            np.testing.assert_allclose(theirs.weights[layer], weights, atol=tolerance, rtol=0)


def auc_within(rows, score, stratum):
    """By brute force, over the pairs of a positive and a negative row that share a stratum."""
    signs = [
        np.sign(np.subtract.outer(*(own[score][own.label == label].to_numpy() for label in (1, 0)))).ravel()
        for _, own in rows.dropna(subset=score).groupby(stratum)
    ]
    return (np.concatenate(signs).mean() + 1) / 2


def csv_rows(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def outcome(folder):
    """Everything that a run computed."""
    names = ("trials.csv", "predictions.csv", "model/weights.safetensors", "model/model.json")
    names += tuple(str(file.relative_to(folder)) for file in Path(folder).glob("models/*/*"))
    metrics = json.loads((Path(folder) / "metrics.json").read_text())
    return {name: (Path(folder) / name).read_bytes() for name in names} | {"metrics": metrics}
