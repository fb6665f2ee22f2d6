"""A schema names a table's inputs and label, their possible values, and the scoring rule."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import pydantic
import yaml

from conf.bounds import AgeUnit, Checked
from data.spelling import NO, YES, key
from runs.errors import UserError, checked

MAX_FIELDS = 500
MAX_CATEGORIES = 100
MAX_SCORE_SPAN = 500
BUILT_IN = Path(__file__).parent / "schemas"
INSTRUMENTS = ("qchat10", "aq10_child", "aq10_adolescent", "aq10_adult")
REPLACED_WHOLE = ("answers", "answers_under", "categories")
MONTHS_IN = {"months": 1.0, "years": 12.0}


def _by_spelling(spellings: dict[int, list[str]]) -> dict[str, float]:
    meanings: dict[str, float] = {}
    for value, texts in spellings.items():
        for text in texts:
            if meanings.setdefault(key(text), value) != value:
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

    def __post_init__(self) -> None:
        if bool(self.categories) == (self.range is not None):
            raise ValueError("give either a range or categories")
        low, high = self.bounds
        if low >= high:
            raise ValueError("give a range from low to high, or at least two categories")
        if self.otherwise is not None and self.otherwise not in self.categories:
            raise ValueError("otherwise must be one of the categories")
        if not all(low <= value <= high for value in self.meanings.values()):
            raise ValueError("answers must score within the range")
        for header in self.answers_under:
            self.under(header)

    @property
    def bounds(self) -> tuple[float, float]:
        return self.range or (0.0, len(self.categories) - 1.0)

    def under(self, header: str) -> "Field":
        for known, answers in self.answers_under.items():
            if key(known) == key(header):
                return replace(self, answers=answers, answers_under={})
        return self

    @cached_property
    def meanings(self) -> dict[str, float]:
        """The value of each listed spelling."""
        if not self.categories:
            implied = _by_spelling({0: [*NO], 1: [*YES]}) if self.range == (0, 1) else {}
            return implied | _by_spelling(self.answers)
        synonyms = {"yes": YES, "no": NO}
        named = list(enumerate(self.categories.items()))
        implied = _by_spelling({code: [*synonyms.get(key(name), ())] for code, (name, _) in named})
        return implied | _by_spelling({code: [name, *texts] for code, (name, texts) in named})


@dataclass(frozen=True)
class Label(Checked):
    headers: Annotated[list[str], pydantic.Field(min_length=1)]
    meaning: str = "the positive label in the training files"
    positive: list[str] = field(default_factory=list)
    negative: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.as_field()

    def as_field(self) -> Field:
        return Field(self.headers, categories={"no": self.negative, "yes": self.positive})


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
    label: Label
    instrument: str | None = None
    synthetic: bool = False
    id: list[str] = field(default_factory=list)
    site: list[str] = field(default_factory=list)
    items: dict[str, Field] = field(default_factory=dict)
    covariates: dict[str, Field] = field(default_factory=dict)
    score: ScoreRule | None = None

    def __post_init__(self) -> None:
        if not 1 <= len(self.fields) <= MAX_FIELDS:
            raise ValueError(f"name between 1 and {MAX_FIELDS} items and covariates")
        if clash := self.items.keys() & self.covariates.keys() | self.fields.keys() & {"id", "site", "label"}:
            raise ValueError(f"the name {min(clash)!r} is taken")
        owners: dict[str, str] = {}
        for role, headers in self.headers.items():
            for header in headers:
                # A site's name may also be a covariate; nothing else may have two roles.
                if role != "site" and owners.setdefault(key(header), role) != role:
                    raise ValueError(f"the header {header!r} belongs to both {owners[key(header)]} and {role}")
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
        inputs = {name: [name, *spec.headers, *spec.answers_under] for name, spec in self.fields.items()}
        return inputs | {"label": self.label.headers, "id": self.id, "site": self.site}

    @property
    def scored_items(self) -> list[str]:
        return list(self.score.items or self.items) if self.score else []

    @property
    def essential(self) -> list[str]:
        """The fields that every file needs, and that `inputs=items` keeps."""
        return [*self.items, *([self.score.by] if self.score and self.score.by else [])]

    def position(self, name: str) -> int:
        return list(self.fields).index(name)


class _TextLoader(yaml.BaseLoader):
    """Keeps yes, no and 01 as text, which YAML would turn into booleans and numbers."""

    def construct_scalar(self, node: Any) -> Any:
        return None if node.style is None and node.value in ("", "null", "~") else node.value

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            raise yaml.YAMLError(f"a key is repeated in the block at line {node.start_mark.line + 1}")
        return mapping


def _overlay(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for name, value in changes.items():
        if value is None:
            merged.pop(name, None)
        elif isinstance(value, dict) and isinstance(base.get(name), dict) and name not in REPLACED_WHOLE:
            merged[name] = _overlay(base[name], value)
        else:
            merged[name] = value
    return merged


def _read(name: str, parents: tuple[Path, ...] = ()) -> dict[str, Any]:
    is_built_in = name in {file.stem for file in BUILT_IN.iterdir()}
    path = BUILT_IN / f"{name}.yaml" if is_built_in else (parents[-1].parent if parents else Path()) / name
    if not path.is_file():
        raise UserError(f"There is no schema {name}. Give a YAML file or one of {', '.join(INSTRUMENTS)}.")
    if path.resolve() in parents:
        raise UserError(f"The schema {path} extends itself.")
    try:
        content = yaml.load(path.read_bytes(), _TextLoader)
    except yaml.YAMLError as error:
        raise UserError(f"The schema {path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict):
        raise UserError(f"The schema {path} must be a YAML mapping with label, items and covariates.")
    parent = content.pop("extends", None)
    return _overlay(_read(str(parent), (*parents, path.resolve())) if parent else {}, content)


def load_schema(name: str) -> Schema:
    return checked(Schema, _read(name), f"In the schema {name}, ")
