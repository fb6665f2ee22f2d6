"""The GSO-ELM study from the data file to the finished run folder."""

from functools import partial

from conf.settings import ElmRun
from data.cohort import Cohort
from elm.track import describe_selection, fit_elm
from evaluation.importance import importance_sums
from evaluation.outcomes import Grouping
from evaluation.results import assemble
from evaluation.summary import require_test_rows, summarise
from learners.registry import calibrated_log_odds
from learners.row_scores import count_rows, score_rows
from learners.saved import SavedModel, save_model
from reporting.outputs import add_rows, run_once
from reporting.wording import Metrics
from runs.arrays import add_up
from runs.files import as_columns, write_csv
from runs.folder import RunFolder
from runs.progress import Progress
from runs.seeds import stream


def _study(settings: ElmRun, cohort: Cohort, folder: RunFolder) -> Metrics:
    schema, protocol, sites = cohort.dataset.schema, cohort.plan, list(cohort.rows_by_site)
    summary = summarise(cohort.sites, protocol, sites)
    require_test_rows(summary)
    progress = Progress(len(protocol.trained))
    progress.advance(0)
    fits = {}
    for split in protocol.trained:
        fits[split] = fit_elm(cohort, split, settings, folder)
        progress.label = f"{split.name}: best J {fits[split].search['fitness']:.4f}"
        progress.advance(1)

    final, models = fits[protocol.final], [fits[split].model for split in protocol.tested]
    grouping = Grouping(sites, final.population.age_thirds)
    scores = {"gso_elm": score_rows(cohort, calibrated_log_odds, models)}
    importance = add_up(
        importance_sums(partial(calibrated_log_odds, model), model.preprocessor, cohort.test(split), stream(split))
        for split, model in zip(protocol.tested, models, strict=True)
    )
    metrics = assemble(
        settings, schema, protocol, grouping, summary, count_rows(cohort, scores, grouping) | importance, "gso_elm"
    )
    save_model(SavedModel(final.model, schema, final.population), folder.path / "model")
    write_csv(folder.path / "trials.csv", as_columns([trial for fit in fits.values() for trial in fit.trials]))
    add_rows(folder, metrics, cohort, scores)
    return metrics | {"selection": describe_selection(list(fits), list(fits.values()))}


def run_study(settings: ElmRun) -> Metrics:
    return run_once(settings, _study)
