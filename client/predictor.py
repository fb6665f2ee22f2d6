"""Scores new, unlabelled records with a saved model of any family."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from conf.reading import Reading
from data.cleaning import Cleaned, clean
from data.columns import match
from data.demographics import age_field
from data.kept import kept_with_model, with_kept
from data.notes import reading_notes
from data.options import Options
from data.schema import date_roles
from data.score_rule import apply_rule
from data.table import Table, from_frame, read_tables
from learners.registry import calibrated_log_odds
from learners.saved import read_model
from runs.arrays import Array, distinct_rows, logit, sigmoid
from runs.errors import UserError, checked

MOST_MISSING = 0.2  # two of ten answers
NOT_A_RECORD = "not scored: a heading, totals, or part of another row's record"


@dataclass(frozen=True)
class Scored:
    """One table's results, and how it was read."""

    name: str
    results: pd.DataFrame  # indexed by the file's row numbers
    used: dict[str, str]  # each field's header
    ignored: list[str]
    notes: list[str]


class Predictor:
    """A screening aid. A flag suggests a fuller assessment; it is not a diagnosis."""

    def __init__(self, folder: str | PathLike[str]) -> None:
        given = Path(folder).expanduser()
        self.folder = given / "model" if (given / "model").is_dir() else given
        saved = read_model(given)
        self.saved, self.schema, self.population = saved, saved.schema, saved.population
        names = list(self.schema.fields)
        self.used = {names[field] for field in saved.fitted.fields}
        self._age = age_field(self.schema)
        self._required = [name for name in self.schema.essential if name in self.used]
        # The rest of the questionnaire gives its score, and the age tells whether the model applies.
        unread = self.schema.fields.keys() - {*self.used, *self.schema.essential, self._age}
        self.asked = [name for name in names if name not in unread]
        self._unread = {"label", *unread, *(role for name in unread for role in date_roles(name))}

    def probability_of(self, prevalence: float | None = None) -> str:
        """What the probability is of, in words."""
        meaning = self.schema.label.meaning
        if cutoff := self.population.label_cutoff:
            meaning = f"{cutoff} (not a diagnosis)"
        synthetic = ", learned from synthetic data" if self.schema.synthetic else ""
        return f"{meaning}, at a prevalence of {100 * (prevalence or self.population.prevalence):.3g}%{synthetic}"

    @property
    def ages(self) -> str | None:
        """The ages that the model learned from, in words."""
        if not (self.population.age_range and self._age):
            return None
        youngest, oldest = self.population.age_range
        return f"{youngest:g} to {oldest:g} {self.schema.fields[self._age].unit or ''}".strip()

    def outside_its_ages(self, values: Array) -> Array:
        """Which records are younger or older than any that the model learned from."""
        if not (self.population.age_range and self._age):
            return np.zeros(len(values), dtype=bool)
        (youngest, oldest), age = self.population.age_range, values[:, self.schema.position(self._age)]
        # Ages were counted to the nearest whole unit, and a child is 36 months old until 37.
        return np.asarray((age < youngest - 0.5) | (age >= oldest + 1))

    def shift_to(self, prevalence: float | None) -> float:
        """What to add to the log-odds where the condition has this prevalence."""
        return 0.0 if prevalence is None else logit(prevalence) - logit(self.population.prevalence)

    def predict(self, frame: pd.DataFrame, prevalence: float | None = None, **reading: Any) -> pd.DataFrame:
        """One row for each of `frame`'s, under the same index.

        `prevalence` adjusts the probability and leaves the flag as it is. `columns`, `values` and the other
        reading settings settle an ambiguous table, as they do for `client.predict`.
        """
        options = self._options(checked(Reading, reading))
        (scored,) = self._score([from_frame(frame, "the data frame")], prevalence, options)
        results = scored.results.reindex(range(1, len(frame) + 1))
        left_out = {"problem": NOT_A_RECORD, "probability_of": self.probability_of(prevalence)}
        return results.fillna(left_out).set_axis(frame.index)

    def predict_file(self, path: Path, prevalence: float | None, reading: Reading) -> list[Scored]:
        """The results for a file's records: one entry, or one for each sheet."""
        options = self._options(reading)
        return self._score(read_tables(path, options.reading.encoding), prevalence, options)

    def predict_one(self, values: Array, impossible: Array, prevalence: float | None) -> dict[str, Any]:
        """The results for one record that is read already: a value, or NaN, for each of the schema's fields."""
        spare = [name for name in self.schema.items if name not in self.used]
        # Someone who mostly skips the items that the model does not read has filled in its short form.
        skipped = [name for name in spare if np.isnan(values[self.schema.position(name)])]
        headers = {name: name for name in self.asked if name not in skipped or 2 * len(skipped) <= len(spare)}
        cleaned = Cleaned(values[None], impossible[None], np.zeros_like(impossible[None]), np.full(1, np.nan), headers)
        return {str(name): column[0] for name, column in pd.DataFrame(self._results(cleaned, prevalence)).items()}

    def located(self, reading: Reading) -> Reading:
        """The settings, with the name of those that the model keeps turned into their file."""
        name = reading.reading
        return replace(reading, reading=str(kept_with_model(self.folder, name))) if name else reading

    def _options(self, reading: Reading) -> Options:
        return Options(with_kept(self.located(reading)), prefix="")

    def _score(self, tables: list[Table], prevalence: float | None, options: Options) -> list[Scored]:
        if prevalence is not None and not 0 < prevalence < 1:
            raise UserError("prevalence must lie between 0 and 1.")
        scored = []
        for matched in match(tables, self.schema, self._required, options, self._unread):
            cleaned = clean(matched, self.schema, options)
            whose = {**({} if matched.sheet is None else {"sheet": matched.sheet}), "id": matched.ids}
            results = pd.DataFrame(whose | self._results(cleaned, prevalence), index=matched.row_numbers)
            notes = reading_notes(matched, cleaned, self.schema)
            scored.append(Scored(matched.name, results, cleaned.headers, matched.ignored, notes))
        return scored

    def _has_enough_answers(self, cleaned: Cleaned) -> Array:
        schema, missing = self.schema, np.isnan(cleaned.values)
        # A short form is judged by the questions that it asks, and a model without items by its inputs.
        asked = [name for name in schema.items if name in cleaned.headers] or self.used
        enough = missing[:, [schema.position(name) for name in asked]].mean(axis=1) <= MOST_MISSING + 1e-9
        indispensable = [schema.position(name) for name in self._required if name not in schema.items]
        return np.asarray(enough & ~missing[:, indispensable].any(axis=1))

    def _results(self, cleaned: Cleaned, prevalence: float | None) -> dict[str, Any]:
        schema, model, scored = self.schema, self.saved.fitted, self._has_enough_answers(cleaned)
        log_odds = np.zeros(len(scored))
        log_odds[scored] = calibrated_log_odds(model, cleaned.values[scored])
        result: dict[str, Any] = {
            "probability": np.where(scored, sigmoid(log_odds + self.shift_to(prevalence)), np.nan),
            "flag": _whole_numbers(log_odds >= model.decision.threshold, scored),
        }
        if schema.score:
            rule = apply_rule(schema, schema.score, cleaned.values)
            is_whole_form = cleaned.headers.keys() >= set(schema.scored_items)
            result["score"] = _whole_numbers(rule.lowest, rule.complete)
            result["score_flag"] = _whole_numbers(rule.flagged, rule.decided & scored & is_whole_form)
        return result | {"problem": self._problems(cleaned, scored), "probability_of": self.probability_of(prevalence)}

    def _problems(self, cleaned: Cleaned, scored: Array) -> Array:
        names = np.array(list(self.schema.fields), dtype=object)
        matters = np.array([name in {*self.used, *cleaned.headers, self._age} for name in names])
        blank, impossible = np.isnan(cleaned.values) & ~cleaned.impossible & matters, cleaned.impossible & matters
        outside = self.outside_its_ages(cleaned.values)

        def describe(row: int) -> str:
            parts = [
                "" if scored[row] else "not scored: too many answers missing",
                f"age outside the model's {self.ages}" if outside[row] else "",
                f"impossible: {', '.join(names[impossible[row]])}" if impossible[row].any() else "",
                f"missing: {', '.join(names[blank[row]])}" if blank[row].any() else "",
            ]
            return "; ".join(filter(None, parts))

        first, kind = distinct_rows(np.packbits(np.column_stack([blank, impossible, outside]), axis=1).astype("f"))
        return np.asarray(np.array([describe(row) for row in first], dtype=object)[kind])


def _whole_numbers(values: Array, known: Array) -> pd.arrays.IntegerArray:
    return pd.arrays.IntegerArray(values.astype(np.int64), mask=~known)
