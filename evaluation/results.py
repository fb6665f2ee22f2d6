"""Assembles a run's metrics, with the verdict on whether the model beats the questionnaire's score."""

import platform
from dataclasses import replace
from importlib.metadata import PackageNotFoundError, version

from conf.settings import Study
from data.schema import Schema
from data.split_plans import SplitPlan
from evaluation.measures import Setting, TestSums, model_results
from evaluation.metrics import ClassCounts, DataSummary, EvaluationSummary, Metrics, SiteCounts, SplitCounts
from evaluation.outcomes import SCORE_RULE
from evaluation.summary import describe_data, of_tested_data
from runs.arrays import Array, Sums
from runs.folder import identity_of

PACKAGES = ("fedscreen", "torch", "flwr", "ray", "mealpy", "numpy", "scikit-learn")


def _classes(counts: Array) -> ClassCounts:
    return ClassCounts(int(counts.sum()), int(counts[1]))


def _versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in PACKAGES:
        try:
            found[name] = version(name)
        except PackageNotFoundError:  # Flower leaves Ray out on some systems
            continue
    return found


def setting_of(data: DataSummary, evaluation: EvaluationSummary) -> Setting:
    """What a run's measures depend on besides the counts."""
    gap = evaluation.follow_up and evaluation.follow_up.gap
    wanted = evaluation.prevalence if evaluation.prevalence_was_set else None
    return Setting(wanted, data.prevalence, evaluation.label_cutoff is not None, not gap)


def assemble(
    settings: Study,
    schema: Schema,
    plan: SplitPlan,
    summary: Sums,
    sums: TestSums,
    importance: Sums,
    baseline: str | None = None,
    label_cutoff: str | None = None,
) -> Metrics:
    """The run is about the first model of `sums`. `label_cutoff` is one already known from more rows than these."""
    data, tested = (describe_data(settings.data.name, schema, own) for own in (summary, of_tested_data(summary)))
    sites = {
        name: SiteCounts(**vars(_classes(own[0].sum(axis=0))), test=_classes(own[:, 1].sum(axis=0)))
        for name, own in zip(sums.grouping.sites, summary["by_site"], strict=True)
    }
    evaluation = EvaluationSummary(
        name=settings.evaluation.name,
        external_data=settings.evaluation.data,
        label_cutoff=label_cutoff or tested.label_cutoff,
        follow_up=tested.follow_up,
        score_runs_backwards=tested.score_runs_backwards,
        splits={
            split.name: SplitCounts(*map(_classes, counts))
            for split, counts in zip(plan.tested, summary["by_split"], strict=True)
        },
        undecided_by_rule=int(sums.outcomes.undecided[0]) if schema.score else None,
        prevalence=settings.prevalence or data.prevalence,
        prevalence_was_set=settings.prevalence is not None,
        wanted_sensitivity=None,
    )
    setting = setting_of(data, evaluation)
    models = model_results(schema, sums, setting, baseline)
    comparison = models[sums.models[0]].versus.get(SCORE_RULE)
    has_verdict = setting.estimable and not setting.label_is_cutoff and not tested.score_runs_backwards
    rises = importance["importance"] / importance["importance_rows"]
    return Metrics(
        main_model=sums.models[0],
        verdict=comparison.verdict if comparison and has_verdict else None,
        data=replace(
            data, partition=settings.federation.partition, sites=sites, label_cutoff=label_cutoff or data.label_cutoff
        ),
        evaluation=evaluation,
        models=models,
        importance=dict(zip(schema.fields, rises.tolist(), strict=True)),
        settings=identity_of(settings),
        seed=settings.seed,
        versions=_versions(),
    )
