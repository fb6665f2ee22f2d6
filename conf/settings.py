"""The type and bounds of every setting. Defaults live in the YAML files beside this one.

A default here only fills a key that the chosen Hydra option does not have.
"""

from dataclasses import dataclass, field, fields
from typing import Annotated, Literal

from pydantic import Field

from conf.bounds import (
    MAX_SITES,
    Activation,
    Balance,
    Checked,
    Choices,
    Count,
    Device,
    ElmReadout,
    Folds,
    Inputs,
    Interval,
    NotNegative,
    Positive,
    Readout,
    ScalerName,
    Scoring,
    Seed,
    Share,
    ShareOrAll,
    Width,
)
from conf.reading import Data, Reading


@dataclass(frozen=True, kw_only=True)
class Evaluation(Reading):
    name: Literal["holdout", "nested", "leave_site_out", "external"]
    inner_folds: Folds
    outer_folds: Folds = 5
    test_share: Share = 0.2
    data: str | None = None

    def __post_init__(self) -> None:
        if self.name == "external" and self.data is None:
            raise ValueError("name the test set with evaluation.data, such as evaluation.data=polish")

    def external_data(self, training: Data) -> Data:
        reading = {own.name: getattr(self, own.name) for own in fields(Reading)}
        reading["schema"] = self.schema or training.schema
        return Data(name=str(self.data), root=training.root, **reading)


@dataclass(frozen=True, kw_only=True)
class FederationSettings(Checked):
    clients: Annotated[int, Field(ge=1, le=MAX_SITES)] | None = None
    partition: Literal["iid", "dirichlet", "source", "column"] | None = "source"
    concentration: Positive = 1.0
    column: str | None = None
    rounds: Count
    local_epochs: Count
    participation: ShareOrAll
    strategy: Literal["fedavg", "fedprox", "fedadam"]
    proximal_mu: NotNegative
    server_learning_rate: Positive

    def __post_init__(self) -> None:
        if self.column is not None and self.partition not in (None, "column"):
            raise ValueError("federation.column needs federation.partition=column")


@dataclass(frozen=True)
class Engine(Checked):
    name: Literal["ray", "local"]
    workers: Count | None = None
    address: str | None = None


@dataclass(frozen=True)
class Search(Checked):
    name: Literal["dragonfly", "dragonfly_mealpy", "random", "tpe", "none"]
    population: Annotated[int, Field(ge=1, le=1000)]
    iterations: Annotated[int, Field(ge=1, le=10_000)]
    stop_early: bool = False
    patience: Count | None = 2


@dataclass(frozen=True)
class Fitness(Checked):
    alpha: NotNegative
    beta: NotNegative

    def __post_init__(self) -> None:
        if self.alpha == self.beta == 0:
            raise ValueError("alpha and beta cannot both be 0")


@dataclass(frozen=True)
class SearchSpace(Checked):
    learning_rate: Interval[Positive]
    dropout: Interval[Annotated[float, Field(ge=0, lt=1)]]
    filters: Choices[Width]
    hidden: Choices[Width]
    batch_size: Choices[Count]
    kernel: Choices[Annotated[int, Field(ge=1, le=31)]]
    pool: Choices[Width]
    readout: Choices[Readout]
    inputs: Choices[Inputs]
    conv_layers: Choices[Annotated[int, Field(ge=0, le=8)]]
    dense: Choices[Annotated[int, Field(ge=0, le=1024)]]
    lstm: Choices[bool]
    class_weights: Choices[bool]

    @property
    def searched(self) -> list[str]:
        return [own.name for own in fields(self) if len(getattr(self, own.name)) > 1]


@dataclass(frozen=True)
class NetworkTraining(Checked):
    """How the CNN–LSTM departs from the paper's plain network and schedule."""

    anchored: bool = True
    weight_decay: Annotated[float, Field(ge=0, lt=1)] = 0.02
    rows_per_round: Count | None = 2000
    max_local_steps: Count | None = 12
    validation_rows: Count | None = 6000


@dataclass(frozen=True)
class Threshold(Checked):
    """What sets a model's flag. With neither, it catches as many cases as the questionnaire's rule does."""

    sensitivity: ShareOrAll | None = None
    risk: Share | None = None

    def __post_init__(self) -> None:
        if self.sensitivity is not None and self.risk is not None:
            raise ValueError("set threshold.sensitivity or threshold.risk, not both")


@dataclass(frozen=True)
class Allow(Checked):
    """Signs of a fault in the data that the user says are meant."""

    giveaway: bool = False
    reversed_score: bool = False


@dataclass(frozen=True)
class Privacy(Checked):
    """With an `epsilon`, the whole study is differentially private for each person."""

    epsilon: Annotated[float, Field(ge=0.01, le=100)] | None = None
    delta: Annotated[float, Field(ge=1e-15, le=1e-3)] = 1e-6


@dataclass(frozen=True)
class Study(Checked):
    """What every command that trains and tests a model takes."""

    seed: Seed
    out: str
    prevalence: Share | None
    threshold: Threshold
    allow: Allow
    data: Data
    federation: FederationSettings
    evaluation: Evaluation


@dataclass(frozen=True)
class Elm(Checked):
    population: Annotated[int, Field(ge=1, le=1000)]
    iterations: Count
    patience: Count | None
    repeats: Count
    scoring: Scoring
    size_penalty: Annotated[float, Field(ge=0, le=1)]
    folds: Folds
    max_rows: Annotated[int, Field(ge=20)]
    hidden: Choices[Annotated[int, Field(ge=1, le=4096)]]
    penalty: Choices[NotNegative]
    scaler: Choices[ScalerName]
    tune_weights: bool
    activation: Activation
    weight_scale: Positive
    readout: ElmReadout
    balance: Balance
    ensemble: Annotated[int, Field(ge=1, le=100)]


@dataclass(frozen=True)
class ElmRun(Study):
    elm: Elm


@dataclass(frozen=True)
class Compare(Checked):
    pooled: bool
    site_alone: bool
    gso_elm: bool


@dataclass(frozen=True)
class FederatedRun(Study):
    device: Device
    scaler: ScalerName
    refine_output: bool
    deliver: str = field(default="best", kw_only=True)
    search: Search
    fitness: Fitness
    model: SearchSpace
    training: NetworkTraining = field(default=NetworkTraining(), kw_only=True)
    privacy: Privacy = field(default=Privacy(), kw_only=True)

    def __post_init__(self) -> None:
        if self.privacy.epsilon and self.evaluation.name != "holdout":
            raise ValueError("privacy.epsilon needs evaluation=holdout: every further split would divide the budget")
        if self.search.name == "none" and self.model.searched:
            raise ValueError(f"search=none needs one value for model.{self.model.searched[0]}")

    @property
    def search_size(self) -> tuple[int, int]:
        """Candidates in a generation, and generations."""
        return (self.search.population, self.search.iterations) if self.model.searched else (1, 1)


@dataclass(frozen=True)
class Simulate(FederatedRun, ElmRun):
    compare: Compare
    engine: Engine


@dataclass(frozen=True)
class Reproduce(Checked):
    table: Choices[Literal["alroh", "polish", "ablations", "gso_elm"]]
    profile: Literal["full", "quick"]
    seed: Seed
    out: str
    data: Data
    engine: Engine


@dataclass(frozen=True)
class Fetch(Checked):
    data: Data
    mirror: str | None
