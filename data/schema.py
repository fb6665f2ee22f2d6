"""A schema names a table's inputs and label, their possible values, and the scoring rule."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated

import pydantic

from conf.bounds import AgeUnit, Checked
from data.schema_text import read_schema_text
from data.spelling import NO, NO_WORDS, YES, YES_WORDS, header_key, number, value_key
from runs.errors import UserError, checked

MAX_FIELDS = 500
MAX_CATEGORIES = 100
MAX_SCORE_SPAN = 500
MONTHS_IN = {"months": 1.0, "years": 12.0}


def _by_spelling(spellings: dict[int, list[str]]) -> dict[str, float]:
    meanings: dict[str, float] = {}
    for value, texts in spellings.items():
        for text in texts:
            if meanings.setdefault(value_key(text), value) != value:
                raise ValueError(f"{text!r} is listed with two meanings")
    return meanings


@dataclass(frozen=True)
class Field(Checked):
    """One input: a number within `range`, or one of `categories`, held as its position there."""

    headers: list[str] = field(default_factory=list)
    range: tuple[float, float] | None = None
    unit: AgeUnit | None = None
    answers: dict[int, list[str]] = field(default_factory=dict)
    # Further headers, each with answers of its own.
    answers_under: dict[str, dict[int, list[str]]] = field(default_factory=dict)
    categories: Annotated[dict[str, list[str]], pydantic.Field(max_length=MAX_CATEGORIES)] = field(default_factory=dict)
    otherwise: str | None = None
    question: str | None = None  # its wording, which some tools write as the header
    missing: list[str] = field(default_factory=list)
    # The headers of the two dates that give an age, where a file has no column for it.
    born: list[str] = field(default_factory=list)
    seen: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.range is None and self.answers:
            object.__setattr__(self, "range", (float(min(self.answers)), float(max(self.answers))))
        if bool(self.categories) == (self.range is not None):
            raise ValueError("give either a range or categories")
        low, high = self.bounds
        if low >= high:
            raise ValueError("give a range from low to high, or at least two categories")
        if self.otherwise is not None and self.otherwise not in self.categories:
            raise ValueError("otherwise must be one of the categories")
        if not all(low <= value <= high for value in self.meanings.values()):
            raise ValueError("answers must score within the range")
        if (self.born or self.seen) and not (self.born and self.seen and self.unit):
            raise ValueError("an age from dates needs born, seen and a unit")
        for header in self.answers_under:
            self.under(header)

    @property
    def bounds(self) -> tuple[float, float]:
        """The lowest and the highest value."""
        return self.range or (0.0, len(self.categories) - 1.0)

    @property
    def words(self) -> dict[int, list[str]]:
        """The answers for each point as a person gives them, without the codes that stand for them in files."""
        words = {point: [text for text in texts if number(text) is None] for point, texts in self.answers.items()}
        return words if any(words.values()) else self.answers

    def under(self, header: str) -> "Field":
        """The field as it is coded in the column of this header."""
        for known, answers in self.answers_under.items():
            if header_key(known) == header_key(header):
                return replace(self, answers=answers, answers_under={})
        return self

    @cached_property
    def listed(self) -> dict[str, float]:
        """The value of each spelling that the schema gives. Y and TRUE mean whatever yes does."""
        spellings = {code: [name, *texts] for code, (name, texts) in enumerate(self.categories.items())}
        listed = _by_spelling(spellings or self.answers)
        for synonyms in (YES_WORDS, NO_WORDS):
            # Among other categories, a lone N may stand for anything.
            if known := [word for word in synonyms[: 1 if self.categories else None] if word in listed]:
                listed = dict.fromkeys(synonyms, listed[known[0]]) | listed
        return listed

    @cached_property
    def meanings(self) -> dict[str, float]:
        """The value of each listed spelling, and of those that go without saying, such as 1 for yes."""
        if self.categories:
            names = [value_key(name) for name in self.categories]
            implied = {names.index(texts[0]): [*texts] for texts in (NO, YES) if texts[0] in names}
        elif self.range == (0, 1):
            implied = {1: [*NO_WORDS], 0: [*YES_WORDS]} if self.turns_yes_over else {0: [*NO], 1: [*YES]}
        else:
            implied = {}
        return _by_spelling(implied) | self.listed

    @property
    def turns_yes_over(self) -> bool:
        """Whether yes scores less than no, so that a 1 could be either the point or the code for yes."""
        return not self.categories and 1 != self.listed.get("yes", 0.5) < self.listed.get("no", 0.5)

    def reversed(self) -> "Field":
        """The item scored the other way round. A number that was its point is then the code of an answer."""
        low, high = map(int, self.bounds)
        if self.range != (low, high) or high - low > MAX_CATEGORIES:
            raise ValueError(f"needs a range of whole numbers, at most {MAX_CATEGORIES} apart")
        answers = self.answers or ({0: ["no"], 1: ["yes"]} if self.range == (0, 1) else {})
        if not self.turns_yes_over:
            codes = {point: [str(point)] for point in range(low, high + 1) if value_key(str(point)) not in self.listed}
            if all(self.listed.get(value_key(str(point)), point) == point for point in range(low, high + 1)):
                answers = {point: answers.get(point, []) + codes.get(point, []) for point in answers | codes}

        def turned(answers: dict[int, list[str]]) -> dict[int, list[str]]:
            return {low + high - point: texts for point, texts in answers.items()}

        under = {header: turned(own) for header, own in self.answers_under.items()}
        return replace(self, answers=turned(answers), answers_under=under)


@dataclass(frozen=True)
class Label(Checked):
    """The column to predict, and which of its values are positive."""

    headers: Annotated[list[str], pydantic.Field(min_length=1)]
    meaning: str = "the positive label in the training files"
    positive: list[str] = field(default_factory=list)
    negative: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.as_field()

    def as_field(self) -> Field:
        """The label as a field, so that it is read like any other."""
        return Field(self.headers, categories={"no": self.negative, "yes": self.positive}, missing=self.missing)


@dataclass(frozen=True)
class ScoreRule(Checked):
    """Flags a row whose sum over `items` reaches `cutoff`, which may depend on the covariate `by`."""

    cutoff: int | dict[str, int]
    name: str = "questionnaire"
    items: list[str] | None = None
    point_from: int | None = None
    by: str | None = None


@dataclass(frozen=True)
class Schema(Checked):
    """How to read a table: its label, its inputs, and the questionnaire's own score."""

    label: Label
    instrument: str | None = None
    synthetic: bool = False
    id: list[str] = field(default_factory=list)
    site: list[str] = field(default_factory=list)
    items: dict[str, Field] = field(default_factory=dict)
    covariates: dict[str, Field] = field(default_factory=dict)
    score: ScoreRule | None = None
    missing: list[str] = field(default_factory=list)  # codes that mean missing in every column
    columns: list[str] = field(default_factory=list)  # the headers, in order, for a file that has none
    ignored: list[str] = field(default_factory=list)  # headers that continue the items' series and are not items

    def __post_init__(self) -> None:
        if not 1 <= len(self.fields) <= MAX_FIELDS:
            raise ValueError(f"name between 1 and {MAX_FIELDS} items and covariates")
        if clash := self.items.keys() & self.covariates.keys() | self.fields.keys() & {"id", "site", "label"}:
            raise ValueError(f"the name {min(clash)!r} is taken")
        owners: dict[str, str] = {}
        for role, headers in self.headers.items():
            for header in headers:
                # A site's name may also be a covariate; nothing else may have two roles.
                if role != "site" and owners.setdefault(header_key(header), role) != role:
                    raise ValueError(f"the header {header!r} belongs to both {owners[header_key(header)]} and {role}")
        if self.score is not None:
            self._check_score(self.score)

    def _check_score(self, score: ScoreRule) -> None:
        if not self.scored_items or not all(n in self.items and self.items[n].range for n in self.scored_items):
            raise ValueError("score.items must be items that have a range")
        bounds = [self.items[name].bounds for name in self.scored_items]
        if score.point_from is None and sum(high - low for low, high in bounds) > MAX_SCORE_SPAN:
            raise ValueError(f"the score may span at most {MAX_SCORE_SPAN} points")
        cutoffs = score.cutoff if isinstance(score.cutoff, dict) else {}
        categories = self.covariates[score.by].categories if score.by in self.covariates else {}
        if cutoffs.keys() != categories.keys() or bool(cutoffs) != bool(score.by):
            raise ValueError("score.by must name a covariate, and score.cutoff give a number for each category")

    @cached_property
    def fields(self) -> dict[str, Field]:
        """The inputs, in the order of a record's values."""
        return self.items | self.covariates

    @property
    def headers(self) -> dict[str, list[str]]:
        """The headers that each column may have, by its role."""
        inputs = {}
        for name, spec in self.fields.items():
            inputs[name] = [name, *spec.headers, *spec.answers_under, *filter(None, [spec.question])]
            if spec.born:
                inputs |= dict(zip(date_roles(name), (spec.born, spec.seen), strict=True))
        return inputs | {"label": self.label.headers, "id": self.id, "site": self.site}

    @property
    def scored_items(self) -> list[str]:
        """The items that the score adds up."""
        return list(self.score.items or self.items) if self.score else []

    @property
    def essential(self) -> list[str]:
        """The fields that every file needs, and that `inputs=items` keeps."""
        return [*self.items, *([self.score.by] if self.score and self.score.by else [])]

    def position(self, name: str) -> int:
        """A field's place among a record's values."""
        return list(self.fields).index(name)


