"""Compares the runs of a sweep."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from evaluation.metrics import Metrics, read_metrics
from evaluation.outcomes import SCORE_RULE
from reporting import wording
from reporting.figures import sweep_figure
from reporting.pages import page
from runs.console import print_table, print_text
from runs.files import as_columns, write, write_csv
from runs.folder import RunFolder, flatten
from runs.sweeps import read_notes


@dataclass(frozen=True)
class SweepRun:
    """One run of a sweep, with the settings in which the runs differ."""

    name: str
    varied: dict[str, str]
    metrics: Metrics | None  # None if the run was refused or stopped
    refusal: str | None

    @property
    def state(self) -> str:
        """Its verdict, or why it has none."""
        if self.refusal:
            return f"refused: {self.refusal}"
        return wording.VERDICTS[self.metrics.verdict] if self.metrics else "unfinished"


def _shown(value: object) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def _differing(settings: list[dict[str, str]]) -> list[str]:
    keys = dict.fromkeys(key for own in settings for key in own if key != "out")
    return [key for key in keys if len({own.get(key) for own in settings}) > 1]


def read_runs(sweep: Path) -> list[SweepRun]:
    """Every run that the sweep began."""
    notes = read_notes(sweep)
    refusals = {number: note.refusal for number, note in notes.items() if note.refusal}
    typed = {number: dict(text.partition("=")[::2] for text in note.overrides) for number, note in notes.items()}
    resolved = {
        int(file.parent.name): {key: _shown(value) for key, value in flatten(yaml.safe_load(file.read_bytes())).items()}
        for file in sweep.glob("*/config.yaml")
        if file.parent.name.isdigit() and int(file.parent.name) not in refusals
    }
    varied = dict.fromkeys(
        [*_differing(list(resolved.values())), *(_differing(list(typed.values())) if refusals else [])]
    )
    runs = []
    for number in sorted(resolved.keys() | refusals.keys()):
        folder, own = RunFolder(sweep / str(number)), typed.get(number, {}) | resolved.get(number, {})
        metrics = read_metrics(folder.metrics()) if number in resolved and folder.finished else None
        runs.append(SweepRun(str(number), {key: own.get(key, "–") for key in varied}, metrics, refusals.get(number)))
    return runs


def _row(run: SweepRun) -> dict[str, Any]:
    row: dict[str, Any] = {"run": run.name, **run.varied}
    if run.metrics:
        rule = run.metrics.models.get(SCORE_RULE)
        row |= {measure: getattr(run.metrics.main, measure) for measure in ("n", *wording.MEASURES)}
        row["score_rule_auc"] = rule and rule.auc
    return row | {"verdict": run.state}


def compare_runs(sweep: Path) -> None:
    """Prints the sweep's table, and saves it as sweep.csv and report.html."""
    if not (runs := read_runs(sweep)):
        return
    rows = [_row(run) for run in runs]
    write_csv(sweep / "sweep.csv", as_columns(rows))
    settings, measures = ["run", *runs[0].varied], ["accuracy", "auc", "score_rule_auc"]
    print_table(
        [*settings, "Accuracy", "AUC", "Score’s AUC", "Against the score"],
        [
            [
                *(row[key] for key in settings),
                *(wording.fraction(row.get(m)) for m in measures),
                row["verdict"],
            ]
            for row in rows
        ],
        text_columns=len(settings),
    )
    write(
        sweep / "report.html",
        page("sweep.html", runs=runs, figure=sweep_figure({run.name: run.metrics for run in runs if run.metrics})),
    )
    print_text(f"Comparison page: {sweep / 'report.html'}")
