"""A fitted regression in the units of the questionnaire, so that it can be printed and used on paper."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from data.schema import Schema
from data.score_rule import score_sum
from learners.model import Fitted


@dataclass(frozen=True)
class Term:
    """One addend of the calibrated log-odds: `log_odds` times the term's value.

    The value is a field's number, 1 for its `category`, its excess over `knot`, a prorated sum of
    items (`score` or `total`), or 1 for the intercept. A blank field counts as `fill`.
    """

    kind: Literal["intercept", "score", "total", "number", "category", "excess"]
    log_odds: float
    error: float | None  # the posterior deviation, given the penalties
    field: str | None = None
    category: str | None = None
    knot: float | None = None
    fill: float | None = None  # a number, or the position of a category


def terms(model: Fitted, schema: Schema) -> list[Term]:
    """The intercept, the sums of items, and then each field's terms."""
    preprocessor, names = model.preprocessor, list(schema.fields)
    scale = model.decision.slope / np.array(preprocessor.scaler.spread)
    slopes, errors = ((model.weights[name][:-1] * scale).tolist() for name in ("coefficients", "errors"))
    intercept = model.decision.calibrate(model.weights["coefficients"][-1]) - np.dot(slopes, preprocessor.scaler.centre)
    found = [Term("intercept", float(intercept), None)]
    for index, own in enumerate(preprocessor.sums, start=len(preprocessor.columns)):
        found.append(Term("score" if own == score_sum(schema) else "total", slopes[index], errors[index]))
    for index, column in sorted(enumerate(preprocessor.columns), key=lambda entry: entry[1].field):
        name = names[column.field]
        category = None if column.category is None else list(schema.fields[name].categories)[column.category]
        kind: Literal["category", "number", "excess"] = "number" if column.knot is None else "excess"
        kind = kind if category is None else "category"
        found.append(Term(kind, slopes[index], errors[index], name, category, column.knot, column.fill))
    return found
