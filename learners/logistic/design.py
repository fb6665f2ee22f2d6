"""The regression's terms, and which of them share a penalty."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from data.encoding import InputColumn, Preprocessor, fit_preprocessor
from data.scaling import Scaler
from data.schema import Schema
from data.score_rule import ItemSum, score_sum
from data.statistics import FieldStatistics
from runs.arrays import Array, Sums

KNOTS = np.array([0.2, 0.4, 0.6, 0.8])  # as quantiles
FEWEST_VALUES_FOR_A_CURVE = 8
FEWEST_SCORES_FOR_A_CURVE = 30  # on a short scale, bends gained nothing in validation
FEWEST_ITEMS, MOST_POINTS = 3, 10  # for items, and each item, to have a meaningful total


class Group(IntEnum):
    """Terms whose coefficients are shrunk together."""

    FREE = 0  # the intercept, the score, and what its cut-off depends on
    TOTAL = 1  # the sum of all items, where that is not the score
    ITEMS = 2  # each item's departure from those sums
    COVARIATES = 3
    BENDS = 4  # changes of slope in a continuous covariate
    SCORE_BENDS = 5  # the same in a long score, whose risk may have a floor


@dataclass(frozen=True)
class Design:
    """How records become the regression's inputs. `groups` has an entry for each input, then the intercept."""

    preprocessor: Preprocessor
    groups: Array


def _bends(schema: Schema, statistics: Sums, linear: Preprocessor) -> list[tuple[InputColumn, float]]:
    bends = []
    for column in linear.columns:
        name = list(schema.fields)[column.field]
        own = FieldStatistics.from_sums(schema, name, statistics)
        is_continuous = column.category is None and np.count_nonzero(own.counts) >= FEWEST_VALUES_FOR_A_CURVE
        if name in schema.covariates and is_continuous:
            low, *knots, high = own.quantiles(np.array([0, *KNOTS, 1])).tolist()
            bends += [(replace(column, knot=knot), own.deviation) for knot in sorted(set(knots) - {low, high})]
    return bends


def _score_bends(schema: Schema, statistics: Sums) -> list[tuple[float, float]]:
    score, counts = score_sum(schema), statistics["by_score"].sum(axis=0)
    if score is None or (schema.score and schema.score.by) or np.count_nonzero(counts) < FEWEST_SCORES_FOR_A_CURVE:
        return []
    scores = np.arange(score.bounds[0], score.bounds[1] + 1.0)
    knots = np.quantile(scores, KNOTS, weights=counts, method="inverted_cdf")
    deviation = float(np.sqrt(np.cov(scores, fweights=counts, ddof=0)))
    return [(knot, deviation) for knot in np.unique(knots).tolist()]


def anchors(schema: Schema) -> dict[ItemSum, Group]:
    """The sums of items that the regression is anchored on."""
    sums = {score: Group.FREE} if (score := score_sum(schema)) else {}
    points = [spec.range for spec in schema.items.values()]
    if len(points) >= FEWEST_ITEMS and all(own and own[1] - own[0] in range(1, MOST_POINTS + 1) for own in points):
        sums.setdefault(ItemSum.of(schema, list(schema.items)), Group.TOTAL)
    return sums


def design_for(schema: Schema, statistics: Sums) -> Design:
    """From the sums over training rows. Numbers are standardised, so that one penalty suits a whole group."""
    linear, names = fit_preprocessor(schema, statistics, "all", "standard"), list(schema.fields)
    bends, sums = _bends(schema, statistics, linear), anchors(schema)
    centre = [*linear.scaler.centre, *(0.0 for _ in bends), *(sum(own.bounds) / 2 for own in sums)]
    spread = [*linear.scaler.spread, *(deviation for _, deviation in bends)]
    spread += [max(own.bounds[1] - own.bounds[0], 1) / 2 for own in sums]
    knots = dict(_score_bends(schema, statistics))
    centre, spread = centre + [0.0] * len(knots), [*spread, *knots.values()]
    columns = (*linear.columns, *(column for column, _ in bends))
    group_of = dict.fromkeys(schema.covariates, Group.COVARIATES) | dict.fromkeys(schema.essential, Group.FREE)
    group_of |= dict.fromkeys(schema.items, Group.ITEMS)
    groups = [*(group_of[names[column.field]] for column in linear.columns), *[Group.BENDS] * len(bends)]
    preprocessor = Preprocessor(columns, Scaler(tuple(centre), tuple(spread), False), tuple(sums), tuple(knots))
    return Design(preprocessor, np.array([*groups, *sums.values(), *[Group.SCORE_BENDS] * len(knots), Group.FREE]))
