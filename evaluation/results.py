"""Assembles a run's metrics, with the verdict on whether the model beats the questionnaire's score."""

import platform
from dataclasses import dataclass, replace
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from conf.settings import Study
from data.schema import Schema
from data.split_plans import SplitPlan
from evaluation.characteristics import describe_characteristics
from evaluation.findings import SampleSize
from evaluation.heterogeneity import across_sites
from evaluation.measures import Setting, TestSums, model_results
from evaluation.metrics import ClassCounts, DataSummary, EvaluationSummary, Metrics, SiteCounts, SplitCounts
from evaluation.outcomes import SCORE_RULE
from evaluation.sample_size import size_for_a_verdict, size_to_learn
from evaluation.summary import describe_data, of_tested_data
from runs.arrays import Array, Sums
from runs.folder import identity_of

PACKAGES = ("fedscreen", "torch", "flwr", "ray", "mealpy", "numpy", "scikit-learn")


@dataclass(frozen=True)
class Design:
    """What a run's settings say about its data and its test."""

    data: str
    evaluation: str
    external_data: str | None
    partition: str | None
    prevalence: float | None
    seed: int
    settings: dict[str, Any]
    model_prevalence: float | None = None  # at which the model's risks hold, if it learned from other data

    @classmethod
    def of(cls, study: Study) -> "Design":
        """For a study that trains."""
        evaluation, partition = study.evaluation, study.federation.partition
        return cls(
            study.data.name,
            evaluation.name,
            evaluation.data,
            partition,
            study.prevalence,
            study.seed,
            identity_of(study),
        )


def _classes(counts: Array) -> ClassCounts:
    return ClassCounts(int(counts.sum()), int(counts[1]))


def package_versions() -> dict[str, str]:
    """Of Python and the libraries that a result depends on."""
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
    settings: Study | Design,
    schema: Schema,
    plan: SplitPlan,
    summary: Sums,
    sums: TestSums,
    importance: Sums,
    baseline: str | None = None,
    label_cutoff: str | None = None,
) -> Metrics:
    """The run is about the first model of `sums`. `label_cutoff` is one already known from more rows than these."""
    design = settings if isinstance(settings, Design) else Design.of(settings)
    data, tested = (describe_data(design.data, schema, own) for own in (summary, of_tested_data(summary)))
    sites = {
        name: SiteCounts(**vars(_classes(own[0].sum(axis=0))), test=_classes(own[:, 1].sum(axis=0)))
        for name, own in zip(sums.grouping.sites, summary["by_site"], strict=True)
    }
    evaluation = EvaluationSummary(
        name=design.evaluation,
        external_data=design.external_data,
        label_cutoff=label_cutoff or tested.label_cutoff,
        follow_up=tested.follow_up,
        score_runs_backwards=tested.score_runs_backwards,
        splits={
            split.name: SplitCounts(*map(_classes, counts))
            for split, counts in zip(plan.tested, summary["by_split"], strict=True)
        },
        undecided_by_rule=int(sums.outcomes.undecided[0]) if schema.score else None,
        prevalence=design.prevalence or data.prevalence,
        prevalence_was_set=design.prevalence is not None,
        wanted_sensitivity=None,
    )
    setting = setting_of(data, evaluation)
    if design.prevalence and design.model_prevalence:
        setting = replace(setting, training_prevalence=design.model_prevalence)
    models = model_results(schema, sums, setting, baseline)
    main = models[sums.models[0]]
    comparison = main.versus.get(SCORE_RULE)
    has_verdict = setting.estimable and not setting.label_is_cutoff and not tested.score_runs_backwards
    rises = importance["importance"] / importance["importance_rows"]
    sample_size = SampleSize(
        None if label_cutoff or data.label_cutoff else size_to_learn(schema, summary, main.estimate("auc")),
        size_for_a_verdict(comparison) if comparison and has_verdict else None,
    )
    return Metrics(
        main_model=sums.models[0],
        verdict=comparison.verdict if comparison and has_verdict else None,
        data=replace(data, partition=design.partition, sites=sites, label_cutoff=label_cutoff or data.label_cutoff),
        evaluation=evaluation,
        models=models,
        importance=dict(zip(schema.fields, rises.tolist(), strict=True)),
        settings=design.settings,
        seed=design.seed,
        versions=package_versions(),
        characteristics=describe_characteristics(schema, summary, sums.grouping.sites),
        across_sites=None if setting.label_is_cutoff else across_sites(main, models.get(SCORE_RULE)),
        sample_size=sample_size,
    )
