"""What a coordinator can ask of sites. Every answer is a set of arrays that add up across sites."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from client.network import Candidate
from conf.settings import Device
from data.encoding import Preprocessor
from data.splitting import Split
from evaluation.model import Fitted
from evaluation.protocols import Protocol
from evaluation.tally import Grouping

LARGEST_SUM = 2.0**32  # a candidate that needs more has diverged, and masking can carry no more


@dataclass(frozen=True)
class Census:
    schema_digest: str
    protocol: Protocol
    sites: list[str]  # those to be counted one by one
    kind: Literal["census"] = "census"


@dataclass(frozen=True)
class Statistics:
    split: Split
    kind: Literal["statistics"] = "statistics"


@dataclass(frozen=True, kw_only=True)
class FoldModels:
    """Comes with a row of `weights` for each of `folds`.

    A fold's model learns from the other inner folds. Fold `split.inner_folds` has no rows of its
    own, so its model learns from all training rows.
    """

    split: Split
    preprocessor: Preprocessor
    folds: tuple[int, ...]


@dataclass(frozen=True, kw_only=True)
class Train(FoldModels):
    candidate: Candidate
    round: int
    epochs: int
    class_weights: tuple[float, float]
    proximal_mu: float
    device: Device
    kind: Literal["train"] = "train"


@dataclass(frozen=True, kw_only=True)
class Validate(FoldModels):
    candidate: Candidate | None  # None for the logistic regression
    offset: float = 0.0
    with_bins: bool = False
    on_own_rows: bool = False  # scores the rows that one fold learned from, in place of those it left out
    kind: Literal["validate"] = "validate"


@dataclass(frozen=True, kw_only=True)
class NewtonStep(FoldModels):
    kind: Literal["newton"] = "newton"


@dataclass(frozen=True)
class Score:
    """Scores each tested split's test rows with that split's models. The first model's fields are ranked."""

    splits: tuple[Split, ...]
    models: dict[str, list[Fitted]]
    grouping: Grouping
    kind: Literal["score"] = "score"


Task = Annotated[Census | Statistics | Train | Validate | NewtonStep | Score, Field(discriminator="kind")]
