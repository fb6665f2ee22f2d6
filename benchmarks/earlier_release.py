"""The default study of release 0.1 beside today's, on the same file."""

import compileall
import json
import shutil
import subprocess
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from benchmarks.timing import ALONE, time_command
from conf.settings import Simulate
from data.loading import load
from runs.command import compose

COMMIT = "b668175"


def check_out(folder):
    """Unpacks that commit from this checkout's history, compiled as an installation would be."""
    archive = folder / "earlier.zip"
    subprocess.run(["git", "archive", "--output", archive, COMMIT], cwd=Path(__file__).parents[1], check=True)
    shutil.unpack_archive(archive, folder / "earlier")
    compileall.compile_dir(folder / "earlier", quiet=2)
    return folder / "earlier"


def _described(spec):
    if spec.categories:
        return {"categories": {name: [] for name in spec.categories}}
    return {"range": list(spec.range), "unit": spec.unit}


def write_preset(folder, arguments, with_sites):
    """A preset as a plain CSV file and a schema that both releases read. Gives the table."""
    dataset = load(compose("simulate", Simulate, arguments).data)
    schema, frame = dataset.schema, pd.DataFrame(dataset.records.values, columns=list(dataset.schema.fields))
    for name, spec in schema.fields.items():
        frame[name] = frame[name].map(dict(enumerate(spec.categories))) if spec.categories else frame[name]
    frame = frame.assign(id=np.arange(len(frame)), label=dataset.records.labels)
    described = {"id": ["id"], "label": {"headers": ["label"]}, "synthetic": schema.synthetic}
    for part in ("items", "covariates"):
        described[part] = {name: _described(spec) for name, spec in getattr(schema, part).items()}
    if schema.score:
        described["score"] = {key: asdict(schema.score)[key] for key in ("cutoff", "items", "point_from")}
    if with_sites:
        frame["site"], described["site"] = dataset.sources, ["site"]
    (folder / "schema.yaml").write_text(yaml.safe_dump(described, sort_keys=False))
    frame.to_csv(folder / "all.csv", index=False, float_format="%g")
    return frame


def _auc(out, model):
    return json.loads((out / "metrics.json").read_text())["models"][model]["auc"]


def both_releases(earlier, folder, arguments, with_sites=False):
    """Today's timing and the earlier one, and each delivered model's test AUC.

    The releases split differently, so today's AUC is from a further run on the earlier one's split.
    """
    folder.mkdir()
    frame = write_preset(folder, arguments, with_sites)
    study = ["server.simulate", "data=file", f"data.schema={folder / 'schema.yaml'}"]
    study += ["federation.partition=column"] * with_sites
    whole = [*study, f"data.path={folder / 'all.csv'}"]
    now = time_command(*whole, f"out={folder / 'now'}")
    then = time_command(*whole, f"out={folder / 'then'}", cwd=earlier)

    tested = frame.id.isin(pd.read_csv(folder / "then" / "predictions.csv").id)
    for name, rows in (("training", ~tested), ("test", tested)):
        frame[rows].to_csv(folder / f"{name}.csv", index=False, float_format="%g")
    external = ["evaluation=external", "evaluation.data=file", f"evaluation.path={folder / 'test.csv'}"]
    time_command(*study, f"data.path={folder / 'training.csv'}", *external, *ALONE, f"out={folder / 'paired'}")
    return now, then, _auc(folder / "paired", "chosen"), _auc(folder / "then", "cnn_lstm")
