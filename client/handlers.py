"""How sites answer each task. Sites hosted together are trained together, and their answers summed."""

from dataclasses import dataclass, field
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np
from flwr.app import RecordDict

from client import messages
from client.network import Network
from client.scoring import calibrated_log_odds, flat_log_odds
from client.tasks import LARGEST_SUM, Census, FoldModels, NewtonStep, Score, Statistics, Task, Train, Validate
from client.training import Learner, Lesson, train_round
from data.encoding import Preprocessor
from data.records import Records, concatenate
from data.splitting import Split
from evaluation.census import take_census, training_sums
from evaluation.counts import BINS, crosstab, to_bins
from evaluation.importance import importance_sums
from evaluation.site import Site
from evaluation.tally import Scores, tally
from runs.arrays import Array, Sums, add_up, log_losses, sigmoid
from runs.errors import UserError
from runs.seeds import digest, stream


@dataclass
class _Encoded:
    split: Split
    records: Records
    folds: Array
    inputs: dict[Preprocessor, Array] = field(default_factory=dict)


_encoded: WeakKeyDictionary[Site, _Encoded] = WeakKeyDictionary()


def _training_rows(site: Site, task: FoldModels) -> tuple[Array, Array, Array]:
    """Inputs, labels and inner folds. They are kept from round to round, for one split at a time."""
    if site not in _encoded or _encoded[site].split != task.split:
        _encoded[site] = _Encoded(task.split, *site.training(task.split))
    kept = _encoded[site]
    if (inputs := kept.inputs.get(task.preprocessor)) is None:
        inputs = kept.inputs[task.preprocessor] = task.preprocessor.transform(kept.records.values).astype(np.float32)
    return inputs, kept.records.labels, kept.folds


def _together(sites: list[Site], task: FoldModels) -> tuple[Array, Array, list[Array]]:
    inputs, labels, folds = zip(*(_training_rows(site, task) for site in sites), strict=True)
    return np.concatenate(inputs), np.concatenate(labels), list(folds)


def _train(sites: list[Site], task: Train, weights: Array) -> Sums:
    """Changes in the weights times training rows, so that their sum over sites gives FedAvg."""
    inputs, labels, folds = _together(sites, task)
    starts = np.cumsum([0, *map(len, folds)])
    key = digest(task.split.seed, task.split.name, task.candidate, task.round)
    learners = [
        Learner(start + np.flatnonzero(own != fold), stream(key, fold, site.name))
        for fold in task.folds
        for site, own, start in zip(sites, folds, starts, strict=False)
    ]
    network = Network(task.candidate, inputs.shape[1])
    lesson = Lesson(network, task.epochs, task.class_weights, task.proximal_mu, task.device)
    trained = train_round(lesson, np.repeat(weights, len(sites), axis=0), learners, inputs, labels)
    changes = trained.reshape(len(weights), len(sites), -1)
    rows = np.array([len(learner.rows) for learner in learners], dtype=np.float32).reshape(changes.shape[:2])
    with np.errstate(all="ignore"):
        changes -= weights[:, None]
        update = np.einsum("fs,fsw->fw", rows, changes)
    failed = ~(np.abs(update) < LARGEST_SUM).all(axis=1)
    update[failed] = 0
    return {"update": update, "rows": rows.sum(axis=1, dtype=np.int64), "failures": failed.astype(np.int64)}


def _validate(sites: list[Site], task: Validate, weights: Array) -> Sums:
    inputs, labels, own_folds = _together(sites, task)
    folds = np.concatenate(own_folds)
    if task.on_own_rows:
        own = folds != task.folds[0]
        inputs, labels, folds = inputs[own], labels[own], np.full(own.sum(), task.folds[0])
    odds = np.zeros(len(labels))
    for fold, fold_weights in zip(task.folds, weights, strict=True):
        odds[folds == fold] = flat_log_odds(task.candidate, fold_weights, inputs[folds == fold])
    failed = not np.abs(odds).sum() < LARGEST_SUM / 2  # the loss may exceed the odds a little
    odds = np.zeros_like(odds) if failed else odds
    sums = {
        "rows": np.array([len(labels)]),
        "correct": np.array([np.count_nonzero((odds + task.offset >= 0) == labels)]),
        "loss": np.array([log_losses(odds + task.offset, labels).sum()]),
        "failures": np.array([int(failed)]),
    }
    return sums | ({"bins": crosstab((2, BINS), labels, to_bins(odds))} if task.with_bins else {})


def _newton_step(sites: list[Site], task: NewtonStep, weights: Array) -> Sums:
    inputs, labels, own_folds = _together(sites, task)
    design, folds = np.column_stack([inputs, np.ones(len(inputs))]), np.concatenate(own_folds)
    gradients, hessians = [], []
    for fold, coefficients in zip(task.folds, weights, strict=True):
        x, y = design[folds != fold], labels[folds != fold]
        p = sigmoid(x @ coefficients)
        gradients.append((p - y) @ x)
        hessians.append(x.T * (p * (1 - p)) @ x)
    return {"gradient": np.array(gradients), "hessian": np.array(hessians)}


def _score(sites: list[Site], task: Score) -> Sums:
    by_split = [[site.test(split) for site in sites] for split in task.splits]
    tested = list(map(concatenate, by_split))
    scores = {}
    for name, models in task.models.items():
        odds = [calibrated_log_odds(model, rows.values) for model, rows in zip(models, tested, strict=True)]
        flags = [part >= model.decision.threshold for model, part in zip(models, odds, strict=True)]
        scores[name] = Scores(np.concatenate(odds), np.concatenate(flags))
    positions = [task.grouping.sites.index(site.name) if task.grouping.sites else 0 for site in sites]
    site_of_row = np.concatenate([np.repeat(positions, list(map(len, parts))) for parts in by_split])
    importance = add_up(
        importance_sums(partial(calibrated_log_odds, model), model.preprocessor, rows, stream(split, site.name))
        for split, model, parts in zip(task.splits, next(iter(task.models.values())), by_split, strict=True)
        for site, rows in zip(sites, parts, strict=True)
    )
    return tally(sites[0].schema, concatenate(tested), site_of_row, scores, task.grouping) | importance


def answer_task(sites: list[Site], task: Task, arrays: Sums) -> Sums:
    match task:
        case Census():
            if digest(sites[0].schema) != task.schema_digest:
                raise UserError(f"{sites[0].name} has another schema than the coordinator.")
            return take_census(sites, task.protocol, task.sites)
        case Statistics():
            return add_up(training_sums(site, task.split) for site in sites)
        case Train():
            return _train(sites, task, arrays["weights"])
        case Validate():
            return _validate(sites, task, arrays["weights"])
        case NewtonStep():
            return _newton_step(sites, task, arrays["weights"])
        case Score():
            return _score(sites, task)


def answer(sites: list[Site], content: RecordDict) -> RecordDict:
    tasks = messages.read_request(content)
    answers = {name: answer_task(sites, task, arrays) for name, (task, arrays) in tasks.items()}
    return messages.reply([site.name for site in sites], answers)
