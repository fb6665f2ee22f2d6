"""The regression as odds ratios, and as points to add up on paper."""

from math import ceil

import numpy as np

from evaluation.findings import Equation, Points, Term
from evaluation.intervals import Estimate, Z
from evaluation.metrics import Metrics
from reporting.document import Block, Table, Text
from reporting.wording import DASH, in_sentence, interval, number, percent
from runs.arrays import logit, sigmoid

RISKS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9, 0.95)


def _name(metrics: Metrics, term: Term) -> str:
    unit = metrics.data.units.get(str(term.field), "unit" if term.field else "point").removesuffix("s")
    return {
        "intercept": "Intercept",
        "score": "Questionnaire score, per point",
        "total": "Sum of all items, per point",
        "number": f"{term.field}, per {unit}",
        "category": f"{term.field}: {term.category}",
        "excess": f"{term.field or 'Questionnaire score'}, further per {unit} above {term.knot or 0:g}",
    }[term.kind]


def _odds_ratio(term: Term) -> str:
    ratio, low, high = np.exp(np.minimum(term.log_odds + Z * (term.error or 0) * np.array([0, -1, 1]), 700)).tolist()
    return DASH if term.kind == "intercept" else interval(Estimate(ratio, low, high)) if term.error else number(ratio)


def _odds_ratios(metrics: Metrics, own: Equation) -> Table:
    rows = [
        [_name(metrics, term), number(term.log_odds, 5), _odds_ratio(term), own.blanks.get(str(term.field), DASH)]
        for term in own.terms
    ]
    note = "Add each coefficient times its value to the intercept; the risk is 1 / (1 + exp(−sum))."
    if any(term.kind in ("score", "total") for term in own.terms):
        note += " An item counts within the sum, so its own row is only its departure from the other items."
    note += (
        " Coefficients are shrunk and calibrated. Their 95% intervals take the penalties as known, so they are not "
        "tests of an effect."
    )
    headers = ["Term", "Coefficient", "Odds ratio", "A blank counts as"]
    return Table("odds_ratios", "Coefficients and odds ratios", headers, rows, note)


def _points(metrics: Metrics, points: Points) -> list[Block]:
    rows = [
        [
            name + (f" in {unit}" if (unit := metrics.data.units.get(name)) else ""),
            ";  ".join(f"{answer} → {worth}" for answer, worth in answers.items()),
        ]
        for name, answers in points.by_answer.items()
        if any(answers.values())
    ]
    note = (
        f"Add up the points, and flag from a total of {points.flag_from}. It needs every answer; an item’s answer is "
        "what it scores. Between two listed values, go between their points. Points are rounded, so near the "
        "threshold the saved model may decide otherwise."
    )
    most = sum(max(answers.values()) for answers in points.by_answer.values())
    totals = {ceil((logit(risk) - points.at_zero) / points.per_point) for risk in RISKS} | {0, most, points.flag_from}
    shown = np.array(sorted(total for total in totals if 0 <= total <= most))
    risks = [
        [str(total), percent(risk), "flag" if total >= points.flag_from else "no flag"]
        for total, risk in zip(shown, sigmoid(points.at_zero + points.per_point * shown), strict=True)
    ]
    at = "Risks hold at the prevalence of the rows that the model learned from."
    return [
        Table("points", "Points to use on paper", ["Input", "Answer → points"], rows, note, text_columns=[1]),
        Table("points_to_risk", "From points to risk", ["Total", "Risk", "Decision"], risks, at, text_columns=[2]),
    ]


def equation(metrics: Metrics) -> list[Block]:
    """All that is needed to use the regression without this software."""
    if (own := metrics.equation) is None:
        return []
    text = f"This is the {in_sentence(own.family)} "
    if metrics.validation:
        text += "as adjusted to this clinic." if metrics.validation.recalibration else "that was tested."
    elif own.family == metrics.delivered:
        text += "that is delivered as the saved model."
    else:
        text += f"in models/{own.family}. The delivered model is another, which cannot be written out."
    return [Text(text), _odds_ratios(metrics, own), *_points(metrics, own.points)]
