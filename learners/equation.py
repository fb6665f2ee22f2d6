"""Writes a regression out in full, and as a table of points to use on paper."""

from math import ceil, floor, log10, sqrt

import numpy as np

from data.demographics import age_field
from data.schema import Field, Schema
from data.score_rule import score_sum
from evaluation.findings import Equation, Points, Term
from learners.model import Fitted
from learners.registry import calibrated_log_odds, family_named
from runs.arrays import Array

SCORE_ROW = "The questionnaire’s score"
MOST_STEPS = 12  # of one number in the table
POINT_SIZES = (0.1, 0.05, 0.02, 0.01)  # in log-odds
USUAL_ROUNDING = 0.1  # in log-odds: the standard deviation that rounding every field's points may add up to


def _steps(low: float, high: float, is_whole: bool) -> list[float]:
    """Round values across a range, and its two ends."""
    power = 10.0 ** floor(log10(max(high - low, 1e-9) / MOST_STEPS))
    step = next(power * factor for factor in (1, 2, 5, 10, 20) if (high - low) / (power * factor) <= MOST_STEPS)
    step = max(step, 1) if is_whole else step
    return sorted({low, high, *(round(n * step, 9) for n in range(ceil(low / step), floor(high / step) + 1))})


def _answers(spec: Field, seen: tuple[float, float] | None) -> dict[str, float]:
    if spec.categories:
        return {category: code for code, category in enumerate(spec.categories)}
    low, high = map(float, seen or spec.bounds)
    return {f"{value:g}": value for value in _steps(low, high, low.is_integer() and high.is_integer())}


def points_table(model: Fitted, terms: list[Term], schema: Schema, ages: tuple[float, float] | None) -> Points:
    """For a model whose log-odds add up over the fields, apart from bends in the score, which get a row of their own.

    `ages` are the youngest and oldest that it learned from.
    """
    names, age, score = list(schema.fields), age_field(schema), score_sum(schema)
    bends = [(term.knot, term.log_odds) for term in terms if term.knot is not None and term.field is None]

    def bent(scores: Array) -> Array:
        return sum((slope * np.maximum(scores - knot, 0) for knot, slope in bends), np.zeros(len(scores)))

    def straight(rows: Array) -> Array:
        return np.asarray(calibrated_log_odds(model, rows) - (bent(score.prorated(rows)) if score else 0))

    reference = np.array([spec.bounds[0] for spec in schema.fields.values()], dtype=float)
    at_zero = at_reference = float(straight(reference[None])[0])
    effects: dict[str, dict[str, float]] = {}
    for field in model.fields:
        answers = _answers(schema.fields[names[field]], ages if names[field] == age else None)
        rows = np.tile(reference, (len(answers), 1))
        rows[:, field] = list(answers.values())
        effects[names[field]] = dict(zip(answers, straight(rows) - at_reference, strict=True))
    if score and bends:
        scores = np.union1d(_steps(*score.bounds, is_whole=True), [knot for knot, _ in bends])
        effects[SCORE_ROW] = dict(zip(map("{:g}".format, scores), bent(scores), strict=True))

    size = next((own for own in POINT_SIZES if own * sqrt(len(effects) / 12) <= USUAL_ROUNDING), POINT_SIZES[-1])
    by_answer = {}
    for name, own in effects.items():
        lowest = min(own.values())
        points = np.rint(exact := (np.array(list(own.values())) - lowest) / size)
        by_answer[name] = dict(zip(own, points.astype(int).tolist(), strict=True))
        # The mean rounding goes into the constant, or many small ones in one direction would add up.
        at_zero += float(lowest + size * (exact - points).mean())
    return Points(by_answer, at_zero, size, max(ceil((model.decision.threshold - at_zero) / size), 0))


def _blank_as(term: Term, schema: Schema) -> str:
    categories = list(schema.fields[str(term.field)].categories)
    return categories[round(term.fill or 0)] if categories else f"{term.fill:.4g}"


def equation_of(model: Fitted, schema: Schema, ages: tuple[float, float] | None) -> Equation | None:
    """None unless the model's family can list its terms."""
    if not (terms := family_named(model.kind).terms(model, schema)):
        return None
    blanks = {term.field: _blank_as(term, schema) for term in terms if term.field}
    return Equation(model.kind, terms, blanks, points_table(model, terms, schema, ages))
