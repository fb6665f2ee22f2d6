"""Seconds per round in a real federation of three sites on this machine, beside a stock Flower app.

Both use the same SuperLink, keys and rows. Stock nodes must fetch their bundle, so they bypass nginx.
`--no-stock` skips them.
"""

import pickle
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from flwr.app import ArrayRecord
from flwr.serverapp.strategy import FedAvg
from flwr.supercore.run import Run
from flwr.superlink.grid import HttpGrid

from benchmarks.plain import PlainNetwork
from benchmarks.real_sites import federation, running, time_rounds, trainer_on
from benchmarks.timing import timed
from conf.deployment import DeployedRun
from conf.reading import Reading
from data.loading import load_files
from data.site import Site
from learners.cnn_lstm.search import cross_validate
from learners.cnn_lstm.space import decode
from runs.command import compose
from server.app_config import app_config
from server.deployment.control import flower_run
from server.services import free_port

SITES, ROWS, TIMED_ROUNDS, TURNS = ("north", "south", "west"), 350, 4, 5


def ours(folder):
    """Without and with masks: a round of one candidate with its validation, and a generation of ten.

    The two take turns, so that other work on the machine slows both alike. Also gives a trainer and its job.
    """
    rounds, generations = {"unmasked": [], "masked": []}, {}
    for turn in range(TURNS):
        for name, times in rounds.items():
            settings = compose("deploy_run", DeployedRun, ["search.stop_early=false", f"masking={name == 'masked'}"])
            positions = np.random.default_rng(0).random((10, len(settings.model.searched)))
            with trainer_on(folder, settings) as trainer:
                seconds, job = time_rounds(trainer, TIMED_ROUNDS)
                times.extend(seconds[:, 0])
                if turn == 0:
                    ten = [decode(settings.model, position) for position in positions]
                    generations[name] = timed(cross_validate, trainer, ten, 1, [])[0]
    return {name: (np.median(rounds[name]), generations[name]) for name in rounds}, trainer, job


def stock(folder, root, trainer, job):
    """Seconds for a round of one model, with and without evaluation, after one to install the bundle."""
    candidate, lines = SimpleNamespace(**asdict(job.network.candidate)), []
    for site in SITES:
        records = load_files(Reading(path=(str(root / f"{site}.csv"),)), folder.invitation.schema).records
        training, folds = Site(site, folder.invitation.schema, records).training(trainer.split)
        own, rows = training[folds != 0], root / f"{site}.pickle"
        inputs = job.preprocessor.transform(own.values).astype("f")
        rows.write_bytes(pickle.dumps((candidate, inputs, own.labels.astype(int))))
        line = ["flower-supernode", "--superlink", f"127.0.0.1:{folder.port_file.read_text()}"]
        line += ["--root-certificates", folder.authority, "--auth-supernode-private-key", root / site / "key"]
        lines.append([*line, "--host", "127.0.0.1", "--port", str(free_port()), "--node-config", f'rows="{rows}"'])
    files = {name: (Path(__file__).parent / name).read_bytes() for name in ("plain.py", "stock_client.py")}
    files["pyproject.toml"] = app_config("", 0).replace("client.app:", "stock_client:").encode()
    first = ArrayRecord(PlainNetwork(candidate, job.network.steps).state_dict())
    with running(lines, root), flower_run(folder, files) as api:
        grid = HttpGrid(token="not used")
        grid._client = api._client
        grid.set_run(Run.create_empty(api.run_id))

        def run(rounds, evaluated):
            strategy = FedAvg(fraction_evaluate=evaluated, min_train_nodes=3, min_available_nodes=3)
            result = strategy.start(grid, first, rounds)
            assert len(result.train_metrics_clientapp) == rounds, "the stock nodes failed"

        run(1, 0.0)
        return [timed(run, TIMED_ROUNDS, evaluated)[0] / TIMED_ROUNDS for evaluated in (1.0, 0.0)]


def main(root, with_stock):
    with federation(root, [[site] for site in SITES], ROWS) as (folder, sites):
        with sites:
            measured, trainer, job = ours(folder)
        for index, name in enumerate(("round", "generation")):
            plain, masked = (times[index] for times in measured.values())
            print(f"a {name}: {plain:.2f} s unmasked, {masked:.2f} s masked, {masked / plain:.2f}×")
        if not with_stock:
            return
        with_evaluation, training_only = stock(folder, root, trainer, job)
    one_training = (trainer.settings.federation.rounds - 1) * training_only + with_evaluation
    generation = 10 * trainer.split.inner_folds * one_training
    print(f"stock Flower: {with_evaluation:.1f} s a round ({training_only:.1f} s without evaluation)")
    print(f"stock Flower, 10 candidates × 3 folds × 20 rounds, estimated from that: {generation:.0f} s")
    for name, (one, ten) in measured.items():
        print(f"{name}: {one:.2f} s a round, {with_evaluation / one:.1f}×", end="; ")
        print(f"{ten:.1f} s a generation, {generation / ten:.0f}×")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name), "--no-stock" not in sys.argv)
