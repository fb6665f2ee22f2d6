"""The questionnaire's own score. With blank answers it is a range, which may or may not settle the rule."""

from dataclasses import dataclass
from math import ceil, floor

import numpy as np

from data.schema import Schema, ScoreRule
from runs.arrays import Array


@dataclass(frozen=True)
class RuleScores:
    lowest: Array
    highest: Array
    cutoff: Array  # NaN where it depends on a covariate that is missing

    @property
    def flagged(self) -> Array:
        return self.lowest >= self.cutoff

    @property
    def decided(self) -> Array:
        return np.asarray(self.flagged | (self.highest < self.cutoff))

    @property
    def complete(self) -> Array:
        return np.asarray((self.lowest == self.highest) & ~np.isnan(self.cutoff))


def _point_bounds(schema: Schema, rule: ScoreRule) -> Array:
    bounds = [schema.items[name].bounds for name in schema.scored_items]
    return np.array([(0, 1) if rule.point_from is not None else (ceil(low), floor(high)) for low, high in bounds])


def _cutoffs(schema: Schema, rule: ScoreRule) -> list[int]:
    if isinstance(rule.cutoff, int):
        return [rule.cutoff]
    return [rule.cutoff[category] for category in schema.fields[str(rule.by)].categories]


def apply_rule(schema: Schema, rule: ScoreRule, values: Array) -> RuleScores:
    answers = values[:, [schema.position(name) for name in schema.scored_items]]
    points = answers if rule.point_from is None else answers >= rule.point_from
    lowest, highest = (np.where(np.isnan(answers), end, points).sum(axis=1) for end in _point_bounds(schema, rule).T)
    cutoffs = np.array([*_cutoffs(schema, rule), np.nan])
    group = values[:, schema.position(rule.by)] if rule.by else np.zeros(len(values))
    return RuleScores(lowest, highest, cutoffs[np.nan_to_num(group, nan=-1).astype(int)])


def margins(schema: Schema, rule: ScoreRule) -> range:
    """Every possible score minus cut-off. Rows are ranked by this, so that instruments can be mixed."""
    low, high = _point_bounds(schema, rule).sum(axis=0).tolist()
    return range(low - max(_cutoffs(schema, rule)), high - min(_cutoffs(schema, rule)) + 1)


def margin_ranks(schema: Schema, rule: ScoreRule, scores: RuleScores) -> Array:
    """Each row's position in `margins`. A blank answer adds no points."""
    return np.asarray(np.nan_to_num(scores.lowest - scores.cutoff - margins(schema, rule).start).astype(int))


def describe(rule: ScoreRule, shift: int = 0) -> str:
    if isinstance(rule.cutoff, int):
        return f"{rule.name} score ≥ {rule.cutoff + shift}"
    return "score " + ", ".join(f"≥ {cutoff + shift} for {name}" for name, cutoff in rule.cutoff.items())
