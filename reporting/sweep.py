"""Compares the runs of a sweep."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from evaluation.intervals import Estimate
from evaluation.metrics import Metrics, read_metrics
from evaluation.outcomes import SCORE_RULE
from reporting import wording
from reporting.diagrams import Series, forest_chart
from reporting.document import Block, Figure, Section, Table, Text
from reporting.pages import page
from runs.console import print_table, print_text
from runs.files import as_columns, write, write_csv
from runs.folder import RunFolder, flatten
from runs.seeds import digest
from runs.sweeps import read_notes

SHOWN = ("accuracy", "recall", "specificity", "auc")
DEALING = ("clients", "partition", "concentration", "column")  # what deals rows to sites, which then split them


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
    return ", ".join(map(str, value)) if isinstance(value, list) else "null" if value is None else str(value)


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


def _test_rows(metrics: Metrics) -> str:
    """What decides which rows a run was tested on. Nested and leave-site-out runs test every row of their data."""
    evaluation, files = metrics.evaluation.name, [file["sha256"] for file in metrics.data.files]
    deciding = {
        "holdout": ("data.", "seed", "evaluation.test_share", *(f"federation.{key}" for key in DEALING)),
        "external": ("evaluation.data", "evaluation.sheet"),
    }.get(evaluation, ("data.sheet",) if files else ("data.",))
    settings = {key: value for key, value in metrics.settings.items() if key.startswith(deciding)}
    return digest(files[-1:] if evaluation == "external" else files, settings, metrics.main.n)


def _sharing(sets: list[str]) -> str:
    if len(sets) < 2:
        return "Fewer than two runs finished, so there is nothing to compare."
    if len(set(sets)) == 1:
        return "All runs were tested on the same rows, so their differences come from the settings and from training."
    some = (
        "Runs with the same number under “Test set” share their test rows. Other runs"
        if len(set(sets)) < len(sets)
        else "These runs"
    )
    return f"{some} were tested on different rows, which may overlap, so part of any difference between them is chance."


def _warnings(finished: dict[str, Metrics]) -> list[str]:
    notes = [
        "These are test results. The best of many runs looks better than it is, so do not pick a run here and "
        "publish its figures."
    ]
    if synthetic := [name for name, metrics in finished.items() if metrics.data.synthetic]:
        notes.append(f"The data is synthetic in run{'s' * (len(synthetic) > 1)} {wording.listed(synthetic)}.")
    if cutoffs := [name for name, metrics in finished.items() if metrics.evaluation.label_cutoff]:
        which = f"run{'s' * (len(cutoffs) > 1)} {wording.listed(cutoffs)}"
        notes.append(f"In {which} the label is just the questionnaire’s cut-off, which no model can beat.")
    return notes


def _results(finished: dict[str, Metrics]) -> list[Block]:
    rows = []
    scores: dict[str, Estimate | None] = {}
    for name, metrics in finished.items():
        versus, rule = metrics.main.versus.get(SCORE_RULE), metrics.models.get(SCORE_RULE)
        measures = [wording.with_interval(metrics.main, measure) for measure in SHOWN]
        rows.append([f"Run {name}", f"{metrics.main.n:,}", *measures, wording.interval(versus.auc if versus else None)])
        scores |= {f"Run {name}": rule.estimate("auc")} if rule else {}
    headers = ["Run", "Rows", *(wording.MEASURES[measure] for measure in SHOWN), "AUC minus the score’s"]
    blocks: list[Block] = [Table("results", "Each run’s model, with 95% intervals", headers, rows)]
    aucs = {f"Run {name}": metrics.main.estimate("auc") for name, metrics in finished.items()}
    if any(aucs.values()):
        svg = forest_chart([Series("Model", aucs), *[Series("Questionnaire", scores)] * bool(scores)], "AUC")
        blocks.append(Figure("runs", "AUC by run", "Lines are 95% intervals.", svg))
    return blocks


def sweep_page(runs: list[SweepRun]) -> str:
    """What differs between the runs, whether they share test rows, and their results."""
    finished = {run.name: run.metrics for run in runs if run.metrics}
    sets = {name: _test_rows(metrics) for name, metrics in finished.items()}
    numbers = {own: str(number) for number, own in enumerate(dict.fromkeys(sets.values()), start=1)}
    rows = [
        [
            f"Run {run.name}",
            "; ".join(f"{key} = {value}" for key, value in run.varied.items()) or wording.DASH,
            numbers[sets[run.name]] if run.metrics else wording.DASH,
            run.state,
        ]
        for run in runs
    ]
    headers = ["Run", "Settings that differ", "Test set", "Against the score"]
    links = [f"{run.name}/report.html" if run.metrics else None for run in runs]
    blocks: list[Block] = [Text(_sharing(list(sets.values())))]
    blocks += [Text(note, "caveat") for note in _warnings(finished)]
    blocks.append(Table("runs", "The runs", headers, rows, text_columns=[1, 3], links=links))
    blocks += _results(finished) if finished else []
    differing = f"The runs differ in {wording.listed(list(runs[0].varied)) or 'no setting'}."
    title = f"Comparison of {len(runs)} runs"
    return page("report.html", title=title, subtitle=differing, sections=[Section("runs", title, blocks)])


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
    write(sweep / "report.html", sweep_page(runs))
    print_text(f"Comparison page: {sweep / 'report.html'}")
