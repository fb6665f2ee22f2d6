"""How a masked round grows from 3 to 20 real sites, and a whole study of 50. The sites share two processes."""

import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.real_sites import federation, time_rounds, trainer_on
from benchmarks.timing import timed
from conf.deployment import DeployedRun
from runs.arguments import quoted
from runs.command import compose
from server.deployment.run import run_study

ROWS, ROUNDS = 60, 5


def halves(count):
    names = [f"site{number:02}" for number in range(count)]
    return names[::2], names[1::2]


def superlink_seconds():
    (process,) = (p for p in psutil.Process().children() if "flower-superlink" in " ".join(p.cmdline()))
    return sum(process.cpu_times()[:2])


def main(root):
    for count in (3, 10, 20):
        (own := root / str(count)).mkdir()
        with federation(own, halves(count), ROWS) as (folder, sites), sites:
            with trainer_on(folder, compose("deploy_run", DeployedRun, [])) as trainer:
                seconds, _ = time_rounds(trainer, ROUNDS, (time.perf_counter, time.process_time, superlink_seconds))
            wall, run, superlink = np.median(seconds, axis=0)
            print(f"{count} sites: {wall:.2f} s a round; CPU {run:.2f} s in the run, {superlink:.2f} s in serve")
    with federation(root, halves(50), ROWS) as (folder, sites), sites:
        study = ["search=none", "federation.rounds=2", quoted("folder", folder.path), quoted("out", root / "study")]
        seconds, _ = timed(run_study, compose("deploy_run", DeployedRun, study))
        models = len(list(root.glob("site*/results/*/report.html")))
        print(f"50 sites: a study of one candidate and two rounds took {seconds:.0f} s; {models} have their report")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
