"""A real federation on this machine, for the benchmarks. Run as a program, it hosts several sites in one process."""

import os
import subprocess
import sys
import sysconfig
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np

from benchmarks.synthetic import write_questionnaires
from client.deployment.joining import open_site
from client.deployment.node import SiteNode
from client.deployment.responder import Responder
from conf.deployment import Create, DeployedRun, Join
from conf.reading import Reading
from exchange.documents import Request, read_document
from learners.cnn_lstm.rounds import Trainer
from learners.cnn_lstm.space import decode
from runs.arguments import quoted
from runs.command import compose
from runs.errors import stop_on_sigterm
from runs.privacy import quieten_flower_log
from server.deployment.control import control, flower_run
from server.deployment.federation import DeployedFederation
from server.deployment.folder import create_folder
from server.deployment.run import propose
from server.deployment.serving import serving
from server.deployment.sites import RemoteSites
from server.services import free_port
from server.study import FederatedStudy


@contextmanager
def running(lines, root):
    """These programs, for as long as the block lasts."""
    scripts = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    with (root / "sites.log").open("a") as log:
        processes = [
            subprocess.Popen(
                line, env=os.environ | {"PATH": scripts, "FLWR_HOME": str(root / f"flower {n}")}, stdout=log, stderr=log
            )
            for n, line in enumerate(lines)
        ]
    try:
        yield
    finally:
        for process in processes:
            process.terminate()
            process.wait()


@contextmanager
def federation(root, groups, rows):
    """Serves a new federation. Gives its folder, and a block in which a process runs each group of sites."""
    quieten_flower_log()
    address = f"127.0.0.1:{free_port()}"
    folder = create_folder(Create(str(root / "federation"), address, None, Reading(schema="qchat10")))
    names = [name for group in groups for name in group]
    for seed, name in enumerate(names):
        write_questionnaires(root / f"{name}.csv", rows, seed)

    @contextmanager
    def sites():
        with running([[sys.executable, "-m", __name__, root, *group] for group in groups], root):
            while not all((root / name / "request.json").exists() for name in names):
                time.sleep(0.1)
            with folder.changing_roster() as roster, control(folder) as api:
                for name in names:
                    roster.enrol(read_document(root / name / "request.json", Request))
                api.admit(roster.keys)
            yield

    with serving(folder):
        yield folder, sites()


@contextmanager
def trainer_on(folder, settings, count=None):
    """A study of the first `count` sites, ready to train."""
    sites = list(folder.roster().sites.values())[:count]
    with flower_run(folder) as api:
        sums = DeployedFederation(RemoteSites(api, folder, sites, settings.deadline), propose(settings, sites))
        study = FederatedStudy(sums, settings, folder.invitation.schema)
        yield Trainer(study.training(study.plan.final))


def time_rounds(trainer, rounds, clocks=(time.perf_counter,)):
    """Each clock's seconds for each round of one candidate with its validation, after one to warm up."""
    job = trainer.job(decode(compose("deploy_run", DeployedRun, ["search=none"]).model, np.empty(0)))
    readings = []
    for number in range(rounds + 1):
        trainer.advance([job], number + 1)
        trainer.validate([job])
        readings.append([clock() for clock in clocks])
    return np.diff(readings, axis=0), job


def host(root, names):
    """Each site has its own key, folder and connection. They take turns to compute, as they share one core."""
    turn, answer = threading.Lock(), Responder.__call__

    def in_turn(site, message):
        with turn:
            return answer(site, message)

    Responder.__call__ = in_turn
    stop_on_sigterm()
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        for name in names:
            paths = {"invitation": "federation/invitation.json", "folder": name, "data.path": f"{name}.csv"}
            own = [f"name={name}", *(quoted(key, root / path) for key, path in paths.items())]
            site = stack.enter_context(open_site(compose("join", Join, [*own, "accept_unmasked=true", "approve=all"])))
            stack.callback((node := SiteNode(site))._disconnect)
            threading.Thread(target=node.run, daemon=True).start()
        threading.Event().wait()


if __name__ == "__main__":
    host(Path(sys.argv[1]), sys.argv[2:])
