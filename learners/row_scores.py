"""Scores for each test row, which only someone who may see all rows can gather."""

from collections.abc import Callable
from typing import Any

import numpy as np

from data.cohort import Cohort
from data.score_rule import apply_rule
from evaluation.outcomes import SCORE_RULE, Grouping, Scores, tally
from learners.model import Fitted
from runs.arrays import Array, Sums, sigmoid


def merge_scores(cohort: Cohort, log_odds: list[Array], thresholds: list[float]) -> Scores:
    """For `test_rows`, from each tested split's log-odds for its own test rows."""
    split = cohort.split_of_row[cohort.test_rows]
    merged = np.empty(len(split))
    for index, part in enumerate(log_odds):
        merged[split == index] = part
    return Scores(merged, merged >= np.array(thresholds)[split])


def score_rows(cohort: Cohort, log_odds: Callable[[Fitted, Array], Array], models: list[Fitted]) -> Scores:
    """Each tested split's model scores that split's test rows."""
    odds = [log_odds(m, cohort.test(split).values) for split, m in zip(cohort.plan.tested, models, strict=True)]
    return merge_scores(cohort, odds, [model.decision.threshold for model in models])


def count_rows(cohort: Cohort, scores: dict[str, Scores], grouping: Grouping) -> Sums:
    rows = cohort.test_rows
    return tally(cohort.dataset.schema, cohort.dataset.records[rows], cohort.site_of_row[rows], scores, grouping)


def predictions(cohort: Cohort, scores: dict[str, Scores]) -> dict[str, list[Any]]:
    rows, schema, records = cohort.test_rows, cohort.dataset.schema, cohort.dataset.records
    splits = np.array([split.name for split in cohort.plan.tested], dtype=object)
    columns = {
        "id": cohort.dataset.ids[rows],
        "site": np.array(list(cohort.rows_by_site), dtype=object)[cohort.site_of_row[rows]],
        "fold": splits[cohort.split_of_row[rows]],
        "label": records.labels[rows],
        **{name: sigmoid(score.log_odds) for name, score in scores.items()},
    }
    if schema.score:
        rule = apply_rule(schema, schema.score, records.values[rows])
        columns[SCORE_RULE] = np.where(rule.decided, rule.lowest.astype(int).astype(object), np.nan)
    in_file_order = np.argsort(rows)
    return {name: column[in_file_order].tolist() for name, column in columns.items()}
