"""What differential privacy costs in AUC, beside diffprivlib and Opacus. `make bench-privacy` runs it.

Every AUC is taken without noise: on the test people of a real data set, and on 20,000 fresh people for `demo`.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure

from benchmarks.privacy_cases import Case
from benchmarks.privacy_opacus import opacus_auc
from learners.private.inputs import from_schema

EPSILONS = (0.3, 1.0, 3.0, 10.0)
DATA = ("ist", "demo", "waldren", "polish")
PANELS = ("Regression", "CNN–LSTM")
STYLES = {"fedscreen": "C0o-", "diffprivlib": "C1s-", "Opacus": "C2^-", "no noise": "k--", "the score": "k:"}


def diffprivlib_aucs(case, python):
    """Rows of ε, penalty and AUC. It gets the score as an input too, and each input scaled by the schema."""
    columns, training = from_schema(case.schema), case.sides["training"]
    with tempfile.TemporaryDirectory() as folder:
        np.savez(
            file := Path(folder) / "rows.npz",
            inputs=columns.transform(training.values),
            labels=training.labels,
            test_inputs=columns.transform(case.test.values),
            test_labels=case.test.labels,
            longest=np.sqrt(len(case.schema.fields) + len(columns.sums)),
            epsilons=EPSILONS,
            seed=case.seed,
        )
        script = Path(__file__).with_name("privacy_diffprivlib.py")
        printed = subprocess.run([python, "-I", script, file], stdout=subprocess.PIPE, text=True, check=True).stdout
    return np.array(printed.split(), dtype=float).reshape(-1, 3)


def measure(case, with_network, python):
    """Rows of panel, model, ε, penalty and AUC."""
    references = {"no noise": case.plain_auc(), "the score": case.score_auc()}
    rows = [("Regression", "diffprivlib", *row) for row in diffprivlib_aucs(case, python)]
    for epsilon in EPSILONS:
        panels = {"Regression": {"fedscreen": case.private_auc(epsilon)}}
        if with_network:
            panels["CNN–LSTM"] = {
                "fedscreen": case.private_auc(epsilon, "cnn_lstm"),
                "Opacus": opacus_auc(case, epsilon),
            }
        rows += [
            (panel, model, epsilon, 0, auc)
            for panel, own in panels.items()
            for model, auc in (own | references).items()
        ]
    return pd.DataFrame(rows, columns=["panel", "model", "ε", "penalty", "AUC"]).assign(data=case.name)


def mean_aucs(rows):
    """In diffprivlib's favour, it gets at each ε the penalty whose test AUC is best."""
    by_penalty = rows.groupby(["panel", "data", "model", "ε", "penalty"]).AUC.mean()
    return by_penalty.groupby(["panel", "data", "model", "ε"]).max().unstack().dropna()


def misses(table):
    ours = table.loc["Regression"].xs("fedscreen", level="model")
    floors = [("ist", "no noise", 0.01), ("demo", "no noise", 0.015), ("waldren", "the score", 0.01)]
    missed = [
        f"{data} at ε = 1 is over {gap} below {other}"
        for data, other, gap in floors
        if ours.loc[data, 1.0] < table.loc[("Regression", data, other), 1.0] - gap
    ]
    beaten = (ours <= table.loc["Regression"].xs("diffprivlib", level="model")).stack()
    return missed + [f"{data} at ε = {epsilon:g} does not beat diffprivlib" for data, epsilon in beaten[beaten].index]


def draw(table, path):
    figure = Figure((11, 5.6), layout="constrained")
    grid, lines = figure.subplots(len(PANELS), len(DATA), sharex=True), {}
    for row, panel in zip(grid, PANELS, strict=True):
        for axes, data in zip(row, DATA, strict=True):
            for model, aucs in table.loc[panel, data].iterrows():
                (lines[model],) = axes.plot(EPSILONS, aucs, STYLES[model], markersize=4, linewidth=1.2)
            axes.set(title=f"{panel}: {data}{' (synthetic)' * (data == 'demo')}", xscale="log")
            axes.set_xticks(EPSILONS, [f"{epsilon:g}" for epsilon in EPSILONS])
            axes.minorticks_off()
    figure.supxlabel("ε for the whole study")
    figure.supylabel("AUC")
    figure.legend([lines[model] for model in STYLES], STYLES, loc="outside upper center", ncols=len(STYLES))
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--network-seeds", type=int, default=3, help="at least 1")
    parser.add_argument("--first-seed", type=int, default=9000, help="seeds below 1000 were used for tuning")
    parser.add_argument("--diffprivlib", default=".venv/diffprivlib/bin/python")
    parser.add_argument("--figure", help="where to save the plot, such as docs/images/privacy-cost.svg")
    asked = parser.parse_args()
    cases = (
        (Case.of(data, asked.first_seed + n), n < asked.network_seeds) for data in DATA for n in range(asked.seeds)
    )
    result = mean_aucs(pd.concat(measure(*own, asked.diffprivlib) for own in cases))
    print(result.round(4).to_string())
    if asked.figure:
        draw(result, asked.figure)
    sys.exit("Missed:\n" + "\n".join(missed) if (missed := misses(result)) else 0)
