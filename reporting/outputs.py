"""The course of any run: open its folder, do the study unless it is finished, and show the result."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from conf.settings import Study
from data.cohort import Cohort, announce, build_cohort
from data.table import Table
from evaluation.metrics import Metrics, as_json, read_metrics
from learners.saved import MODEL_FILES
from reporting import answers, people, privacy_words, wording
from runs.console import print_table, print_text
from runs.errors import UserError
from runs.folder import RunFolder, RunSettings, open_run
from runs.progress import say

S = TypeVar("S", bound=Study)

SHOWN = ("accuracy", "recall", "specificity", "auc")


def _write_report(folder: RunFolder, metrics: Metrics) -> None:
    from reporting.paper import write_report  # slow to import

    write_report(metrics, folder.path, keep_existing=folder.finished)


def finish_run(folder: RunFolder, metrics: Metrics) -> None:
    """Writes the report, and then the metrics that mark the run as finished."""
    _write_report(folder, read_metrics(content := as_json(metrics)))
    folder.finish(content)


def reopen_run(folder: RunFolder) -> None:
    """Makes a finished run's report again if it is gone. A model that is gone cannot be."""
    say(f"{folder.path} is already finished.")
    if not (folder.path / "report.html").is_file():
        _write_report(folder, read_metrics(folder.metrics()))
        say("Its report was missing, and has been written again.")
    if not all((folder.path / "model" / name).is_file() for name in MODEL_FILES):
        raise UserError(
            f"The model is missing from {folder.path / 'model'}. Restore it, or train again with a new out=."
        )


def finish_once(settings: RunSettings, checksums: list[str], study: Callable[[RunFolder], Metrics]) -> dict[str, Any]:
    """Does the study unless its folder holds it already, and gives the content of metrics.json."""
    with open_run(settings, checksums) as folder:
        if folder.finished:
            reopen_run(folder)
        else:
            finish_run(folder, study(folder))
        return folder.metrics()


def run_once(
    settings: S, study: Callable[[S, Cohort, RunFolder], Metrics], table: Table | None = None
) -> dict[str, Any]:
    """`finish_once` for a study that reads its data itself."""
    cohort = build_cohort(settings, table)
    settings = replace(settings, federation=cohort.federation)

    def announced(folder: RunFolder) -> Metrics:
        announce(cohort, settings)
        return study(settings, cohort, folder)

    return finish_once(settings, cohort.checksums, announced)


def summary_paragraphs(metrics: Metrics) -> list[str]:
    """What a run found, in words."""
    if metrics.privacy:
        return privacy_words.paragraphs(metrics, metrics.privacy)
    return [
        f"{people.who_was_missed(metrics)} {people.thresholds(metrics)}",
        *people.groups_served_worse(metrics),
        *answers.answers(metrics).values(),
        *answers.warnings(metrics),
        *answers.caveats(metrics),
        "Brackets give 95% intervals.",
    ]


def show_run(content: dict[str, Any], out: str) -> None:
    """Prints a run's results, given the content of its metrics.json."""
    metrics = read_metrics(content)
    say("")
    print_table(
        ["Model", "Rows", *(wording.MEASURES[measure] for measure in SHOWN)],
        [
            [wording.title(metrics, name), f"{entry.n:,}", *(wording.fraction(getattr(entry, m)) for m in SHOWN)]
            for name, entry in wording.in_order(metrics).items()
        ],
    )
    print_text("\n\n".join([*summary_paragraphs(metrics), f"Report: {Path(out) / 'report.html'}"]))
