"""The outputs that need every site's rows, which only a simulation has."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from data.cohort import Cohort
from data.people import find_blocks, row_hashes
from data.score_rule import score_sum
from data.splitting import TEST
from evaluation.metrics import Metrics
from evaluation.outcomes import SCORE_RULE, ScoredRows
from runs.arrays import Array, sigmoid
from runs.files import write_csv


def _tested_rows(cohort: Cohort) -> Array:
    """Where each test row is in the data set, in the order of `HeldOut`."""
    splits, sites = cohort.plan.tested, cohort.sites
    return np.concatenate([cohort.rows_by_site[s.name][s.roles(split) == TEST] for split in splits for s in sites])


def write_predictions(path: Path, cohort: Cohort, scored: ScoredRows) -> None:
    """`write_scored_rows` for a study, whose `scored` rows must name every site."""
    write_scored_rows(path, scored, cohort.dataset.ids, _tested_rows(cohort), [own.name for own in cohort.plan.tested])


def write_scored_rows(path: Path, scored: ScoredRows, ids: Array, rows: Array, splits: list[str]) -> None:
    """A row for each test row, in the order of the file. `rows` are their positions there, and among the `ids`."""
    held_out = scored.rows
    columns = {
        "id": ids[rows],
        "site": np.array(scored.grouping.sites, dtype=object)[held_out.site],
        "fold": np.array(splits, dtype=object)[held_out.fold],
        "label": held_out.records.labels,
        **{name: sigmoid(own.log_odds) for name, own in scored.scores.items()},
    }
    if score := score_sum(held_out.schema):
        columns[SCORE_RULE] = score.prorated(held_out.records.values).astype(int)
    for name, own in scored.scores.items():
        columns[f"{name}_flag"] = np.where(np.isnan(own.log_odds), np.array(None), own.flags.astype(int))
    columns["weight"] = held_out.records.weights
    in_file_order = np.argsort(rows)
    write_csv(path, {name: column[in_file_order].tolist() for name, column in columns.items()})


def _equal_pairs(codes: Array) -> float:
    sizes = np.unique(codes, return_counts=True)[1]
    return float(sizes @ (sizes - 1.0) / 2)


def _copied_across_sites(copy: Array, cohort: Cohort) -> bool:
    """Whether rows at two sites are equal clearly more often than those of two people at one site."""
    rows = np.concatenate(
        [cohort.rows_by_site[site.name][np.unique(site.records.person, return_index=True)[1]] for site in cohort.sites]
    )
    copy, site = copy[rows], cohort.site_of_row[rows]
    equal_within, pairs_within = _equal_pairs(copy * len(cohort.sites) + site), _equal_pairs(site)
    expected = equal_within * (len(rows) * (len(rows) - 1) / 2 - pairs_within) / max(pairs_within, 1)
    return bool(_equal_pairs(copy) - equal_within > 1.5 * expected + 3 * np.sqrt(expected + 1))


def with_row_facts(metrics: Metrics, cohort: Cohort) -> Metrics:
    """Adds the files, and how far rows repeat across sites and splits."""
    records, external = cohort.dataset.records, cohort.external
    pattern = row_hashes(records.values[:, : len(cohort.dataset.schema.items) or None])
    # A site keeps its own copies together, but cannot know of another's.
    copy = 2 * find_blocks(records.values)[0] + records.labels
    _, first, kind = np.unique(copy, return_index=True, return_inverse=True)
    elsewhere = cohort.site_of_row[first[kind]] != cohort.site_of_row
    spread = np.isin(copy, copy[elsewhere])
    tested = repeated = familiar = 0
    for split in cohort.plan.tested:
        test = cohort.roles(split) == TEST
        tested += int(test.sum())
        repeated += int(np.isin(copy[test & spread], copy[~test & spread]).sum())
        familiar += int(np.isin(pattern[test], pattern[~test]).sum())
    data = replace(
        metrics.data,
        files=[asdict(file) for file in cohort.dataset.files],
        external_label_meaning=external.label.meaning if external else None,
        external_is_synthetic=external.synthetic if external else None,
        repeats_across_sites=int(elsewhere.sum()),
        test_rows_repeating_a_training_row=repeated if _copied_across_sites(copy, cohort) else 0,
        test_patterns_seen_in_training=familiar / tested,
    )
    return replace(metrics, data=data)
