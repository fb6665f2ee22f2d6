"""The page that scores one person. It has no script, keeps nothing, and answers only its own address."""

from collections.abc import Mapping
from dataclasses import dataclass
from threading import Lock

import numpy as np
import pandas as pd
from flask import Flask, Response, abort, request

from client.predictor import Predictor
from client.questions import Question, questions_for
from data.score_rule import describe
from evaluation.characteristics import are_children
from learners.effects import answer_effects
from learners.registry import calibrated_log_odds
from reporting.pages import page
from reporting.wording import percent
from runs.arrays import sigmoid

MOST_WEIGHTS_SHOWN, SMALLEST_WEIGHT = 5, 0.05  # the latter in log-odds
LARGEST_REQUEST = 200_000  # bytes
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; img-src data:; style-src 'unsafe-inline'; form-action 'self'; "
    "frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Weight:
    """How far one answer moved the odds, against the usual answer in the training rows."""

    question: str
    answer: str
    odds_ratio: float


@dataclass(frozen=True)
class Result:
    """One person's row of `client.predict`, with the answers that weighed most. None stands for a blank cell."""

    flag: bool | None
    probability: float | None
    score: int | None
    score_flag: bool | None
    impossible: list[Question]
    blank: list[Question]
    is_of_another_age: bool
    weights: list[Weight]


class Scorer:
    """Asks a model's questions, and scores the answers."""

    def __init__(self, model: Predictor, prevalence: float | None) -> None:
        self.model, self.prevalence = model, prevalence
        self.questions = questions_for(model.schema, model.asked)
        self._lock = Lock()  # a family may keep working memory between calls

    def score(self, answers: Mapping[str, str]) -> Result:
        """From what was chosen or typed, by the name of the field."""
        model, names = self.model, list(self.model.schema.fields)
        given = {own.name: own.value_of(text) for own in self.questions if (text := answers.get(own.name, "").strip())}
        values = np.array([given.get(name, np.nan) for name in names], dtype=float)
        impossible = np.isnan(values) & [name in given for name in names]
        with self._lock:
            cells = model.predict_one(values, impossible, self.prevalence)
            row = {name: cell for name, cell in cells.items() if pd.notna(cell)}
            effects = answer_effects(model.saved.fitted, model.schema, values) if "flag" in row else {}
        weights = [
            Weight(own.title, answers[own.name], float(np.exp(np.clip(effects[own.name], -30, 30))))
            for own in sorted(self.questions, key=lambda own: -abs(effects.get(own.name, 0)))[:MOST_WEIGHTS_SHOWN]
            if abs(effects.get(own.name, 0)) >= SMALLEST_WEIGHT
        ]
        return Result(
            flag=bool(row["flag"]) if "flag" in row else None,
            probability=row.get("probability"),
            score=row.get("score"),
            score_flag=bool(row["score_flag"]) if "score_flag" in row else None,
            impossible=[own for own in self.questions if np.isnan(given.get(own.name, 0))],
            blank=[own for own in self.questions if own.name not in given],
            is_of_another_age=bool(model.outside_its_ages(values[None])[0]),
            weights=weights,
        )

    def page(self, answers: Mapping[str, str] | None = None) -> str:
        """The empty form, or the result above the form as it was filled in."""
        model, schema = self.model, self.model.schema
        threshold = model.saved.fitted.decision.threshold + model.shift_to(self.prevalence)
        person = "child" if are_children(schema) else "person"
        return page(
            "form.html",
            title=f"Score one {person}" + (f": {schema.score.name}" if schema.score else ""),
            person=person,
            model=model,
            rule=describe(schema.score) if schema.score else None,
            risk_of=model.probability_of(self.prevalence),
            threshold=float(sigmoid(np.array(threshold))),
            questions=self.questions,
            answers=answers or {},
            result=None if answers is None else self.score(answers),
            percent=percent,
        )


def form_app(model: Predictor, prevalence: float | None = None) -> Flask:
    """Answers come by POST, so they reach no address bar, history or log."""
    app, scorer = Flask(__name__, static_folder=None), Scorer(model, prevalence)
    # Another name that leads here is some other site's, by DNS rebinding.
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=LARGEST_REQUEST)
    # Loading the family's libraries now spares the first person the wait.
    calibrated_log_odds(model.saved.fitted, np.full((1, len(model.schema.fields)), np.nan))
    scorer.page({})

    @app.before_request
    def refuse_other_sites() -> None:
        is_own_origin = request.headers.get("Origin") in (None, f"http://{request.host}")
        if not is_own_origin or request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
            abort(403, "This form answers only its own page. Type its address into the browser.")

    @app.after_request
    def confine(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    @app.route("/", methods=["GET", "POST"])
    def form() -> str:
        return scorer.page(request.form if request.method == "POST" else None)

    return app
