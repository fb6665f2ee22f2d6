"""The GSO-ELM study from the data file to the finished run folder."""

from dataclasses import replace
from typing import Any

from conf.settings import ElmRun
from data.cohort import Cohort
from elm.track import describe_selection, fit_elm
from evaluation.measures import TestSums
from evaluation.metrics import Metrics
from evaluation.outcomes import Grouping
from evaluation.requirements import require_sound_data
from evaluation.results import assemble
from evaluation.summary import summarise
from exchange.federation import LocalFederation
from learners.saved import SavedModel, describe_saved, save_models
from learners.scoring import Score, importance_of_first
from reporting.outputs import run_once
from reporting.row_outputs import with_row_facts, write_predictions
from runs.files import as_columns, write_csv
from runs.folder import RunFolder
from runs.progress import Progress

FAMILY = "gso_elm"


def _study(settings: ElmRun, cohort: Cohort, folder: RunFolder) -> Metrics:
    schema, plan, sites = cohort.dataset.schema, cohort.plan, list(cohort.rows_by_site)
    summary = summarise(cohort.sites, plan, sites)
    require_sound_data(schema, summary, sites, settings.allow)
    progress = Progress(len(plan.trained))
    progress.advance(0)
    fits = {}
    for split in plan.trained:
        fits[split] = fit_elm(cohort, split, settings, folder)
        progress.label = f"{split.name}: best J {fits[split].search['fitness']:.4f}"
        progress.advance(1)

    final = fits[plan.final]
    task = Score(
        plan.tested, {FAMILY: [fits[own].model for own in plan.tested]}, Grouping(sites, final.population.age_thirds)
    )
    scored, importance = task.scored(cohort.sites), importance_of_first(LocalFederation(cohort.sites), task)
    metrics = assemble(settings, schema, plan, summary, TestSums.of(scored), importance)
    models = {FAMILY: SavedModel(final.model, schema, final.population)}
    save_models(models, FAMILY, folder.path)
    write_csv(folder.path / "trials.csv", as_columns([trial for fit in fits.values() for trial in fit.trials]))
    write_predictions(folder.path / "predictions.csv", cohort, scored)
    metrics = describe_saved(with_row_facts(metrics, cohort), models, FAMILY, final.wanted_sensitivity)
    return replace(metrics, selection=describe_selection(fits))


def run_study(settings: ElmRun) -> dict[str, Any]:
    """Runs or resumes the study, and gives the content of its metrics.json."""
    return run_once(settings, _study)
