"""A fitted regression in the units of the questionnaire, so that it can be printed and used on paper."""

from typing import Literal

import numpy as np

from data.schema import Schema
from data.score_rule import score_sum
from evaluation.findings import Term
from learners.model import Fitted


def terms(model: Fitted, schema: Schema) -> list[Term]:
    """The intercept, the sums of items, and then each field's terms."""
    preprocessor, names = model.preprocessor, list(schema.fields)
    scale = model.decision.slope / np.array(preprocessor.scaler.spread)
    slopes, known = (model.weights["coefficients"][:-1] * scale).tolist(), model.weights.get("errors")
    errors = [None] * len(slopes) if known is None else (known[:-1] * scale).tolist()
    intercept = model.decision.calibrate(model.weights["coefficients"][-1]) - np.dot(slopes, preprocessor.scaler.centre)
    found = [Term("intercept", float(intercept), None)]
    for index, own in enumerate(preprocessor.sums, start=len(preprocessor.columns)):
        found.append(Term("score" if own == score_sum(schema) else "total", slopes[index], errors[index]))
    for index, knot in enumerate(preprocessor.score_knots, start=len(slopes) - len(preprocessor.score_knots)):
        found.append(Term("excess", slopes[index], errors[index], knot=knot))
    for index, column in sorted(enumerate(preprocessor.columns), key=lambda entry: entry[1].field):
        name = names[column.field]
        category = None if column.category is None else list(schema.fields[name].categories)[column.category]
        kind: Literal["category", "number", "excess"] = "number" if column.knot is None else "excess"
        kind = kind if category is None else "category"
        found.append(Term(kind, slopes[index], errors[index], name, category, column.knot, column.fill))
    return found
