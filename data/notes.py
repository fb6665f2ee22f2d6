"""What a person should know about how a table was read."""

import numpy as np

from data.body import sample
from data.cleaning import Cleaned
from data.columns import Matched
from data.schema import Schema

ROWS_FOR_CORRELATION = 20_000
BEYOND_CHANCE = 4  # standard errors


def _items_against_the_rest(schema: Schema, cleaned: Cleaned) -> list[str]:
    """A reversed item that was turned over twice, or not at all, falls as the other items rise."""
    names = [name for name in schema.scored_items if name in cleaned.headers]
    points = cleaned.values[:ROWS_FOR_CORRELATION, [schema.position(name) for name in names]]
    points = points[~np.isnan(points).any(axis=1)]
    if len(names) < 3 or not len(points):
        return []
    points -= points.mean(axis=0)
    rest = points.sum(axis=1, keepdims=True) - points
    error = np.sqrt((points**2).sum(axis=0) * (rest**2).mean(axis=0))
    against = (points * rest).sum(axis=0) < -BEYOND_CHANCE * error
    return [cleaned.headers[name] for name, falls in zip(names, against, strict=True) if falls]


def reading_notes(matched: Matched, cleaned: Cleaned, schema: Schema) -> list[str]:
    """Rows left out or joined, values that were changed, and items that may be scored the wrong way round."""
    numbers, headers = matched.row_numbers, cleaned.headers
    notes = matched.notes + [
        f"{headers[name]} is impossible, so counts as missing, in {sample(numbers[impossible])}"
        for name, impossible in zip(schema.fields, cleaned.impossible.T, strict=True)
        if impossible.any()
    ]
    notes += [
        f"{headers[name]} is not in the schema's list, so counts as {spec.otherwise}, in {sample(numbers[rows])}"
        for (name, spec), rows in zip(schema.fields.items(), cleaned.unlisted.T, strict=True)
        if rows.any()
    ]
    if against := _items_against_the_rest(schema, cleaned):
        notes.append(f"scored lower where the other items score higher, so perhaps upside down: {', '.join(against)}")
    return notes
