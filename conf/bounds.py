"""The kinds of value that settings take, with their bounds."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import BeforeValidator, ConfigDict, Field

MAX_SITES = 10_000
MAX_ROWS = 5_000_000

T = TypeVar("T")


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Count = Annotated[int, Field(ge=1)]
Width = Annotated[int, Field(ge=1, le=1024)]
Folds = Annotated[int, Field(ge=2, le=100)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Share = Annotated[float, Field(gt=0, lt=1)]
ShareOrAll = Annotated[float, Field(gt=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
NotNegative = Annotated[float, Field(ge=0)]
Choices = Annotated[tuple[T, ...], Field(min_length=1), BeforeValidator(_listed)]
Interval = Annotated[tuple[T, ...], Field(min_length=1, max_length=2), BeforeValidator(_listed)]

ScalerName = Literal["minmax", "standard", "robust", "unit_norm"]
Readout = Literal["last", "sum"]
Inputs = Literal["items", "all"]
Activation = Literal["sigmoid", "tanh", "rbf"]
ElmReadout = Literal["logistic", "ridge"]
Balance = Literal["none", "weights", "smote"]
Scoring = Literal["balanced_accuracy", "auc"]
Device = Literal["cpu", "cuda"]
AgeUnit = Literal["months", "years"]


class Checked:
    """Base of dataclasses that pydantic fills from outside input."""

    __pydantic_config__ = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)
