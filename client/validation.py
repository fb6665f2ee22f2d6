"""Tests a saved model on a labelled file, into a run folder with the same report as a study's."""

from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from client.predictor import Predictor
from client.recalibration import cross_fitted, fit_adjustment, require_enough_people, with_adjustment
from conf.validate import Validate
from data.loading import Dataset, load_files
from data.partition import own_sites
from data.schema import Label, Schema
from data.split_plans import SplitPlan
from data.splitting import Split
from evaluation.findings import SampleSize, Validation
from evaluation.measures import TestSums, model_results
from evaluation.metrics import CHOSEN, RECALIBRATED, Metrics, ModelResults, read_metrics
from evaluation.outcomes import Grouping, ScoredRows
from evaluation.requirements import require_sound_data
from evaluation.results import Design, assemble, setting_of
from evaluation.summary import describe_population, summarise, training_sums
from exchange.federation import LocalFederation
from learners.saved import MODEL_FILES, describe_saved, save_model
from learners.scoring import Score, importance_of_first
from reporting.outputs import finish_once
from reporting.row_outputs import write_scored_rows
from runs.arrays import Array, add_up
from runs.errors import UserError
from runs.folder import RunFolder, identity_of
from runs.progress import say
from runs.seeds import digest

FOLDS = 5  # that judge an adjustment


def _schema_of_the_file(model: Predictor) -> Schema:
    """The model's, except that a real clinic's label is neither synthetic nor, unless it proves so, a cut-off."""
    schema = model.schema
    if schema.synthetic or model.population.label_cutoff:
        return replace(schema, synthetic=False, label=replace(schema.label, meaning=Label.meaning))
    return schema


def _learned_from(model: Predictor, dataset: Dataset) -> bool:
    """Whether the run around the model's folder, if it is still there, trained on this very file."""
    folder = model.folder.resolve()
    run = RunFolder(folder.parent.parent if folder.parent.name == "models" else folder.parent)
    with suppress(UserError, OSError):
        metrics = read_metrics(run.metrics())
        if not metrics.validation or metrics.validation.recalibration:
            files = metrics.data.files[: -1 if metrics.evaluation.external_data else None]
            return any(file["sha256"].split()[0] == dataset.files[0].sha256.split()[0] for file in files)
    return False


def _origin(model: Predictor, dataset: Dataset) -> Validation:
    population = model.population
    return Validation(
        training_rows=population.rows,
        training_prevalence=population.prevalence,
        training_ages=model.ages,
        training_label=population.label_cutoff or model.schema.label.meaning,
        trained_on_synthetic=model.schema.synthetic,
        trained_on_this_file=_learned_from(model, dataset),
        rows_of_other_ages=int(model.outside_its_ages(dataset.records.values).sum()),
    )


def _adjusted_results(metrics: Metrics, scored: ScoredRows, folds: Array) -> ModelResults:
    """Adjusting keeps the order of the risks, so the AUC is the model's own. Each fold's line would only blur it."""
    rows = replace(scored.rows, fold=folds, folds=FOLDS)
    sums = TestSums.of(ScoredRows(rows, {RECALIBRATED: scored.scores[RECALIBRATED]}, scored.grouping))
    own, main = (
        model_results(rows.schema, sums, setting_of(metrics.data, metrics.evaluation))[RECALIBRATED],
        metrics.main,
    )
    return replace(
        own,
        auc=main.auc,
        intervals=own.intervals | {"auc": main.intervals["auc"]},
        versus={n: replace(v, auc=main.versus[n].auc, verdict=main.versus[n].verdict) for n, v in own.versus.items()},
        curves={name: curve for name, curve in own.curves.items() if name not in ("roc", "precision_recall")},
    )


def _validate(settings: Validate, model: Predictor, dataset: Dataset, folder: RunFolder) -> Metrics:
    schema, rows_by_site = dataset.schema, own_sites(dataset, by_file=False)
    sites, names = list(rows_by_site), [site.name for site in rows_by_site]
    everyone, in_folds = Split("validation", settings.seed, FOLDS, (1.0,)), Split("adjustment", settings.seed, FOLDS)
    summary = summarise(sites, plan := SplitPlan((everyone,), everyone), names)
    require_sound_data(schema, summary, names, settings.allow)
    here = describe_population(schema, add_up(training_sums(site, in_folds) for site in sites))

    task = Score(plan.tested, {CHOSEN: [model.saved.fitted]}, Grouping(names, here.age_thirds))
    scored, importance = task.scored(sites), importance_of_first(LocalFederation(sites), task)
    # A report goes to other people, who have no use for this machine's paths.
    shown = identity_of(settings) | {"model": None, "input": None}
    design = Design(
        "file", "validation", None, None, settings.prevalence, settings.seed, shown, model.population.prevalence
    )
    metrics = assemble(design, schema, plan, summary, TestSums.of(scored), importance)

    models, origin = {CHOSEN: model.saved}, _origin(model, dataset)
    if settings.recalibrate:
        records, log_odds = scored.rows.records, scored.scores[CHOSEN].log_odds
        require_enough_people(records, folds := np.concatenate([site.roles(in_folds) for site in sites]))
        unseen = cross_fitted(schema, records, log_odds, folds, settings.threshold)
        scored = replace(scored, scores=scored.scores | {RECALIBRATED: unseen})
        metrics = replace(metrics, models=metrics.models | {RECALIBRATED: _adjusted_results(metrics, scored, folds)})
        adjustment = fit_adjustment(schema, records, log_odds, settings.threshold)
        copy = replace(
            model.saved,
            fitted=with_adjustment(model.saved.fitted, adjustment),
            schema=replace(model.schema, label=schema.label),
            population=replace(model.population, prevalence=here.prevalence, label_cutoff=here.label_cutoff),
        )
        models = {RECALIBRATED: copy} | models
        origin = replace(origin, recalibration=(adjustment.slope, adjustment.intercept))

    save_model(models.get(RECALIBRATED, model.saved), folder.path / "model")
    positions = np.concatenate(list(rows_by_site.values()))
    write_scored_rows(folder.path / "predictions.csv", scored, dataset.ids, positions, [everyone.name])
    return replace(
        describe_saved(metrics, models, CHOSEN, None),
        delivered=model.saved.fitted.kind,
        verdict=None if origin.trained_on_this_file else metrics.verdict,
        data=replace(metrics.data, files=[asdict(file) for file in dataset.files]),
        sample_size=SampleSize(None, metrics.sample_size.verdict if metrics.sample_size else None),
        validation=origin,
    )


def validate(settings: Validate) -> dict[str, Any]:
    """Runs the validation unless its folder holds it already, and gives the content of metrics.json."""
    model = Predictor(settings.model)
    reading = replace(model.located(settings), path=(settings.input,))
    dataset = load_files(reading, _schema_of_the_file(model), prefix="")
    say(f"{Path(settings.input).name}: {len(dataset.records):,} rows with a label")
    for note in (note for file in dataset.files for note in file.notes):
        say(f"  {note}")
    checksums = [dataset.files[0].sha256, digest(*((model.folder / name).read_bytes() for name in MODEL_FILES))]
    return finish_once(settings, checksums, partial(_validate, settings, model, dataset))
