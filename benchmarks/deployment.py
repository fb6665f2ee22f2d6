"""Seconds per round in a real federation of three sites on this machine, beside a stock Flower app.

Both use the same SuperLink, keys and rows. Stock nodes must fetch their bundle, so they bypass nginx.
"""

import os
import pickle
import subprocess
import sys
import sysconfig
import tempfile
import time
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from flwr.app import ArrayRecord
from flwr.serverapp.strategy import FedAvg
from flwr.superlink.grid import HttpGrid

from benchmarks.plain import PlainNetwork
from benchmarks.synthetic import write_questionnaires
from benchmarks.timing import timed
from client.deployment.keys import read_key
from conf.deployment import Create, DeployedRun, Enrol
from conf.reading import Reading
from data.loading import load_files
from data.site import Site
from learners.cnn_lstm.rounds import Trainer
from learners.cnn_lstm.search import cross_validate
from learners.cnn_lstm.space import decode
from runs.command import compose
from runs.privacy import quieten_flower_log
from server.app_config import app_config
from server.deployment.administration import enrol
from server.deployment.courier import Courier
from server.deployment.federation import DeployedFederation
from server.deployment.grid import link_grid
from server.deployment.home import create_home
from server.deployment.serving import serving
from server.services import free_port
from server.study import FederatedStudy

SITES, ROWS, TIMED_ROUNDS = ("north", "south", "west"), 350, 4


@contextmanager
def running(lines, folder):
    scripts = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    processes = [
        subprocess.Popen(line, env=os.environ | {"PATH": scripts, "FLWR_HOME": str(folder / site / "flower")}, **quiet)
        for site, line in zip(SITES, lines, strict=True)
    ]
    try:
        yield
    finally:
        for process in processes:
            process.terminate()
            process.wait()


def ours(home, masked):
    """A round of one candidate with its validation, and a generation of ten. Also gives their trainer."""
    settings = compose("deploy_run", DeployedRun, ["search.stop_early=false"])
    one = decode(compose("deploy_run", DeployedRun, ["search=none"]).model, np.empty(0))
    ten = [decode(settings.model, at) for at in np.random.default_rng(0).random((10, len(settings.model.searched)))]
    with link_grid(home) as grid:
        courier = Courier(grid, read_key(home.signing_key), home.roster().sites, settings.deadline)
        schema = home.invitation.schema
        study = FederatedStudy(DeployedFederation(courier, schema, masked), settings, schema)
        trainer = Trainer(study.training(study.plan.final))
        jobs = [trainer.job(one)]
        rounds = [
            timed(trainer.advance, jobs, n + 1)[0] + timed(trainer.validate, jobs)[0] for n in range(TIMED_ROUNDS)
        ]
        return np.mean(rounds), timed(cross_validate, trainer, ten, 1, [])[0], trainer, jobs[0]


def stock(home, folder, trainer, job):
    """Seconds for a round of one model, with and without evaluation, after one to install the bundle."""
    candidate, lines = SimpleNamespace(**asdict(job.network.candidate)), []
    for site in SITES:
        records = load_files(Reading(path=(str(folder / f"{site}.csv"),)), home.invitation.schema).records
        training, folds = Site(site, home.invitation.schema, records).training(trainer.split)
        own, rows = training[folds != 0], folder / f"{site}.pickle"
        inputs = job.preprocessor.transform(own.values).astype("f")
        rows.write_bytes(pickle.dumps((candidate, inputs, own.labels.astype(int))))
        line = ["flower-supernode", "--superlink", f"127.0.0.1:{home.port_file.read_text()}"]
        line += ["--root-certificates", home.authority, "--auth-supernode-private-key", folder / site / "key"]
        lines.append([*line, "--host", "127.0.0.1", "--port", str(free_port()), "--node-config", f'rows="{rows}"'])
    files = {name: (Path(__file__).parent / name).read_bytes() for name in ("plain.py", "stock_client.py")}
    files["pyproject.toml"] = app_config("", 0).replace("client.app:", "stock_client:").encode()
    first = ArrayRecord(PlainNetwork(candidate, job.network.steps).state_dict())
    with running(lines, folder), link_grid(home, files) as grid:
        grid.__class__ = HttpGrid

        def run(rounds, evaluated):
            strategy = FedAvg(fraction_evaluate=evaluated, min_train_nodes=3, min_available_nodes=3)
            result = strategy.start(grid, first, rounds)
            assert len(result.train_metrics_clientapp) == rounds, "the stock nodes failed"

        run(1, 0.0)
        return [timed(run, TIMED_ROUNDS, evaluated)[0] / TIMED_ROUNDS for evaluated in (1.0, 0.0)]


def main(folder):
    quieten_flower_log()
    home = create_home(Create(str(folder / "home"), f"127.0.0.1:{free_port()}", None, Reading(schema="qchat10")))
    join = [sys.executable, "-m", "client.join", f"invitation={home.invitation_file}", "accept_unmasked=true"]
    tables = {site: write_questionnaires(folder / f"{site}.csv", ROWS, seed) for seed, site in enumerate(SITES)}
    joins = [[*join, f"name={site}", f"folder={folder / site}", f"data.path={tables[site]}"] for site in SITES]
    with serving(home):
        with running(joins, folder):
            for site in SITES:
                while not (request := folder / site / "request.json").exists():
                    time.sleep(0.1)
                enrol(Enrol(str(home.path), str(request)))
            measured = {"unmasked": ours(home, False), "masked": ours(home, True)}
        trainer, job = measured["masked"][2:]
        with_evaluation, training_only = stock(home, folder, trainer, job)
    one_training = (trainer.settings.federation.rounds - 1) * training_only + with_evaluation
    generation = 10 * trainer.split.inner_folds * one_training
    print(f"stock Flower: {with_evaluation:.1f} s a round ({training_only:.1f} s without evaluation)")
    print(f"stock Flower, 10 candidates × 3 folds × 20 rounds, estimated from that: {generation:.0f} s")
    for name, (one, ten, *_) in measured.items():
        print(f"{name}: {one:.2f} s a round, {with_evaluation / one:.1f}×", end="; ")
        print(f"{ten:.1f} s a generation, {generation / ten:.0f}×")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
