"""What the data holds, from counts that add up across sites."""

from dataclasses import dataclass

import numpy as np

from data.demographics import age_field
from data.follow_up import widest_gap
from data.records import Records
from data.schema import Schema
from data.score_rule import apply_rule, describe, describe_range, first_flagged, margins, score_ranks
from data.site import Site
from data.split_plans import SplitPlan
from data.splitting import TEST, Split
from data.statistics import FieldStatistics, field_sums, grid, grid_positions
from evaluation.characteristics import Profiler, are_children
from evaluation.counts import crosstab
from evaluation.label_checks import label_cutoff, runs_backwards, telltale_fields
from evaluation.metrics import DataSummary, FollowUp
from runs.arrays import Sums, add_up

MOST_UNREPRESENTED = 0.05  # of all rows, at sites that have no label on their side of the cut-off


def _scores(schema: Schema) -> int:
    return len(margins(schema, schema.score)) if schema.score else 1


def score_sums(schema: Schema, records: Records) -> Sums:
    """Rows by label and questionnaire score: all of them, weighted for follow-up, and those with every answer."""
    shape, ranks = (2, _scores(schema)), score_ranks(schema, records.values)
    complete = apply_rule(schema, schema.score, records.values).complete if schema.score else ranks < 0
    return {
        "by_score": crosstab(shape, records.labels, ranks),
        "weighted_by_score": crosstab(shape, records.labels, ranks, weights=records.weights),
        "complete_by_score": crosstab(shape, records.labels[complete], ranks[complete]),
    }


def site_sums(site: Site) -> Sums:
    """Counts over all of a site's rows, from which `describe_data` works."""
    schema, records = site.schema, site.weighted
    visits = np.unique(records.person, return_counts=True)[1]
    sums = score_sums(schema, records) | {
        "people": np.array([len(visits), np.count_nonzero(visits > 1)]),
        "repeats": np.array([len(records) - len(np.unique(records.block))]),
        "unlabelled": site.unlabelled if site.unlabelled.any() else np.zeros(_scores(schema)),
        "profile": np.array([Profiler(schema).sums(records.values[records.labels == label]) for label in (0, 1)]),
    }
    for (name, spec), column in zip(schema.fields.items(), records.values.T, strict=True):
        sums[f"{name}/by_label"] = crosstab((2, len(grid(spec)) + 1), records.labels, grid_positions(spec, column))
    return sums


def _follow_up(schema: Schema, sums: Sums) -> FollowUp | None:
    labelled, unlabelled = sums["by_score"].sum(axis=0), sums["unlabelled"]
    if schema.score is None or not unlabelled.any():
        return None
    rows, gap = (labelled + unlabelled).sum(), None
    if scores := widest_gap(labelled, unlabelled):
        gap = f"those with {describe_range(schema, schema.score, *scores)}"
    elif rows - sums["weighted_by_score"].sum() > MOST_UNREPRESENTED * rows:
        gap = "those on one side of the cut-off, at some sites"
    sides = [
        (own.sum(), own.sum() + others.sum())
        for own, others in zip(
            *(np.split(counts, [first_flagged(schema)]) for counts in (labelled, unlabelled)), strict=True
        )
    ]
    below, above = (float(own / everyone) if everyone else None for own, everyone in sides)
    return FollowUp(round(unlabelled.sum()), below, above, gap)


def describe_data(name: str, schema: Schema, sums: Sums) -> DataSummary:
    """The `data` part of metrics.json, from `site_sums` added up."""
    follow_up, weighted = _follow_up(schema, sums), sums["weighted_by_score"].sum(axis=1)
    return DataSummary(
        name=name,
        rows=int(sums["by_score"].sum()),
        positives=int(sums["by_score"][1].sum()),
        people=int(sums["people"][0]),
        people_with_several_rows=int(sums["people"][1]),
        repeats=int(sums["repeats"][0]),
        prevalence=None if follow_up and follow_up.gap else float(weighted[1] / weighted.sum()),
        follow_up=follow_up,
        missing={field: int(sums[f"{field}/by_label"][:, -1].sum()) for field in schema.fields},
        synthetic=schema.synthetic,
        instrument=schema.instrument,
        label_meaning=schema.label.meaning,
        label_cutoff=label_cutoff(schema, sums["complete_by_score"]),
        score_rule=describe(schema.score) if schema.score else None,
        are_children=are_children(schema),
        units={field: spec.unit for field, spec in schema.fields.items() if spec.unit},
        gives_label_away=telltale_fields(schema, sums),
        score_runs_backwards=runs_backwards(sums),
    )


