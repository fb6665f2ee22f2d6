"""Finds a schema's sex and age, whatever their fields are called."""

import re

from data.schema import Schema

_SEX = re.compile(r"((child|patient|participant)s? )?(sex|gender)( at birth)?")
_AGE = re.compile(r"((child|patient|participant)s? )?age( ?(in )?(mons?|mos?|months?|years?|yrs?))?")


def _named(schema: Schema, pattern: re.Pattern[str]) -> list[str]:
    return [name for name in schema.fields if pattern.fullmatch(" ".join(re.findall(r"[^\W_]+", name.casefold())))]


def sex_field(schema: Schema) -> str | None:
    """The name of the field that holds sex, as categories or as a few codes."""
    bounds = {name: schema.fields[name].bounds for name in _named(schema, _SEX)}
    return next((name for name, (low, high) in bounds.items() if high - low < 10), None)


def age_field(schema: Schema) -> str | None:
    """The name of the field that holds age, as a number."""
    return next((name for name in _named(schema, _AGE) if schema.fields[name].range), None)
