"""A study on real sites, from greeting them to the finished run folder and their copies of the model."""

import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from client.deployment.keys import read_key
from client.deployment.protocol import Delivery
from conf.deployment import DeployedRun
from learners.cnn_lstm.rounds import Trainer
from learners.cnn_lstm.space import decode
from learners.cnn_lstm.stopping import check_rounds
from reporting.outputs import finish_once
from reporting.wording import Metrics
from runs.folder import RunFolder
from runs.privacy import quieten_flower_log
from runs.progress import duration, say
from runs.seeds import stream
from server.deployment.courier import Courier
from server.deployment.federation import DeployedFederation
from server.deployment.grid import link_grid
from server.deployment.home import open_home
from server.study import FederatedStudy

SHARE_TRAINED_WHEN_STOPPING_EARLY = 0.3
OTHER_EXCHANGES = 12  # for each split: the logistic regression, calibration and the test


def expected_seconds(study: FederatedStudy) -> float:
    """From one trial round of one candidate and one of a whole generation, whose results are dropped."""
    settings, trainer = study.settings, Trainer(study.training(study.plan.final))
    size, generations = settings.search_size
    positions = stream("trial round").random((size, len(settings.model.searched)))
    jobs = [trainer.job(decode(settings.model, position)) for position in positions]
    seconds = []
    for tried in (jobs[:1], jobs):
        started = time.monotonic()
        trainer.advance(tried, 1)
        seconds.append(time.monotonic() - started)
    one, rounds, checks = min(seconds), settings.federation.rounds, len(check_rounds(settings))
    others = (seconds[1] - one) * (SHARE_TRAINED_WHEN_STOPPING_EARLY if checks else 1)
    generation = rounds * (one + others) + (checks + 1) * one
    return len(study.plan.trained) * (generations * generation + (rounds + OTHER_EXCHANGES) * one)


def _study(study: FederatedStudy, federation: DeployedFederation, settings: DeployedRun, folder: RunFolder) -> Metrics:
    say(f"{study.summary['labels'].sum():,} rows at {', '.join(federation.sites)}.")
    say(f"Writing to {settings.out}. If stopped, the same command with this out= resumes.")
    say(f"From start to end, expect about {duration(expected_seconds(study))}.")
    study.fit(folder)
    metrics = study.results(folder, study.test())
    shared = replace(settings, out="", folder="")  # this machine's paths are not the sites' business
    tasks = study.summary_task, study.score_task
    # Before the run counts as finished, so that resuming serves a site that missed the model.
    title = Path(settings.out).resolve().name
    federation.deliver(Delivery(title, federation.sites, study.model, shared, *tasks, metrics["searches"]))
    return metrics | {"deployment": {"sites": federation.sites, "masked": federation.masked}}


def run_study(settings: DeployedRun) -> Metrics:
    quieten_flower_log()
    home = open_home(settings.folder)
    sites = home.roster().sites
    settings = replace(settings, federation=replace(settings.federation, clients=len(sites)))
    with link_grid(home) as grid:
        courier = Courier(grid, read_key(home.signing_key), sites, settings.deadline)
        federation = DeployedFederation(courier, home.invitation.schema, settings.masking)
        study = FederatedStudy(federation, settings, home.invitation.schema)
        checksums = [*study.checksums, *courier.fingerprints.values()]
        return finish_once(settings, checksums, partial(_study, study, federation, settings))
