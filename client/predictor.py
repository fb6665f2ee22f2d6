"""Scores new, unlabelled records with a saved model of either kind."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from conf.reading import Reading
from data.cleaning import Cleaned, clean
from data.columns import match
from data.score_rule import apply_rule
from data.table import Table, from_frame, read_tables
from learners.registry import calibrated_log_odds
from learners.saved import read_model
from runs.arrays import Array, distinct_rows, logit, sigmoid
from runs.errors import UserError, checked

MOST_MISSING = 0.2  # two of ten answers


class Predictor:
    """A screening aid. A flag suggests a fuller assessment; it is not a diagnosis."""

    def __init__(self, folder: str | PathLike[str]) -> None:
        saved = read_model(Path(folder).expanduser())
        self.saved, self.schema, self.population = saved, saved.schema, saved.population
        names = list(self.schema.fields)
        self._used = {names[field] for field in saved.fitted.preprocessor.fields}
        # Without items, the share missing is taken over the inputs that the model reads.
        self._answers = [self.schema.position(name) for name in self.schema.items or self._used]

    def probability_of(self, prevalence: float | None = None) -> str:
        meaning = self.schema.label.meaning
        if cutoff := self.population.label_cutoff:
            meaning = f"{cutoff} (not a diagnosis)"
        synthetic = ", learned from synthetic data" if self.schema.synthetic else ""
        return f"{meaning}, at a prevalence of {100 * (prevalence or self.population.prevalence):.3g}%{synthetic}"

    def predict(self, frame: pd.DataFrame, prevalence: float | None = None, **reading: Any) -> pd.DataFrame:
        """One row for each of `frame`'s, under the same index.

        `prevalence` adjusts the probability and leaves the flag as it is. `columns`, `values` and
        `age_unit` settle an ambiguous table, as they do for `client.predict`.
        """
        settled = checked(Reading, reading)
        return self._predict([from_frame(frame, "the data frame")], prevalence, settled).set_axis(frame.index)

    def predict_file(self, path: Path, prevalence: float | None, reading: Reading) -> pd.DataFrame:
        return self._predict(read_tables(path, reading.sheet), prevalence, reading)

    def _predict(self, tables: list[Table], prevalence: float | None, reading: Reading) -> pd.DataFrame:
        if prevalence is not None and not 0 < prevalence < 1:
            raise UserError("prevalence must lie between 0 and 1.")
        schema, model = self.schema, self.saved.fitted
        matched = match(tables, schema, reading.columns or {}, schema.essential, "", labelled=False)
        cleaned = clean(matched, schema, reading, "")
        missing = np.isnan(cleaned.values)
        scored = missing[:, self._answers].mean(axis=1) <= MOST_MISSING + 1e-9
        scored &= ~missing[:, [schema.position(name) for name in schema.essential if name not in schema.items]].any(
            axis=1
        )
        log_odds = np.zeros(len(scored))
        log_odds[scored] = calibrated_log_odds(model, cleaned.values[scored])
        shift = 0.0 if prevalence is None else logit(prevalence) - logit(self.population.prevalence)

        result: dict[str, Any] = {
            "id": matched.columns["id"].cells if "id" in matched.columns else matched.row_numbers,
            "probability": np.where(scored, sigmoid(log_odds + shift), np.nan),
            "flag": _whole_numbers(log_odds >= model.decision.threshold, scored),
        }
        if schema.score:
            rule = apply_rule(schema, schema.score, cleaned.values)
            result["score"] = _whole_numbers(rule.lowest, rule.complete)
            result["score_flag"] = _whole_numbers(rule.flagged, rule.decided & scored)
        result |= {"problem": self._problems(cleaned, scored), "probability_of": self.probability_of(prevalence)}
        return pd.DataFrame(result)

    def _problems(self, cleaned: Cleaned, scored: Array) -> Array:
        names = np.array(list(self.schema.fields), dtype=object)
        matters = np.array([name in {*self._used, *self.schema.essential, "age"} for name in names])
        blank, impossible = np.isnan(cleaned.values) & ~cleaned.impossible & matters, cleaned.impossible & matters
        outside, beyond = np.zeros(len(scored), dtype=bool), ""
        if self.population.age_range:
            youngest, oldest = self.population.age_range
            # Ages were counted to the nearest whole unit, and a child is 36 months old until 37.
            age = cleaned.values[:, self.schema.position("age")]
            outside = (age < youngest - 0.5) | (age >= oldest + 1)
            beyond = (
                f"age outside the model's {youngest:g} to {oldest:g} {self.schema.fields['age'].unit or ''}".strip()
            )

        def describe(row: int) -> str:
            parts = [
                "" if scored[row] else "not scored: too many answers missing",
                beyond if outside[row] else "",
                f"impossible: {', '.join(names[impossible[row]])}" if impossible[row].any() else "",
                f"missing: {', '.join(names[blank[row]])}" if blank[row].any() else "",
            ]
            return "; ".join(filter(None, parts))

        first, kind = distinct_rows(np.packbits(np.column_stack([blank, impossible, outside]), axis=1).astype("f"))
        return np.asarray(np.array([describe(row) for row in first], dtype=object)[kind])


def _whole_numbers(values: Array, known: Array) -> pd.arrays.IntegerArray:
    return pd.arrays.IntegerArray(values.astype(np.int64), mask=~known)
