"""The settings that name data and say how to read it."""

import codecs
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from conf.bounds import MAX_ROWS, MAX_SITES, AgeUnit, Checked, Choices, Seed, Share
from conf.notation import parse

DateOrder = Literal["dmy", "mdy", "ymd"]


def _known_encoding(name: str) -> str:
    try:
        codecs.lookup(name)
    except LookupError as error:
        raise ValueError("give an encoding such as utf-8, windows-1252 or windows-1250") from error
    return name


# A mapping comes from the command line as text, which Hydra's grammar would not take.
_AS_TYPED = BeforeValidator(lambda value: parse(value) if isinstance(value, str) else value)


@dataclass(frozen=True, kw_only=True)
class Reading(Checked):
    """Which files to read, and the settings that settle what they leave ambiguous."""

    path: Choices[str] | None = None
    schema: str | None = None
    columns: Annotated[dict[str, str] | None, _AS_TYPED] = None
    values: Annotated[dict[str, dict[str, str | None]] | None, _AS_TYPED] = None
    missing: Choices[str] | None = None
    age_unit: AgeUnit | None = None
    date_order: DateOrder | None = None
    sheet: str | None = None
    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = None
    dictionary: str | None = None
    reading: str | None = None  # a file that keeps such settings


@dataclass(frozen=True, kw_only=True)
class Data(Reading):
    """The `data` setting: a preset, the synthetic cohort, or files."""

    name: str
    root: str
    rows: Annotated[int, Field(ge=10, le=MAX_ROWS)] = 1000
    sites: Annotated[int, Field(ge=1, le=MAX_SITES)] = 5
    seed: Seed = 0


@dataclass(frozen=True, kw_only=True)
class Predict(Reading):
    """The settings of `client.predict`."""

    model: str
    input: str
    output: str
    prevalence: Share | None
    keep: str | None = None


@dataclass(frozen=True)
class Check(Checked):
    """The settings of `data.check`."""

    data: Data
    out: str | None
    keep: str | None = None
