"""The course of any run: open its folder, do the study unless it is finished, and show the result."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from conf.settings import Study
from data.cohort import Cohort, announce, build_cohort
from evaluation.outcomes import SCORE_RULE, Scores
from learners.row_scores import predictions
from reporting import wording
from reporting.wording import Metrics
from runs.console import print_table, print_text
from runs.files import write, write_csv
from runs.folder import RunFolder, open_run
from runs.progress import say

S = TypeVar("S", bound=Study)

SHOWN = ("accuracy", "recall", "specificity", "auc")


def add_rows(folder: RunFolder, metrics: Metrics, cohort: Cohort, scores: dict[str, Scores]) -> None:
    """The outputs that need every site's rows."""
    metrics["data"] |= cohort.describe()
    write_csv(folder.path / "predictions.csv", predictions(cohort, scores))


def finish_run(folder: RunFolder, metrics: Metrics) -> None:
    from reporting.pages import run_page  # slow to import

    write(folder.path / "report.html", run_page(metrics))
    folder.finish(metrics)


def finish_once(settings: Study, checksums: list[str], study: Callable[[RunFolder], Metrics]) -> Metrics:
    with open_run(settings, checksums) as folder:
        if folder.finished:
            say(f"{folder.path} is already finished.")
        else:
            finish_run(folder, study(folder))
        return folder.metrics()


def run_once(settings: S, study: Callable[[S, Cohort, RunFolder], Metrics]) -> Metrics:
    cohort = build_cohort(settings)

    def announced(folder: RunFolder) -> Metrics:
        announce(cohort, settings)
        return study(settings, cohort, folder)

    return finish_once(settings, cohort.checksums, announced)


def show_run(metrics: Metrics, out: str) -> None:
    say("")
    print_table(
        ["Model", "Rows", *(wording.MEASURES[measure] for measure in SHOWN)],
        [
            [
                wording.TITLES[name],
                f"{entry['n']:,}",
                *(wording.fraction(entry[measure]) for measure in SHOWN),
            ]
            for name, entry in wording.in_order(metrics).items()
        ],
    )
    paragraphs = [*wording.answers(metrics).values(), *wording.caveats(metrics)]
    if SCORE_RULE in metrics["models"]:
        paragraphs.insert(0, f"The score rule is {metrics['data']['score_rule']}. Brackets give 95% intervals.")
    print_text("\n\n".join([*paragraphs, f"Report: {Path(out) / 'report.html'}"]))