def summarise(sites: list[Site], plan: SplitPlan, names: list[str]) -> Sums:
    """`site_sums`, and counts by split, training or test, and class. A site in `names` also fills its own entries.

    The sums of an external test set have names that start with `external/`.
    """
    nobody = site_sums(Site("", sites[0].schema, sites[0].records[np.empty(0, dtype=int)]))
    sums = nobody | {f"external/{name}": zeros for name, zeros in nobody.items() if plan.final.test_sites}
    by_site = np.zeros((len(names) + 1, len(plan.tested), 2, 2), dtype=int)
    backwards = np.zeros(len(names) + 1, dtype=int)
    brief = Profiler(sites[0].schema, is_brief=True)
    profiles = np.tile(brief.sums(sites[0].records.values[:0]), (len(names) + 1, 1))
    positions = {name: index for index, name in enumerate(names)}
    for site in sites:
        own, position = site_sums(site), positions.get(site.name, -1)
        prefix = "external/" if site.name in plan.final.test_sites else ""
        sums = add_up([sums, {prefix + name: counts for name, counts in own.items()}])
        by_site[position] += [crosstab((2, 2), site.roles(split) == TEST, site.records.labels) for split in plan.tested]
        backwards[position] += runs_backwards(own)
        profiles[position] += brief.sums(site.records.values)
    named = {"by_site": by_site[:-1], "site_profiles": profiles[:-1], "sites_backwards": backwards}
    return sums | named | {"by_split": by_site.sum(axis=0)}


def of_tested_data(summary: Sums) -> Sums:
    """`site_sums` of the data set that the test rows come from."""
    return {
        name.removeprefix("external/"): own for name, own in summary.items() if name.startswith("external/")
    } or summary


def training_sums(site: Site, split: Split) -> Sums:
    """What preprocessing and the threshold need to know of a site's training rows."""
    records, folds = site.training(split)
    by_fold = {"folds": crosstab((split.inner_folds, 2), folds, records.labels)}
    return field_sums(site.schema, records.values) | score_sums(site.schema, records) | by_fold


def rule_sensitivity(schema: Schema, sums: Sums) -> float | None:
    """The share of cases that the questionnaire's rule flags, given `score_sums`."""
    cases = sums["weighted_by_score"][1]
    return float(cases[first_flagged(schema) :].sum() / cases.sum()) if schema.score else None


@dataclass(frozen=True)
class Population:
    """Who a model was trained on. The prevalence is corrected for follow-up."""

    rows: int
    prevalence: float
    label_cutoff: str | None
    age_range: tuple[float, float] | None
    age_thirds: tuple[float, ...]


def describe_population(schema: Schema, sums: Sums) -> Population:
    """From `training_sums` added up."""
    age_range, thirds = None, []
    if (age := age_field(schema)) and sums[f"{age}/histogram"].any():
        youngest, *thirds, oldest = FieldStatistics.from_sums(schema, age, sums).quantiles(np.linspace(0, 1, 4))
        age_range, thirds = (float(youngest), float(oldest)), sorted({float(t) for t in thirds if t > youngest})
    weighted, cutoff = sums["weighted_by_score"].sum(axis=1), label_cutoff(schema, sums["complete_by_score"])
    return Population(int(sums["folds"].sum()), float(weighted[1] / weighted.sum()), cutoff, age_range, tuple(thirds))
