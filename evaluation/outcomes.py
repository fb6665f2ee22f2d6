"""Turns test rows and their scores into counts that add up across sites.

It takes two passes. The first counts outcomes. The second needs the first's totals, to say how
much each person sways each AUC.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from data.demographics import age_field, sex_field
from data.records import Records, concatenate
from data.schema import Schema
from data.score_rule import apply_rule, first_flagged, score_ranks, total_sum
from data.site import Site
from data.splitting import Split
from evaluation.calibration import calibration_sums
from evaluation.concordance import binned_concordance, products_by_person, row_concordance
from evaluation.counts import BINS, crosstab, to_bins
from runs.arrays import Array, Sums, log_losses, sigmoid

SCORE_RULE, ITEM_SUM = "score_rule", "item_sum"
GROUP_BINS = 1024  # sex and age are ranked more coarsely, since there are several groups of each


@dataclass(frozen=True)
class Scores:
    """A model's calibrated log-odds for the test rows, and its flags."""

    log_odds: Array
    flags: Array

    @classmethod
    def joined(cls, parts: list["Scores"]) -> "Scores":
        """One part after another."""
        parts = parts or [cls(np.zeros(0), np.zeros(0, dtype=bool))]
        return cls(np.concatenate([own.log_odds for own in parts]), np.concatenate([own.flags for own in parts]))

    def __getitem__(self, rows: Array) -> "Scores":
        return Scores(self.log_odds[rows], self.flags[rows])


@dataclass(frozen=True)
class Grouping:
    """The groups that results are broken down by: sex, age bands, and the `sites` that may be named."""

    sites: list[str]
    age_edges: tuple[float, ...]

    def subgroups(self, schema: Schema, values: Array) -> dict[str, tuple[list[str], Array]]:
        """For sex and age: the groups' names, and each row's group. The last group is the unknown."""
        found: dict[str, tuple[list[str], Array]] = {}
        if sex := sex_field(schema):
            low, high = map(round, schema.fields[sex].bounds)
            names = list(schema.fields[sex].categories) or [str(code) for code in range(low, high + 1)]
            found["sex"] = names, np.rint(values[:, schema.position(sex)]) - low
        if (edges := self.age_edges) and (age := age_field(schema)):
            ages, unit = values[:, schema.position(age)], schema.fields[age].unit or ""
            between = [f"{low:g} to under {high:g}" for low, high in pairwise(edges)]
            bands = [f"{band} {unit}".strip() for band in (f"under {edges[0]:g}", *between, f"from {edges[-1]:g}")]
            found["age"] = bands, np.where(np.isnan(ages), np.nan, np.searchsorted(edges, ages, side="right"))
        return {
            by: ([*names, "unknown"], np.nan_to_num(codes, nan=len(names)).astype(int))
            for by, (names, codes) in found.items()
        }

    def subgroup_names(self, schema: Schema) -> list[tuple[str, str]]:
        """Such as ("sex", "female"), in the order that the counts have."""
        subgroups = self.subgroups(schema, np.empty((0, len(schema.fields))))
        return [(by, name) for by, (names, _) in subgroups.items() for name in names]


@dataclass(frozen=True)
class HeldOut:
    """The test rows of some sites, split after split and within each split site after site."""

    schema: Schema
    records: Records
    fold: Array  # the position of the split that tests the row
    folds: int
    site: Array  # the position of its site among the named ones; the others come last, as one

    @classmethod
    def of(cls, sites: list[Site], splits: tuple[Split, ...], named: list[str]) -> "HeldOut":
        """These sites' test rows in these splits."""
        parts = [site.test(split) for split in splits for site in sites]
        sizes, positions = list(map(len, parts)), {name: index for index, name in enumerate(named)}
        fold = np.arange(len(splits)).repeat(len(sites)).repeat(sizes)
        site = np.tile([positions.get(site.name, len(named)) for site in sites], len(splits)).repeat(sizes)
        return cls(sites[0].schema, concatenate(parts), fold, len(splits), site)

    def __getitem__(self, rows: Array) -> "HeldOut":
        return HeldOut(self.schema, self.records[rows], self.fold[rows], self.folds, self.site[rows])


@dataclass(frozen=True)
class Outcomes:
    """The first pass, by scorer: each model, then each of `reference_names`.

    Groups are everyone, then the subgroups, then the named sites. A cell is 2·label + flag, and a
    paired cell is 2·cell + the rule's flag.
    """

    cells: Array  # scorer, group, cell: rows
    weighted: Array  # the same, weighted for follow-up
    products: Array  # scorer, group, cell, cell: see `products_by_person`
    paired: Array  # scorer, paired cell: weighted
    paired_products: Array
    bins: Array  # scorer, class, bin: rows
    ranks: Array  # scorer, fold, class, bin: weighted
    group_ranks: Array  # scorer, subgroup, fold, class, coarse bin: weighted
    site_aucs: Array  # scorer, site: whether it has an AUC, the AUC and its variance
    losses: Array  # model: weighted sums of log loss and squared error
    cases: Array  # model, everyone and then each site: cases observed and expected
    case_products: Array
    residual_products: Array  # model, by person or by row: of the calibration line's two residuals
    undecided: Array  # rows whose blank answers leave the rule open


def reference_names(schema: Schema) -> list[str]:
    """What the models are compared with: the score rule, and the plain sum of the items where that differs."""
    return [SCORE_RULE] * bool(schema.score) + [ITEM_SUM] * bool(total_sum(schema))


