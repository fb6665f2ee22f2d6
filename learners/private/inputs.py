"""Preprocessing for a private study. The columns come from the schema, and their scaling from two noisy sums."""

from dataclasses import dataclass, replace

import numpy as np

from data.demographics import age_field
from data.encoding import MAX_INPUTS, InputColumn, Preprocessor
from data.one_row_each import People
from data.scaling import Scaler
from data.schema import Schema
from exchange.private_tasks import PrivateTask
from learners.logistic.design import Group, anchors
from learners.private.budget import Budget
from runs.arrays import Array, Sums
from runs.errors import UserError

USUAL_MEAN = 0.4  # how far from the middle of its range, in half ranges, a column's mean tends to be
NORMAL_DEVIATION = 1.25  # over the mean absolute deviation
NARROWEST = 0.02  # in half ranges


def from_schema(schema: Schema) -> Preprocessor:
    """Every column that the schema allows, with numbers scaled to run from −1 to 1. A blank gives 0."""
    columns, bounds = [], []
    for field, spec in enumerate(schema.fields.values()):
        categories = range(len(spec.categories))
        own = [InputColumn(field, -1, category) for category in categories[len(categories) == 2 :]]
        columns += own or [InputColumn(field, sum(spec.bounds) / 2)]
        bounds += [(-1.0, 1.0)] * len(own) or [spec.bounds]
    if len(columns) > MAX_INPUTS:
        raise UserError(f"The fields make {len(columns):,} inputs, over the limit of {MAX_INPUTS:,}.")
    low, high = np.array([*bounds, *(own.bounds for own in anchors(schema))], dtype=float).T
    scaler = Scaler(tuple(((low + high) / 2).tolist()), tuple(((high - low) / 2).tolist()), False)
    return Preprocessor(tuple(columns), scaler, tuple(anchors(schema)))


def _groups(schema: Schema, preprocessor: Preprocessor) -> Array:
    groups = [Group.ITEMS if column.field < len(schema.items) else Group.COVARIATES for column in preprocessor.columns]
    return np.array([*groups, *anchors(schema).values()])


def _is_number(preprocessor: Preprocessor) -> Array:
    return np.array([column.category is None for column in preprocessor.columns] + [True] * len(preprocessor.sums))


def _has_own_spread(schema: Schema) -> Array:
    """Items use their whole range. An age or a sum may use a small part of it."""
    preprocessor = from_schema(schema)
    return np.asarray(_is_number(preprocessor) & (_groups(schema, preprocessor) != Group.ITEMS))


def _is_blank(preprocessor: Preprocessor, people: People) -> Array:
    blank = np.isnan(people.values[:, [column.field for column in preprocessor.columns]])
    return np.pad(blank, ((0, 0), (0, len(preprocessor.sums))))


@dataclass(frozen=True, kw_only=True)
class SumInputs(PrivateTask):
    """Sums each column over labelled people, and counts its blanks if it is a number."""

    kind = "private_means"
    ledger_line = "noisy sums of each input over training people"
    purpose = "Centring and scaling the inputs"

    def bound(self, schema: Schema, arrays: Sums) -> float:
        return float(np.sqrt(len(schema.fields) + len(anchors(schema))))

    def contributions(self, schema: Schema, people: People, arrays: Sums) -> Array:
        preprocessor = from_schema(schema)
        blank = _is_blank(preprocessor, people) & _is_number(preprocessor)
        return np.asarray(np.hstack([preprocessor.transform(people.values), blank]) * (people.labels >= 0)[:, None])


@dataclass(frozen=True, kw_only=True)
class SumDistances(PrivateTask):
    """Comes with the columns' `means`, and sums the distances from them of the columns with a spread of their own."""

    kind = "private_spreads"
    ledger_line = "noisy sums of each number's distance from its mean"
    purpose = SumInputs.purpose

    def bound(self, schema: Schema, arrays: Sums) -> float:
        return float(np.sqrt(_has_own_spread(schema).sum()))

    def contributions(self, schema: Schema, people: People, arrays: Sums) -> Array:
        preprocessor = from_schema(schema)
        distances = np.abs(preprocessor.transform(people.values) - arrays["means"]).clip(max=1)
        counted = ~_is_blank(preprocessor, people) & (people.labels >= 0)[:, None]
        return np.asarray((distances * counted)[:, _has_own_spread(schema)])


@dataclass(frozen=True)
class Inputs:
    """Centred columns of about equal size, each with its group and its expected variance."""

    preprocessor: Preprocessor
    groups: Array
    variances: Array


def usual_ages(schema: Schema, preprocessor: Preprocessor) -> tuple[float, float] | None:
    """Where nearly all training people's ages lie, by their mean and spread. The true extremes are private."""
    if (age := age_field(schema)) is None:
        return None
    index = [column.field for column in preprocessor.columns].index(schema.position(age))
    ends = preprocessor.scaler.centre[index] + preprocessor.scaler.spread[index] * np.array([-3, 3])
    youngest, oldest = ends.round().clip(*schema.fields[age].bounds).tolist()
    return youngest, oldest


def _filled(column: InputColumn, columns: tuple[InputColumn, ...], means: Array) -> InputColumn:
    """A blank counts as the mean, or as the commonest category."""
    shares = {own.category: mean for own, mean in zip(columns, means, strict=False) if own.field == column.field}
    if column.category is None:
        return replace(column, fill=float(shares[None]))
    return replace(column, fill=float(shares[1] > 0.5 if len(shares) == 1 else np.argmax(list(shares.values()))))


def fit_inputs(budget: Budget, people: float, share: float) -> Inputs:
    """Asks for the means and then the spreads, given about how many labelled people there are."""
    schema, raw, has_spread = budget.schema, from_schema(budget.schema), _has_own_spread(budget.schema)
    is_number, of_spreads = _is_number(raw), share / 3 * bool(has_spread.any())
    sums = budget.ask(SumInputs(share=share - of_spreads)).shaped(2, -1)
    given = np.maximum(people - np.where(sums.values[1] > 3 * sums.deviation, sums.values[1], 0), sums.deviation)
    fields = [column.field for column in raw.columns] + [-1] * len(raw.sums)
    categories = np.array([max(fields.count(field), 2) for field in fields])
    usual, errors = np.where(is_number, 0, 1 / categories), sums.deviation / given
    means = usual + (sums.values[0] / given - usual) * USUAL_MEAN**2 / (USUAL_MEAN**2 + errors**2)
    means = means.clip(np.where(is_number, -1, 0), 1)

    spreads = np.where(is_number, 1.0, np.where(categories > 2, 0.7, 0.5))
    two_valued = np.array([field >= 0 and np.ptp(list(schema.fields.values())[field].bounds) == 1 for field in fields])
    variances = np.where(is_number, (1 - means**2) * np.where(two_valued, 1, 0.5), means * (1 - means) / spreads**2)
    if of_spreads:
        distances = budget.ask(SumDistances(share=of_spreads), means=means)
        # Too small a spread would let one column drown the others, so the noise counts upwards.
        wide = NORMAL_DEVIATION * (distances.values.clip(min=0) + distances.deviation) / given[has_spread]
        spreads[has_spread], variances[has_spread] = wide.clip(NARROWEST, 1), 1.0
    middle, half = np.array(raw.scaler.centre), np.array(raw.scaler.spread)
    centre = middle + means * half
    columns = tuple(_filled(column, raw.columns, centre) for column in raw.columns)
    scaler = Scaler(tuple(centre.tolist()), tuple((spreads * half).tolist()), False)
    return Inputs(Preprocessor(columns, scaler, raw.sums), _groups(schema, raw), variances)
