"""NumPy arrays as the packages pass, store and add them."""

from collections.abc import Iterable
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import GetPydanticSchema
from pydantic_core import core_schema

Array = NDArray[Any]
Sums = dict[str, Array]

# An array that pydantic writes as nested lists and reads back as float64.
JsonArray = Annotated[
    Array,
    GetPydanticSchema(
        lambda _type, _handler: core_schema.no_info_plain_validator_function(
            lambda value: np.asarray(value, dtype=np.float64),
            serialization=core_schema.plain_serializer_function_ser_schema(np.ndarray.tolist),
        )
    ),
]


def add_up(parts: Iterable[Sums]) -> Sums:
    total: Sums = {}
    for part in parts:
        for name, values in part.items():
            total[name] = total[name] + values if name in total else values
    return total


def distinct_rows(matrix: Array) -> tuple[Array, Array]:
    """The first row of each kind, and each row's kind. Missing values equal each other."""
    canonical = np.ascontiguousarray(np.where(np.isnan(matrix), np.inf, matrix) + 0.0)
    as_bytes = canonical.view(f"V{canonical.itemsize * canonical.shape[1]}").ravel()
    _, first, kind = np.unique(as_bytes, return_index=True, return_inverse=True)
    return first, kind


def sigmoid(logits: Array) -> Array:
    with np.errstate(invalid="ignore"):  # a row that was not scored stays NaN
        return np.asarray(np.exp(-np.logaddexp(0.0, -logits)))


def logit(probability: float) -> float:
    return float(np.log(probability) - np.log1p(-probability))


def log_losses(logits: Array, labels: Array) -> Array:
    return np.asarray(np.logaddexp(0.0, np.where(labels == 1, -logits, logits)))