def date_roles(name: str) -> tuple[str, str]:
    """What the columns of an age's two dates are called in settings and messages."""
    return f"{name}_born", f"{name}_seen"


def _check_cutoff(schema: Schema, score: ScoreRule) -> None:
    bounds = [schema.items[name].bounds for name in schema.scored_items]
    if score.point_from is not None:
        bounds = [(low >= score.point_from, high >= score.point_from) for low, high in bounds]
    lowest, highest = map(sum, zip(*bounds, strict=True))
    for cutoff in score.cutoff.values() if isinstance(score.cutoff, dict) else [score.cutoff]:
        if not lowest < cutoff <= highest:
            who = "no score can reach" if cutoff > highest else "every score reaches"
            raise ValueError(f"score.cutoff: {who} {cutoff}, as the score runs from {lowest:g} to {highest:g}")


def _reversed_item(schema: Schema, name: str) -> Field:
    if name not in schema.items:
        raise ValueError(f"reversed: {name} is not one of the items")
    try:
        return schema.items[name].reversed()
    except ValueError as error:
        raise ValueError(f"reversed: {name} {error}") from error


def load_schema(name: str) -> Schema:
    """A built-in schema or a YAML file. Runs and reversed items come out as plain fields."""
    content, opening = read_schema_text(name), f"In the schema {name}, "
    to_reverse = checked(list[str], content.pop("reversed", []), f"{opening}reversed: ")
    schema = checked(Schema, content, opening)
    try:
        if schema.score:
            _check_cutoff(schema, schema.score)  # here, so that a model saved with such a cut-off still opens
        return replace(schema, items=schema.items | {item: _reversed_item(schema, item) for item in to_reverse})
    except ValueError as error:
        raise UserError(f"{opening}{error}") from error
