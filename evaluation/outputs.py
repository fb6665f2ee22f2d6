"""The end of a run: its last files, and its result on the terminal."""


from evaluation import wording
from evaluation.tally import SCORE_RULE, Scores
from runs.console import print_table, print_text
from runs.files import write_csv
from runs.folder import RunFolder
from runs.progress import say

from evaluation.cohort import Cohort

SHOWN = ("accuracy", "recall", "specificity", "auc")


def add_simulation(folder: RunFolder, metrics: wording.Metrics, cohort: Cohort, scores: dict[str, Scores]) -> None:
    metrics["data"] |= cohort.describe()
    write_csv(folder.path / "predictions.csv", cohort.predictions(scores))


def finish_run(folder: RunFolder, metrics: wording.Metrics) -> None:
    folder.finish(metrics)


def show_run(folder: RunFolder) -> None:
    metrics = folder.metrics()
    say("")
    print_table(
        ["Model", "Rows", *(wording.MEASURES[measure] for measure in SHOWN)],
        [
            [wording.TITLES[name], f"{entry['n']:,}", *(wording.fraction(entry[measure]) for measure in SHOWN)]
            for name, entry in wording.in_order(metrics).items()
        ],
    )
    paragraphs = [*wording.answers(metrics).values(), *wording.caveats(metrics)]
    if SCORE_RULE in metrics["models"]:
        paragraphs.insert(0, f"The score rule is {metrics['data']['score_rule']}. Intervals are 95%.")
    print_text("\n\n".join([*paragraphs, f"Results are in {folder.path}"]))
