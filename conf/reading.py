"""The settings that name data and say how to read it."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from conf.bounds import MAX_ROWS, MAX_SITES, AgeUnit, Checked, Choices, Seed, Share


@dataclass(frozen=True, kw_only=True)
class Reading(Checked):
    path: Choices[str] | None = None
    schema: str | None = None
    columns: dict[str, str] | None = None
    values: dict[str, dict[str, str | None]] | None = None
    age_unit: AgeUnit | None = None
    sheet: str | None = None


@dataclass(frozen=True, kw_only=True)
class Data(Reading):
    name: str
    root: str
    rows: Annotated[int, Field(ge=10, le=MAX_ROWS)] = 1000
    sites: Annotated[int, Field(ge=1, le=MAX_SITES)] = 5
    seed: Seed = 0


@dataclass(frozen=True, kw_only=True)
class Predict(Reading):
    model: str
    input: str
    output: str
    prevalence: Share | None


@dataclass(frozen=True)
class Check(Checked):
    data: Data
    out: str | None
