"""Compares the runs of a sweep."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from evaluation.outcomes import SCORE_RULE
from reporting import wording
from reporting.figures import sweep_figure
from reporting.pages import page
from runs.console import print_table, print_text
from runs.files import as_columns, write, write_csv
from runs.folder import RunFolder, flatten


@dataclass(frozen=True)
class SweepRun:
    name: str
    varied: dict[str, str]
    metrics: wording.Metrics | None  # None if the run failed or was stopped


def _shown(value: object) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def read_runs(sweep: Path) -> list[SweepRun]:
    numbers = sorted(int(file.parent.name) for file in sweep.glob("*/config.yaml") if file.parent.name.isdigit())
    folders = [RunFolder(sweep / str(number)) for number in numbers]
    settings = [flatten(yaml.safe_load((folder.path / "config.yaml").read_bytes())) for folder in folders]
    keys = dict.fromkeys(key for own in settings for key in own if key != "out")
    varied = [key for key in keys if len({_shown(own.get(key)) for own in settings}) > 1]
    return [
        SweepRun(
            folder.path.name,
            {key: _shown(own.get(key)) for key in varied},
            folder.metrics() if folder.finished else None,
        )
        for folder, own in zip(folders, settings, strict=True)
    ]


def _row(run: SweepRun) -> dict[str, Any]:
    row: dict[str, Any] = {"run": run.name, **run.varied}
    if run.metrics is None:
        return row | {"verdict": "unfinished"}
    main, rule = run.metrics["models"][run.metrics["main_model"]], run.metrics["models"].get(SCORE_RULE, {})
    return row | {
        **{measure: main[measure] for measure in ("n", *wording.MEASURES)},
        "score_rule_auc": rule.get("auc"),
        "verdict": wording.VERDICTS[run.metrics["verdict"]],
    }


def compare_runs(sweep: Path) -> None:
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
