"""A schema's fields as questions on a page, and a person's typed answers as the values that they stand for."""

from dataclasses import dataclass

import numpy as np

from data.schema import Field, Schema
from data.spelling import number, value_key

MOST_POINTS_LISTED = 10  # a wider range is typed


@dataclass(frozen=True)
class Question:
    """One field, with the value of each answer that can be chosen. With none to choose from, a number is typed."""

    name: str
    spec: Field
    choices: dict[str, float]

    @property
    def title(self) -> str:
        """The field's name, and its wording if the schema has it."""
        name = self.name.replace("_", " ")
        name = name[0].upper() + name[1:] + (f" in {self.spec.unit}" if self.spec.unit else "")
        return f"{name}. {self.spec.question}" if self.spec.question else name

    @property
    def possible(self) -> str:
        """What may be answered, in words."""
        return "one of those listed" if self.choices else "a number from {:g} to {:g}".format(*self.spec.bounds)

    def value_of(self, answer: str) -> float:
        """NaN for a blank, and for an answer that cannot be true."""
        if self.choices:
            return self.choices.get(answer, np.nan)
        (low, high), value = self.spec.bounds, self.spec.listed.get(value_key(answer), number(answer))
        return value if value is not None and low <= value <= high else np.nan


def _choices(spec: Field, is_item: bool) -> dict[str, float]:
    """An item's answers are offered as a person gives them, which for a reversed item are not its points."""
    if spec.categories:
        return {category: code for code, category in enumerate(spec.categories)}
    low, high = spec.bounds
    is_short = low % 1 == high % 1 == 0 and high - low <= MOST_POINTS_LISTED
    if not spec.answers and not (is_item and is_short):
        return {}
    texts = spec.words
    if is_short and not all(texts.get(point) for point in range(int(low), int(high) + 1)):
        points = range(int(low), int(high) + 1)
        texts = {point: texts.get(point) or spec.answers.get(point, [str(point)])[:1] for point in points}
    choices: dict[str, float] = {text: point for point, own in texts.items() for text in own}
    if all(number(text) is not None for text in choices):
        return dict(sorted(choices.items(), key=lambda choice: number(choice[0]) or 0))
    return choices if is_short or len(texts) > high - low else {}


def questions_for(schema: Schema, names: list[str]) -> list[Question]:
    """Questions that share their answers list them in one order, whichever of them score."""
    orders: dict[frozenset[str], list[str]] = {}
    questions = []
    for name in names:
        choices = _choices(schema.fields[name], name in schema.items)
        order = orders.setdefault(frozenset(choices), list(choices))
        questions.append(Question(name, schema.fields[name], {text: choices[text] for text in order}))
    return questions
