"""Scores for each test row, which only a simulation may gather. These functions run on the workers.

Each gives the log-odds of a split's test rows, site by site.
"""

import numpy as np

from conf.settings import Simulate
from data.records import Records, concatenate
from data.site import Site
from data.splitting import Split
from learners.cnn_lstm.rounds import Job
from learners.model import Fitted
from learners.registry import calibrated_log_odds
from runs.arrays import Array
from runs.seeds import stream


def federated(sites: list[Site], model: Fitted, values: Array) -> Array:
    return calibrated_log_odds(model, values)


def _separately(parties: dict[str, tuple[Records, Records]], split: Split, job: Job, settings: Simulate) -> Array:
    """Each party trains the winner on its own rows, as long as the federation did, and scores its own.

    One class alone gives no model, only a constant that ranks that party's test rows by chance.
    """
    from learners.cnn_lstm.stack import log_odds
    from learners.cnn_lstm.training import LocalModel, LocalTraining, train_round  # loads torch

    training = concatenate([own for own, _ in parties.values()])
    inputs = job.preprocessor.transform(training.values).astype(np.float32)
    rows = np.split(np.arange(len(training)), np.cumsum([len(own) for own, _ in parties.values()])[:-1])
    members = [LocalModel(own, stream(split, "separately", name)) for name, own in zip(parties, rows, strict=True)]
    local = LocalTraining(job.network, settings.federation.local_epochs, job.class_weights, device=settings.device)
    weights = np.repeat(job.weights[:1], len(parties), axis=0)
    for _ in range(settings.federation.rounds):
        weights = train_round(local, weights, members, inputs, training.labels)
    scores = [
        log_odds(job.network, own_weights, job.preprocessor.transform(test.values))
        if len(np.unique(own.labels)) == 2
        else np.full(len(test), np.nan)
        for own_weights, (own, test) in zip(weights, parties.values(), strict=True)
    ]
    return np.asarray(np.concatenate(scores) + job.offset)


def pooled(sites: list[Site], split: Split, job: Job, settings: Simulate) -> Array:
    training = concatenate([site.training(split)[0] for site in sites])
    return _separately({"all": (training, concatenate([site.test(split) for site in sites]))}, split, job, settings)


def site_alone(sites: list[Site], split: Split, job: Job, settings: Simulate) -> Array:
    return _separately({site.name: (site.training(split)[0], site.test(split)) for site in sites}, split, job, settings)
