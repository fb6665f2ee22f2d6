"""The questionnaire's own score, and the rule that flags a high one."""

from dataclasses import dataclass
from math import ceil, floor

import numpy as np

from data.schema import MAX_SCORE_SPAN, Schema, ScoreRule
from runs.arrays import Array


@dataclass(frozen=True)
class ItemSum:
    """A sum of points over some of a record's fields."""

    fields: tuple[int, ...]
    fewest: tuple[int, ...]  # points that each can give
    most: tuple[int, ...]
    point_from: int | None = None  # a field then gives one point from this value up

    @classmethod
    def of(cls, schema: Schema, names: list[str], point_from: int | None = None) -> "ItemSum":
        """The sum of these items."""
        bounds = [schema.items[name].bounds if point_from is None else (0, 1) for name in names]
        fewest, most = tuple(ceil(low) for low, _ in bounds), tuple(floor(high) for _, high in bounds)
        return cls(tuple(map(schema.position, names)), fewest, most, point_from)

    @property
    def bounds(self) -> tuple[int, int]:
        return sum(self.fewest), sum(self.most)

    def possible(self, values: Array) -> tuple[Array, Array]:
        """The lowest and highest sum that each row could have, were its blank answers filled in."""
        answers = values[:, self.fields]
        points, blank = answers if self.point_from is None else answers >= self.point_from, np.isnan(answers)
        given = np.where(blank, 0, points).sum(axis=1)
        return given + blank @ np.array(self.fewest, float), given + blank @ np.array(self.most, float)

    def prorated(self, values: Array) -> Array:
        """Each row's sum in whole points. Blank answers earn the share of their points that the given ones did."""
        (lowest, highest), (low, high) = self.possible(values), self.bounds
        earned = (lowest - low) / np.maximum(high - low - (highest - lowest), 1)
        return np.asarray(np.floor(lowest + earned * (highest - lowest) + 0.5))


def score_sum(schema: Schema) -> ItemSum | None:
    """The questionnaire's score, if the schema has one."""
    return ItemSum.of(schema, schema.scored_items, schema.score.point_from) if schema.score else None


def total_sum(schema: Schema) -> ItemSum | None:
    """The plain sum of all items, where that is another number than the score."""
    if schema.score is None or not all(spec.range for spec in schema.items.values()):
        return None
    total = ItemSum.of(schema, list(schema.items))
    is_another = schema.score.point_from is not None or len(schema.scored_items) < len(schema.items)
    return total if is_another and total.bounds[1] - total.bounds[0] <= MAX_SCORE_SPAN else None


@dataclass(frozen=True)
class RuleScores:
    """What the answers alone settle. With blanks the score is a range, which may or may not settle the rule."""

    lowest: Array
    highest: Array
    cutoff: Array  # NaN where it depends on a covariate that is missing
    answered: Array  # the share of the scored items

    @property
    def flagged(self) -> Array:
        return self.lowest >= self.cutoff

    @property
    def decided(self) -> Array:
        return np.asarray(self.flagged | (self.highest < self.cutoff))

    @property
    def complete(self) -> Array:
        return np.asarray((self.lowest == self.highest) & ~np.isnan(self.cutoff))


def _cutoffs(schema: Schema, rule: ScoreRule) -> list[int]:
    if isinstance(rule.cutoff, int):
        return [rule.cutoff]
    return [rule.cutoff[category] for category in schema.fields[str(rule.by)].categories]


def _cutoff_of_row(schema: Schema, rule: ScoreRule, values: Array, unknown: float) -> Array:
    group = values[:, schema.position(rule.by)] if rule.by else np.zeros(len(values))
    return np.asarray(np.array([*_cutoffs(schema, rule), unknown])[np.nan_to_num(group, nan=-1).astype(int)])


def apply_rule(schema: Schema, rule: ScoreRule, values: Array) -> RuleScores:
    """Each row's possible scores and its cut-off."""
    score = ItemSum.of(schema, schema.scored_items, rule.point_from)
    answered = 1 - np.isnan(values[:, score.fields]).mean(axis=1)
    return RuleScores(*score.possible(values), _cutoff_of_row(schema, rule, values, np.nan), answered)


def margins(schema: Schema, rule: ScoreRule) -> range:
    """Every possible score minus cut-off. Rows are ranked by this, so that instruments can be mixed."""
    low, high = ItemSum.of(schema, schema.scored_items, rule.point_from).bounds
    return range(low - max(_cutoffs(schema, rule)), high - min(_cutoffs(schema, rule)) + 1)


def first_flagged(schema: Schema) -> int:
    """The position in `margins` from which the rule flags."""
    return max(-margins(schema, schema.score).start, 0) if schema.score else 0


def score_ranks(schema: Schema, values: Array) -> Array:
    """Each row's position in `margins`, by its prorated score. Without a score, all rows are level."""
    if schema.score is None or (score := score_sum(schema)) is None:
        return np.zeros(len(values), dtype=int)
    cutoff = _cutoff_of_row(schema, schema.score, values, min(_cutoffs(schema, schema.score)))
    return np.asarray((score.prorated(values) - cutoff - margins(schema, schema.score).start).astype(int))


def describe(rule: ScoreRule, shift: int = 0) -> str:
    """The rule in words, with its cut-off moved by `shift`."""
    if isinstance(rule.cutoff, int):
        return f"{rule.name} score ≥ {rule.cutoff + shift}"
    return "score " + ", ".join(f"≥ {cutoff + shift} for {name}" for name, cutoff in rule.cutoff.items())


def describe_range(schema: Schema, rule: ScoreRule, first: int, last: int) -> str:
    """The scores between two positions in `margins`, in words."""
    base, whence = (rule.cutoff, "") if isinstance(rule.cutoff, int) else (0, " from the cut-off")
    low, high = (margins(schema, rule)[rank] + base for rank in (first, last))
    return (f"a score of {low}" if low == high else f"scores of {low} to {high}") + whence
