"""Assembles metrics.json, with the verdict on whether the model beats the questionnaire's score."""

import platform
from importlib.metadata import version
from typing import Any

from conf.settings import Study
from data.schema import Schema
from data.split_plans import SplitPlan
from evaluation.metrics import model_metrics
from evaluation.outcomes import SCORE_RULE, Grouping
from evaluation.summary import describe_records, label_cutoff
from runs.arrays import Sums
from runs.folder import identity_of

# With fewer rows in a class, DeLong's interval is too narrow to rest a verdict on.
FEWEST_FOR_A_VERDICT = 10
PACKAGES = ("fedscreen", "torch", "flwr", "ray", "mealpy", "numpy", "scikit-learn")


def verdict(comparison: dict[str, Any]) -> str:
    difference = comparison["auc"]
    if min(comparison["positives"], comparison["n"] - comparison["positives"]) < FEWEST_FOR_A_VERDICT:
        return "cannot_tell"
    return "better" if difference["low"] > 0 else "worse" if difference["high"] < 0 else "cannot_tell"


def _classes(counts: Any) -> dict[str, int]:
    return {"rows": int(counts.sum()), "positives": int(counts[1])}


def assemble(
    settings: Study,
    schema: Schema,
    plan: SplitPlan,
    grouping: Grouping,
    summary: Sums,
    sums: Sums,
    main: str,
) -> dict[str, Any]:
    """`main` names the model that the run is about."""
    data = describe_records(schema, summary)
    cutoff = label_cutoff(schema, summary["tested_by_score"])
    if settings.evaluation.name != "external":
        cutoff = data["label_cutoff"]  # a few test rows can be split by a cut-off by chance
    prevalence = settings.prevalence or data["positives"] / data["rows"]
    models = model_metrics(schema, sums, grouping, prevalence, cutoff is not None)
    comparison = models[main]["versus"].get(SCORE_RULE)
    importance = sums["importance"] / sums["importance_rows"]
    return {
        "main_model": main,
        "verdict": verdict(comparison) if comparison and cutoff is None else None,
        "data": {
            "name": settings.data.name,
            **data,
            "partition": settings.federation.partition,
            "sites": {
                name: _classes(own[0].sum(axis=0)) | {"test": _classes(own[:, 1].sum(axis=0))}
                for name, own in zip(grouping.sites, summary["by_site"], strict=True)
            },
        },
        "evaluation": {
            "name": settings.evaluation.name,
            "external_data": settings.evaluation.data,
            "label_cutoff": cutoff,
            "splits": {
                split.name: {"training": _classes(counts[0]), "test": _classes(counts[1])}
                for split, counts in zip(plan.tested, summary["by_split"], strict=True)
            },
            "undecided_by_rule": models[main]["n"] - comparison["n"] if comparison else None,
            "prevalence": prevalence,
            "prevalence_was_set": settings.prevalence is not None,
            "wanted_sensitivity": settings.threshold.sensitivity,
        },
        "models": models,
        "importance": dict(zip(schema.fields, importance.tolist(), strict=True)),
        "settings": identity_of(settings),
        "seed": settings.seed,
        "versions": {"python": platform.python_version()} | {name: version(name) for name in PACKAGES},
    }
