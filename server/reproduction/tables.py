"""Runs the experiments and prints each table."""

import time
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from conf.settings import ElmRun, Reproduce, Simulate
from data.presets import locate, parts_of
from elm import study as elm_study
from evaluation.intervals import paired_proportions
from evaluation.metrics import Metrics, ModelResults, read_metrics
from evaluation.outcomes import SCORE_RULE
from reporting.wording import VERDICTS, fraction, signed, with_interval
from runs.arguments import quoted
from runs.command import compose
from runs.console import print_table, print_text
from runs.files import as_columns, write_csv
from runs.folder import RunFolder, claim
from runs.progress import duration, say
from server.reproduction.baselines import baseline_accuracies
from server.reproduction.experiments import QUICK_ELM, QUICK_SEARCH, TABLES, Experiment
from server.reproduction.variants import write_variant
from server.simulation import run as simulation

TITLES = {
    "alroh": "ALROH's five data sets: nested accuracy. Every label here is the questionnaire's cut-off.",
    "polish": "The Polish sample, whose label is a diagnosis: AUC, nested and external.",
    "ablations": "ALROH's ablations on merged_toddler: nested accuracy, and its paired difference from the full model.",
    "gso_elm": "GSO-ELM's Table 4 on toddler, without the score column that the paper used: nested accuracy.",
}


@dataclass(frozen=True)
class Outcome:
    experiment: Experiment
    settings: ElmRun
    metrics: Metrics

    @property
    def main(self) -> ModelResults:
        """The model that the paper is about."""
        return self.metrics.models["gso_elm" if self.experiment.variant else "cnn_lstm"]

    def is_right(self) -> pd.Series:
        rows = pd.read_csv(Path(self.settings.out) / "predictions.csv")
        return rows["cnn_lstm_flag"] == rows["label"]


def _run(experiment: Experiment, settings: Reproduce) -> Outcome:
    out, quick = Path(settings.out), settings.profile == "quick"
    arguments = [
        *experiment.arguments,
        "threshold.risk=0.5",
        f"seed={settings.seed}",
        quoted("out", out / experiment.name),
    ]
    arguments += QUICK_ELM if quick else ()
    if experiment.variant is None:
        arguments += ["training=paper", "deliver=cnn_lstm", quoted("data.root", settings.data.root)]
        study = compose("simulate", Simulate, [*arguments, *(QUICK_SEARCH if quick else ())])
        return Outcome(experiment, study, read_metrics(simulation.run_study(replace(study, engine=settings.engine))))
    table, schema = write_variant(experiment.variant, settings.data.root, settings.seed, out / "data" / experiment.name)
    run = compose("elm", ElmRun, [*arguments, "data=file", quoted("data.path", table), quoted("data.schema", schema)])
    return Outcome(experiment, run, read_metrics(elm_study.run_study(run)))


def _row(table: str, outcome: Outcome, first: Outcome) -> dict[str, str]:
    experiment, main, models = outcome.experiment, outcome.main, outcome.metrics.models
    row = {"Experiment": experiment.title, "Rows": str(main.n)}
    if table == "polish":
        return row | {
            "CNN–LSTM": with_interval(main, "auc"),
            "Score": with_interval(models[SCORE_RULE], "auc"),
            "Difference": signed(main.versus[SCORE_RULE].auc),
            "Verdict": VERDICTS[outcome.metrics.verdict],
            "Anchored regression": fraction(models["logistic"].auc),
            "GSO-ELM": fraction(models["gso_elm"].auc),
        }
    row["Paper"] = "–" if experiment.paper is None else f"{experiment.paper:.4f}"
    row["Ours"] = "{:.4f} ({:.4f} to {:.4f})".format(*vars(main.estimate("accuracy")).values())
    if table == "ablations":
        ours, full = outcome.is_right(), first.is_right()
        difference = paired_proportions(int((ours & ~full).sum()), int((full & ~ours).sum()), len(ours))
        return row | {"Difference": signed(difference if outcome is not first else None)}
    if table == "alroh":
        row["Anchored regression"] = f"{models['logistic'].accuracy:.4f}"
        row["GSO-ELM"] = f"{models['gso_elm'].accuracy:.4f}"
    return row | {name: f"{accuracy:.4f}" for name, accuracy in baseline_accuracies(outcome.settings).items()}


def reproduce(settings: Reproduce) -> None:
    planned = [experiment for table in settings.table for experiment in TABLES[table]]
    out, names = Path(settings.out), {experiment.name for table in TABLES.values() for experiment in table}
    claim(
        out,
        is_ours=any((out / name / "run.json").exists() for name in names)
        or (out / "data" / "elm_toddler" / "schema.yaml").exists(),
    )
    # A missing file should stop the command now, not in an hour.
    for preset in {preset for experiment in planned for preset in experiment.presets}:
        for part in parts_of(preset):
            locate(part, settings.data.root)
    seconds = {experiment.name: experiment.seconds[settings.profile == "quick"] for experiment in planned}
    seconds |= {name: 0 for name in seconds if RunFolder(Path(settings.out) / name).finished}
    say(f"{len(seconds)} runs in the {settings.profile} profile: about {duration(sum(seconds.values()))} on two cores.")
    say(f"If stopped, continue with out={settings.out}")

    outcomes: dict[str, Outcome] = {}
    started, reports = time.monotonic(), []
    for table in settings.table:
        for experiment in (e for e in TABLES[table] if e.name not in outcomes):
            done = sum(seconds[name] for name in outcomes)
            pace = (60 + time.monotonic() - started) / (60 + done)  # starts at the guide, then follows this machine
            say(f"\n{table}: {experiment.title}. In all, about {duration(pace * (sum(seconds.values()) - done))} left.")
            outcomes[experiment.name] = _run(experiment, settings)
        own = [outcomes[experiment.name] for experiment in TABLES[table]]
        rows = [_row(table, outcome, own[0]) for outcome in own]
        write_csv(Path(settings.out) / f"{table}.csv", as_columns(rows))
        reports.append((table, rows))
    say("")
    for table, rows in reports:
        print_text(f"{TITLES[table]} Profile: {settings.profile}.")
        print_table(list(rows[0]), [list(row.values()) for row in rows])
    print_text(f"Brackets give 95% intervals. The tables and every run's report are in {settings.out}")
