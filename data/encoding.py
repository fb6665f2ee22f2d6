"""From records to a model's inputs: mean and mode imputation, one-hot groups, then scaling."""

from dataclasses import dataclass

import numpy as np

from conf.bounds import Inputs, ScalerName
from data.scaling import QUARTILES, Scaler
from data.schema import Schema
from data.score_rule import ItemSum
from data.statistics import FieldStatistics
from runs.arrays import Array, Sums
from runs.errors import UserError

MAX_INPUTS = 2_000


@dataclass(frozen=True)
class InputColumn:
    """A field's value, whether it is a `category`, or how far it exceeds a `knot`. `fill` stands in for a blank."""

    field: int
    fill: float
    category: int | None = None
    knot: float | None = None


def encode(columns: tuple[InputColumn, ...], values: Array) -> Array:
    """The columns' values, before scaling."""
    matrix = np.empty((len(values), len(columns)))
    for index, column in enumerate(columns):
        given = values[:, column.field]
        filled = np.where(np.isnan(given), column.fill, given)
        if column.knot is not None:
            filled = np.maximum(filled - column.knot, 0)
        matrix[:, index] = filled if column.category is None else filled == column.category
    return matrix


@dataclass(frozen=True)
class Preprocessor:
    """Turns records into a model's inputs: the columns, any sums of items, and any excesses, all scaled."""

    columns: tuple[InputColumn, ...]
    scaler: Scaler
    sums: tuple[ItemSum, ...] = ()
    score_knots: tuple[float, ...] = ()  # each adds an input: how far the first sum exceeds it

    @property
    def fields(self) -> list[int]:
        """The positions, in the schema, of the fields that it reads."""
        return sorted({column.field for column in self.columns}.union(*(own.fields for own in self.sums)))

    def transform(self, values: Array) -> Array:
        sums = [own.prorated(values) for own in self.sums]
        excesses = [np.maximum(sums[0] - knot, 0) for knot in self.score_knots]
        return self.scaler.transform(np.column_stack([encode(self.columns, values), *sums, *excesses]))


def fit_preprocessor(schema: Schema, sums: Sums, inputs: Inputs, scaler: ScalerName) -> Preprocessor:
    """Fields that never vary in the training rows, and categories that never occur, make no column."""
    columns: list[InputColumn] = []
    summaries: list[list[float]] = []
    for name in schema.essential if inputs == "items" and schema.items else schema.fields:
        field, statistics = schema.position(name), FieldStatistics.from_sums(schema, name, sums)
        if statistics.deviation == 0:
            continue
        if schema.fields[name].categories:
            seen = np.flatnonzero(statistics.counts).tolist()
            for category in seen[1:] if len(seen) == 2 else seen:
                columns.append(InputColumn(field, float(statistics.counts.argmax()), category))
                summaries.append([0.5, 0.5, *QUARTILES])
        else:
            columns.append(InputColumn(field, statistics.mean))
            summaries.append([statistics.mean, statistics.deviation, *statistics.quantiles(QUARTILES)])
    if not columns:
        raise UserError(f"No {'item' if inputs == 'items' else 'input'} varies in the training rows.")
    if len(columns) > MAX_INPUTS:
        raise UserError(f"The fields make {len(columns):,} inputs, over the limit of {MAX_INPUTS:,}.")
    summary = np.array(summaries).T
    return Preprocessor(tuple(columns), Scaler.from_summary(scaler, summary[0], summary[1], summary[2:]))
