"""Compares the runs of a sweep."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from evaluation import wording
from evaluation.tally import SCORE_RULE
from runs.console import print_table, print_text
from runs.files import as_columns, write_csv
from runs.folder import RunFolder, flatten


@dataclass(frozen=True)
class SweepRun:
    name: str
    varied: dict[str, Any]
    metrics: wording.Metrics | None  # None if the run failed or was stopped


def read_runs(sweep: Path) -> list[SweepRun]:
    configs = sorted(
        (f for f in sweep.glob("*/config.yaml") if f.parent.name.isdigit()), key=lambda f: int(f.parent.name)
    )
    settings = [flatten(yaml.safe_load(file.read_bytes())) for file in configs]
    varied = (
        [key for key in settings[0] if key != "out" and any(s.get(key) != settings[0][key] for s in settings)]
        if settings
        else []
    )
    runs = []
    for file, own in zip(configs, settings, strict=True):
        folder = RunFolder(file.parent)
        runs.append(
            SweepRun(
                file.parent.name,
                {key: own.get(key) for key in varied},
                folder.metrics() if folder.finished else None,
            )
        )
    return runs


def _row(run: SweepRun) -> dict[str, Any]:
    row = {"run": run.name} | {key: str(value) for key, value in run.varied.items()}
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
    print_text(f"The sweep's table is in {sweep / 'sweep.csv'}")