@dataclass(frozen=True)
class _Ranking:
    ranks: Array
    coarse: Array
    flags: Array


@dataclass(frozen=True)
class ScoredRows:
    """Test rows with each model's scores. All of a site's test rows must be in one of these."""

    rows: HeldOut
    scores: dict[str, Scores]
    grouping: Grouping

    @cached_property
    def _rankings(self) -> list[_Ranking]:
        schema, values = self.rows.schema, self.rows.records.values
        binned = [(to_bins(own.log_odds), own.flags) for own in self.scores.values()]
        rankings = [_Ranking(bins, bins // (BINS // GROUP_BINS), flags) for bins, flags in binned]
        sums = [score_ranks(schema, values)] if schema.score else []
        sums += [(total.prorated(values) - total.bounds[0]).astype(int)] if (total := total_sum(schema)) else []
        return rankings + [_Ranking(own, own.clip(max=GROUP_BINS - 1), own >= first_flagged(schema)) for own in sums]

    @cached_property
    def _subgroups(self) -> list[tuple[Array, int]]:
        subgroups = self.grouping.subgroups(self.rows.schema, self.rows.records.values)
        return [(group, len(names)) for names, group in subgroups.values()]

    def _cell_sums(self, cell: Array, cells: int, group: Array, groups: int) -> tuple[Array, Array, Array]:
        records = self.rows.records
        in_cell = (cell[:, None] == np.arange(cells)) * records.weights[:, None]
        return (
            crosstab((groups, cells), group, cell),
            crosstab((groups, cells), group, cell, weights=records.weights),
            products_by_person(in_cell, records.person, group, groups),
        )

    def _site_aucs(self, ranking: _Ranking) -> Array:
        """A site works out its own AUC and variance, which is far less to send than its bins."""
        rows, records, sites = self.rows, self.rows.records, len(self.grouping.sites) + 1
        aucs, influence = row_concordance(ranking.ranks, records.labels, records.weights, rows.fold, rows.site, sites)
        variances = products_by_person(influence[:, None], records.person, rows.site, sites)[:, 0, 0]
        return np.column_stack([~np.isnan(aucs), np.nan_to_num(aucs), variances])[:-1]

    def _of_one(self, ranking: _Ranking) -> Sums:
        rows, records = self.rows, self.rows.records
        labels, everyone = records.labels.astype(int), np.zeros(len(records), dtype=int)
        cell = 2 * labels + ranking.flags
        partitions = [(everyone, 1), *self._subgroups, (rows.site, len(self.grouping.sites) + 1)]
        by_group = zip(*(self._cell_sums(cell, 4, *partition) for partition in partitions), strict=True)
        cells, weighted, products = (np.concatenate(parts)[:-1] for parts in by_group)
        rule_flags = self._rankings[len(self.scores)].flags if rows.schema.score else everyone
        _, paired, paired_products = self._cell_sums(2 * cell + rule_flags, 8, everyone, 1)
        group_ranks = [
            crosstab(
                (size, rows.folds, 2, GROUP_BINS), group, rows.fold, labels, ranking.coarse, weights=records.weights
            )
            for group, size in self._subgroups
        ]
        return {
            "cells": cells,
            "weighted": weighted,
            "products": products,
            "paired": paired[0],
            "paired_products": paired_products[0],
            "bins": crosstab((2, BINS), labels, ranking.ranks),
            "ranks": crosstab((rows.folds, 2, BINS), rows.fold, labels, ranking.ranks, weights=records.weights),
            "group_ranks": np.concatenate([np.zeros((0, rows.folds, 2, GROUP_BINS)), *group_ranks], dtype=np.float32),
            "site_aucs": self._site_aucs(ranking),
        }

    def outcomes(self) -> Sums:
        """The first pass: the fields of `Outcomes`."""
        schema, records = self.rows.schema, self.rows.records
        each = list(map(self._of_one, self._rankings))
        errors = [
            [log_losses(own.log_odds, records.labels), (sigmoid(own.log_odds) - records.labels) ** 2]
            for own in self.scores.values()
        ]
        undecided = np.count_nonzero(~apply_rule(schema, schema.score, records.values).decided) if schema.score else 0
        site, sites = self.rows.site, len(self.grouping.sites)
        calibrations = [calibration_sums(own.log_odds, records, site, sites) for own in self.scores.values()]
        stacked = {name: np.array([own[name] for own in parts]) for parts in (each, calibrations) for name in parts[0]}
        return stacked | {
            "losses": np.array(errors) @ records.weights,
            "undecided": np.array([undecided]),
        }

    def auc_variances(self, ranks: Array, group_ranks: Array) -> Sums:
        """The second pass, given those totals of the first: the AUCs' covariances, and their variances by subgroup."""
        rows, records = self.rows, self.rows.records
        labels, overall, by_group = records.labels.astype(int), [], []
        for ranking, own, own_groups in zip(self._rankings, ranks, group_ranks, strict=True):
            overall.append(records.weights * binned_concordance(own[None])[1][0, rows.fold, labels, ranking.ranks])
            table, variances = binned_concordance(own_groups)[1], np.zeros(0)
            for group, size in self._subgroups:
                influence = records.weights * table[len(variances) + group, rows.fold, labels, ranking.coarse]
                products = products_by_person(influence[:, None], records.person, group, size)
                variances = np.append(variances, products[:, 0, 0])
            by_group.append(variances)
        covariances = products_by_person(np.array(overall).T, records.person, np.zeros_like(labels), 1)[0]
        return {"covariances": covariances, "group_variances": np.array(by_group)}
