"""What the data holds, from counts that add up across sites."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from data.records import Records, concatenate
from data.schema import Schema
from data.score_rule import apply_rule, describe, margin_ranks, margins
from data.site import Site
from data.split_plans import SplitPlan
from data.splitting import TEST, Split
from data.statistics import FieldStatistics, field_sums
from evaluation.counts import crosstab
from runs.arrays import Array, Sums, add_up
from runs.errors import UserError


def labels_by_score(schema: Schema, records: Records) -> Array:
    if schema.score is None:
        return np.zeros((2, 1), dtype=int)
    scores = apply_rule(schema, schema.score, records.values)
    ranks, complete = margin_ranks(schema, schema.score, scores), scores.complete
    return crosstab((2, len(margins(schema, schema.score))), records.labels[complete], ranks[complete])


def label_cutoff(schema: Schema, by_score: Array) -> str | None:
    """The cut-off that gives every complete row's label, if there is one."""
    negative, positive = map(np.flatnonzero, by_score)
    if schema.score is None or not len(negative) or not len(positive) or negative[-1] >= positive[0]:
        return None
    possible = margins(schema, schema.score)
    return describe(schema.score, int(np.clip(0, possible[negative[-1]] + 1, possible[positive[0]])))


def record_sums(schema: Schema, records: Records) -> Sums:
    return {
        "labels": np.bincount(records.labels, minlength=2),
        "repeats": np.array([np.count_nonzero(records.repeat_groups() != np.arange(len(records)))]),
        "missing": np.isnan(records.values).sum(axis=0),
        "by_score": labels_by_score(schema, records),
    }


def describe_records(schema: Schema, sums: Sums) -> dict[str, Any]:
    return {
        "rows": int(sums["labels"].sum()),
        "positives": int(sums["labels"][1]),
        "repeats": int(sums["repeats"][0]),
        "missing": dict(zip(schema.fields, map(int, sums["missing"]), strict=True)),
        "synthetic": schema.synthetic,
        "instrument": schema.instrument,
        "label_meaning": schema.label.meaning,
        "label_cutoff": label_cutoff(schema, sums["by_score"]),
        "score_rule": describe(schema.score) if schema.score else None,
    }


def summarise(sites: list[Site], plan: SplitPlan, names: list[str]) -> Sums:
    """Counts by split, training or test, and class. A site that is in `names` also fills its entry of `by_site`."""
    splits = {
        site.name: np.array([crosstab((2, 2), site.roles(s) == TEST, site.records.labels) for s in plan.tested])
        for site in sites
    }
    by_split = np.sum(list(splits.values()), axis=0)
    by_site = np.zeros((len(names), *by_split.shape), dtype=int)
    for index, name in enumerate(names):
        by_site[index] = splits.get(name, 0)
    tested = concatenate([site.test(split) for site in sites for split in plan.tested])
    own = [record_sums(site.schema, site.records) for site in sites if site.name not in plan.final.test_sites]
    by_score = labels_by_score(sites[0].schema, tested)
    return add_up(own) | {"by_split": by_split, "by_site": by_site, "tested_by_score": by_score}


def require_test_rows(summary: Sums) -> None:
    if not summary["by_split"][:, 1].any():
        raise UserError("There are too few different rows to set any aside for testing.")


def training_sums(site: Site, split: Split) -> Sums:
    records, folds = site.training(split)
    return field_sums(site.schema, records.values) | {
        "folds": crosstab((split.inner_folds, 2), folds, records.labels),
        "by_score": labels_by_score(site.schema, records),
    }


def require_trainable(split: Split, sums: Sums) -> None:
    by_fold = sums["folds"]
    if (by_fold.sum(axis=0) - by_fold).min() == 0 or by_fold.sum(axis=1).min() == 0:
        negatives, positives = by_fold.sum(axis=0).astype(int)
        raise UserError(
            f"The training rows ({split.name}) have {positives} positive and {negatives} negative labels. "
            f"That leaves one of the {split.inner_folds} inner folds empty or with one class to learn from."
        )


@dataclass(frozen=True)
class Population:
    """Who a model was trained on."""

    rows: int
    prevalence: float
    label_cutoff: str | None
    age_range: tuple[float, float] | None
    age_thirds: tuple[float, ...]


def describe_population(schema: Schema, sums: Sums) -> Population:
    negatives, positives = sums["folds"].sum(axis=0).tolist()
    age_range, thirds = None, []
    if "age" in schema.fields and schema.fields["age"].range and sums["age/histogram"].any():
        youngest, *thirds, oldest = FieldStatistics.from_sums(schema, "age", sums).quantiles(np.linspace(0, 1, 4))
        age_range, thirds = (
            (float(youngest), float(oldest)),
            sorted({float(t) for t in thirds if t > youngest}),
        )
    rows = int(negatives + positives)
    return Population(rows, positives / rows, label_cutoff(schema, sums["by_score"]), age_range, tuple(thirds))
