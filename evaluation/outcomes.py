"""Turns test rows and their scores into counts that add up across sites."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from data.records import Records
from data.schema import MAX_SCORE_SPAN, Schema
from data.score_rule import apply_rule, margin_ranks, margins
from evaluation.counts import BINS, auc_and_variance, crosstab, to_bins
from runs.arrays import Array, Sums, log_losses, sigmoid

SCORE_RULE, ITEM_SUM = "score_rule", "item_sum"


@dataclass(frozen=True)
class Scores:
    """A model's calibrated log-odds, NaN for a row that it cannot score, and its flags."""

    log_odds: Array
    flags: Array


@dataclass(frozen=True)
class _Ranking:
    covered: Array
    ranks: Array
    size: int
    flags: Array


@dataclass(frozen=True)
class Grouping:
    """The groups that results are broken down by. Under masking there are no `sites`."""

    sites: list[str]
    age_edges: tuple[float, ...]

    def subgroups(self, schema: Schema, values: Array) -> dict[str, tuple[list[str], Array]]:
        """For sex and age: the groups' names, and each row's group. The last group is the unknown."""
        found: dict[str, tuple[list[str], Array]] = {}
        if "sex" in schema.fields and schema.fields["sex"].categories:
            found["sex"] = list(schema.fields["sex"].categories), values[:, schema.position("sex")]
        if edges := self.age_edges:
            ages, unit = values[:, schema.position("age")], schema.fields["age"].unit or ""
            between = [f"{low:g} to under {high:g}" for low, high in pairwise(edges)]
            bands = [f"{band} {unit}".strip() for band in (f"under {edges[0]:g}", *between, f"from {edges[-1]:g}")]
            found["age"] = bands, np.where(np.isnan(ages), np.nan, np.searchsorted(edges, ages, side="right"))
        return {
            by: ([*names, "unknown"], np.nan_to_num(codes, nan=len(names)).astype(int))
            for by, (names, codes) in found.items()
        }


def _references(schema: Schema, values: Array) -> dict[str, _Ranking]:
    """The score rule, and the plain sum of the items where that is another number."""
    rule = schema.score
    if rule is None:
        return {}
    scores = apply_rule(schema, rule, values)
    ranks, size = margin_ranks(schema, rule, scores), len(margins(schema, rule))
    references = {SCORE_RULE: _Ranking(scores.decided, ranks, size, scores.flagged)}
    low, high = np.sum([spec.bounds for spec in schema.items.values()], axis=0)
    is_another = rule.point_from is not None or len(schema.scored_items) < len(schema.items)
    if is_another and high - low <= MAX_SCORE_SPAN and all(spec.range for spec in schema.items.values()):
        total = values[:, : len(schema.items)].sum(axis=1) - low
        unflagged = np.zeros(len(values), dtype=bool)
        references[ITEM_SUM] = _Ranking(
            ~np.isnan(total), np.nan_to_num(total).astype(int), int(high - low) + 1, unflagged
        )
    return references


def _by_site(ranking: _Ranking, labels: Array, site: Array, sites: int) -> Array:
    """A site works out its own AUC and variance, which is far less to send than its bins."""
    areas = np.zeros((sites, 2))
    rows = np.flatnonzero(ranking.covered)
    rows = rows[np.argsort(site[rows], kind="stable")]
    present, starts = np.unique(site[rows], return_index=True)
    for index, own in zip(present, np.split(rows, starts[1:]), strict=False):
        distinct, ranks = np.unique(ranking.ranks[own], return_inverse=True)
        areas[index] = auc_and_variance(crosstab((2, len(distinct)), labels[own], ranks))
    return areas


def tally(schema: Schema, records: Records, site: Array, scores: dict[str, Scores], grouping: Grouping) -> Sums:
    """`site` is each row's position in `grouping.sites`. A site's test rows must all come in one call."""
    labels = records.labels
    references = _references(schema, records.values)
    models = {name: _Ranking(~np.isnan(s.log_odds), to_bins(s.log_odds), BINS, s.flags) for name, s in scores.items()}
    subgroups = grouping.subgroups(schema, records.values)
    sums: Sums = {}
    for name, ranking in (models | references).items():
        rows = ranking.covered
        y, ranks, flags = labels[rows], ranking.ranks[rows], ranking.flags[rows]
        sums[f"{name}/ranks"] = crosstab((2, ranking.size), y, ranks)
        sums[f"{name}/confusion"] = crosstab((2, 2), y, flags)
        if grouping.sites:
            sums[f"{name}/site/confusion"] = crosstab((len(grouping.sites), 2, 2), site[rows], y, flags)
            sums[f"{name}/site/auc"] = _by_site(ranking, labels, site, len(grouping.sites))
        for by, (names, group) in subgroups.items():
            sums[f"{name}/{by}/ranks"] = crosstab((len(names), 2, ranking.size), group[rows], y, ranks)
            sums[f"{name}/{by}/confusion"] = crosstab((len(names), 2, 2), group[rows], y, flags)
    for name, model in models.items():
        odds, y = scores[name].log_odds[model.covered], labels[model.covered]
        sums[f"{name}/losses"] = np.array([log_losses(odds, y).sum(), ((sigmoid(odds) - y) ** 2).sum()])
        for other, reference in references.items():
            both = model.covered & reference.covered
            y = labels[both]
            sums[f"{name}/{other}/ranks"] = crosstab(
                (2, BINS, reference.size), y, model.ranks[both], reference.ranks[both]
            )
            sums[f"{name}/{other}/flags"] = crosstab((2, 2, 2), y, model.flags[both], reference.flags[both])
    return sums
