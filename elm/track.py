"""Selects features and fits the ELM on one split's pooled training rows."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from conf.settings import ElmRun
from data.cohort import Cohort
from data.encoding import Preprocessor, encode, fit_preprocessor
from data.scaling import Scaler
from data.splitting import Split
from elm.classifier import ELMClassifier
from elm.selector import GlowwormSelector
from evaluation.counts import BINS, crosstab, to_bins
from evaluation.requirements import require_trainable
from evaluation.summary import Population, describe_population, training_sums
from learners.calibration import fit_decision, threshold_for
from learners.model import Fitted
from runs.arrays import add_up
from runs.folder import RunFolder
from runs.seeds import digest, stream


@dataclass(frozen=True)
class ElmFit:
    """One split's model, with the record of its search."""

    model: Fitted
    population: Population
    wanted_sensitivity: float | None
    search: dict[str, Any]
    trials: list[dict[str, Any]]


def _fit(cohort: Cohort, split: Split, settings: ElmRun) -> ElmFit:
    schema, elm = cohort.dataset.schema, settings.elm
    training = cohort.training(split)
    sums = add_up(training_sums(site, split) for site in cohort.sites)
    require_trainable(split, sums)
    columns = fit_preprocessor(schema, sums, "all", "minmax").columns
    inputs = encode(columns, training.values)
    seed = int(stream(split.seed, "elm", split.name).integers(2**31))
    selector = GlowwormSelector(
        [column.field for column in columns],
        n_hidden=elm.hidden,
        alpha=elm.penalty,
        scaler=elm.scaler,
        tune_weights=elm.tune_weights,
        scoring=elm.scoring,
        size_penalty=elm.size_penalty,
        population=elm.population,
        iterations=elm.iterations,
        patience=elm.patience,
        n_repeats=elm.repeats,
        max_rows=elm.max_rows,
        activation=elm.activation,
        readout=elm.readout,
        balance=elm.balance,
        weight_scale=elm.weight_scale,
        cv=elm.folds,
        random_state=seed,
    ).fit(inputs, training.labels, training.block)

    kept = np.flatnonzero(selector.support_)
    preprocessor = Preprocessor(
        tuple(columns[index] for index in kept), Scaler.fit(selector.best_scaler_, inputs[:, kept])
    )
    classifier = ELMClassifier(**selector.best_params_, n_estimators=elm.ensemble, random_state=seed)
    classifier.fit(preprocessor.transform(training.values), training.labels, training.block)
    held, bins = training[classifier.out_of_fold_rows_], to_bins(classifier.out_of_fold_scores_)
    weighted, threshold = (
        crosstab((2, BINS), held.labels, bins, weights=held.weights),
        threshold_for(settings.threshold, schema, sums),
    )
    model = Fitted(
        "gso_elm",
        {"activation": elm.activation, "weight_scale": elm.weight_scale},
        preprocessor,
        fit_decision(classifier.out_of_fold_counts_, weighted, threshold),
        {"input": classifier.input_weights_, "output": classifier.output_weights_},
    )

    names = np.array(list(schema.fields), dtype=object)[selector.groups_]
    chosen = {"hidden": classifier.n_hidden, "penalty": classifier.alpha, "scaler": selector.best_scaler_}
    search = {
        "chosen": chosen | {"features": [list(schema.fields)[f] for f in sorted({columns[i].field for i in kept})]},
        "fitness": selector.best_score_,
        "best_by_generation": selector.history_,
        "frequency": dict(zip(names, selector.selection_frequency_.tolist(), strict=True)),
        "pareto": [
            {"size": p["size"], "score": p["score"], "features": list(names[p["kept"]])} for p in selector.pareto_
        ],
    }
    trials = [
        {
            "split": split.name,
            "repeat": t["repeat"],
            "features": " ".join(names[t["kept"]]),
            "hidden": t["n_hidden"],
        }
        | {"penalty": t["alpha"], "scaler": t["scaler"], "score": t["score"], "fitness": t["j"]}
        for t in selector.trials_
    ]
    return ElmFit(model, describe_population(schema, sums), threshold.sensitivity, search, trials)


def fit_elm(cohort: Cohort, split: Split, settings: ElmRun, folder: RunFolder) -> ElmFit:
    """The split's fit, or the one that an earlier attempt stored."""
    return folder.once(digest(split, "elm"), ElmFit, partial(_fit, cohort, split, settings))


def describe_selection(by_split: dict[Split, ElmFit]) -> dict[str, Any]:
    """The frequency is over all repeats of all splits."""
    fits = by_split.values()
    names = dict.fromkeys(name for fit in fits for name in fit.search["frequency"])
    return {
        "frequency": {name: float(np.mean([fit.search["frequency"].get(name, 0) for fit in fits])) for name in names},
        "runs": sum(len(fit.search["best_by_generation"]) for fit in fits),
        "searches": {split.name: fit.search for split, fit in by_split.items()},
    }
