"""What a family of models must provide to take part in a study, a report and prediction."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar

from conf.bounds import Inputs
from conf.settings import FederatedRun
from data.encoding import Preprocessor, fit_preprocessor
from data.schema import Schema
from data.site import Site
from data.splitting import Split
from evaluation.findings import Term
from evaluation.metrics import SearchSummary
from exchange.federation import Federation
from exchange.tasks import Task
from learners.model import Fitted
from runs.arrays import Array, Sums
from runs.folder import RunFolder
from runs.progress import Progress


@dataclass(frozen=True)
class Trained:
    """What a family learned on one split. The study calibrates `final` on the scores of `folds`."""

    final: Fitted
    folds: list[Fitted]  # each learned without one inner fold
    search: SearchSummary | None = None
    trials: list[dict[str, Any]] = field(default_factory=list)  # rows of trials.csv


@dataclass(frozen=True)
class Training:
    """What a family has to learn from on one split: the sites, and the sums over their training rows."""

    federation: Federation
    settings: FederatedRun
    schema: Schema
    split: Split
    statistics: Sums
    folder: RunFolder | None = None  # where a long fit keeps its checkpoints
    progress: Progress | None = None  # in splits
    earlier: dict[str, Trained] = field(default_factory=dict)  # the families registered before this one

    def preprocessor(self, inputs: Inputs = "all") -> Preprocessor:
        """Imputation, one-hot coding and scaling, fitted on the training rows."""
        return fit_preprocessor(self.schema, self.statistics, inputs, self.settings.scaler)


class Family(ABC):
    """A kind of model that can be saved, scored and described. Register it in `learners.registry`."""

    title: ClassVar[str]
    trained_on: ClassVar[str] = "pooled data"

    def scoring_bytes(self, model: Fitted) -> int:
        """The working memory that scoring takes, beyond a few copies of the rows."""
        return 0

    def method(self, model: Fitted) -> str:
        """How such a model was fitted, as sentences for a paper's methods."""
        return ""

    def terms(self, model: Fitted, schema: Schema) -> list[Term]:
        """The addends of its log-odds, if they are few enough to print and add up over the fields."""
        return []

    @abstractmethod
    def raw_log_odds(self, model: Fitted, inputs: Array) -> Array:
        """Scores preprocessed rows, before calibration."""

    @abstractmethod
    def describe(self, model: Fitted) -> str:
        """What this model is, as a phrase for the report."""


class FederatedFamily(Family):
    """A family that learns from sums over sites. Every study trains each one."""

    trained_on = "federation"
    tasks: ClassVar[tuple[type[Task], ...]]  # those that `fit` sends

    def peak_bytes(self, settings: FederatedRun, schema: Schema, site: Site) -> int:
        """The working memory that fitting is expected to take at this site."""
        return 0

    def settings_near(self, model: Fitted, settings: FederatedRun) -> FederatedRun:
        """Settings for a quick fit on other rows, which starts from what was found for this model."""
        return settings

    @abstractmethod
    def fit(self, training: Training) -> Trained:
        """Learns a model for each inner fold, and one from all training rows."""
