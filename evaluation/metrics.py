"""The content of metrics.json, as typed records. A measure that is undefined, or a count withheld, is None."""

from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import TypeAdapter

from evaluation.findings import AcrossSites, Calibration, Characteristics, Equation, SampleSize, Validation
from evaluation.intervals import Estimate
from evaluation.privacy import PrivacyReport
from runs.errors import checked

CHOSEN = "chosen"  # the whole procedure: in each split, the family that its inner folds chose
RECALIBRATED = "recalibrated"  # a saved model, adjusted to the rows that validate it

Verdict = Literal["better", "worse", "cannot_tell"]
Curve = dict[str, list[float]]  # values by axis


@dataclass(frozen=True)
class Confusion:
    """Labelled test rows by label and flag, as counted."""

    tp: int
    fp: int
    fn: int
    tn: int


@dataclass(frozen=True, kw_only=True)
class Measures:
    """How one scorer did on some test rows. The rates are corrected for follow-up, and the counts are not."""

    n: int
    positives: int
    accuracy: float | None
    precision: float | None
    recall: float | None
    specificity: float | None
    f1: float | None
    auc: float | None
    intervals: dict[str, tuple[float, float] | None]  # by the name of the measure
    confusion: Confusion | None  # None for a score without a cut-off

    def estimate(self, measure: str) -> Estimate | None:
        """The measure of this name, with its interval."""
        interval = self.intervals[measure]
        return interval and Estimate(getattr(self, measure), *interval)


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """One scorer minus another on the same people, each at the threshold that it ships with."""

    n: int
    positives: int
    auc: Estimate | None
    accuracy: Estimate | None = None
    recall: Estimate | None = None
    specificity: Estimate | None = None
    verdict: Verdict = "cannot_tell"  # by the AUC


@dataclass(frozen=True)
class PredictiveValues:
    """What a flag, and its absence, mean at the study's prevalence."""

    positive: Estimate | None
    negative: Estimate | None
    flagged_share: float


@dataclass(frozen=True, kw_only=True)
class ModelResults(Measures):
    """One entry of `models`."""

    trained_on: str | None = None
    description: str | None = None  # of the saved model
    method: str | None = None  # how it was fitted
    threshold: float | None = None  # the probability from which the saved model flags
    loss: float | None = None
    brier: float | None = None
    calibration: Calibration | None = None
    site_ratios: dict[str, Estimate] = field(default_factory=dict)  # observed/expected, at sites with enough rows
    versus: dict[str, Comparison] = field(default_factory=dict)
    predictive_values: PredictiveValues | None = None
    groups: dict[str, dict[str, Measures]] = field(default_factory=dict)  # by site, sex or age, then by group
    curves: dict[str, Curve] = field(default_factory=dict)


@dataclass(frozen=True)
class ClassCounts:
    """Rows, and how many of them are positive."""

    rows: int
    positives: int


@dataclass(frozen=True)
class SiteCounts(ClassCounts):
    """A site's rows, and its test rows."""

    test: ClassCounts | None


@dataclass(frozen=True)
class SplitCounts:
    """A split's two sides."""

    training: ClassCounts
    test: ClassCounts


@dataclass(frozen=True)
class FollowUp:
    """How far the labelled rows are from everyone who was screened."""

    unlabelled: int | None
    labelled_share_below_cutoff: float | None
    labelled_share_from_cutoff: float | None
    gap: str | None  # who has almost no labels, so that no correction is possible


@dataclass(frozen=True, kw_only=True)
class DataSummary:
    """What the study's data holds, without an external test set."""

    name: str
    rows: int
    positives: int
    people: int | None = None
    people_with_several_rows: int | None = None
    repeats: int | None  # rows that stay with an earlier one: the same person's, or equal to it in a rare pattern
    prevalence: float | None = None  # corrected for follow-up
    follow_up: FollowUp | None = None
    missing: dict[str, int | None]
    synthetic: bool
    instrument: str | None
    label_meaning: str
    label_cutoff: str | None
    score_rule: str | None
    are_children: bool = False
    units: dict[str, str] = field(default_factory=dict)  # by field
    gives_label_away: list[str] = field(default_factory=list)
    score_runs_backwards: bool = False
    partition: str | None = None
    sites: dict[str, SiteCounts] = field(default_factory=dict)
    # Only someone with every site's rows knows the rest.
    files: list[dict[str, Any]] = field(default_factory=list)
    external_label_meaning: str | None = None
    external_is_synthetic: bool | None = None
    repeats_across_sites: int | None = None
    test_rows_repeating_a_training_row: int | None = None  # 0 unless that is beyond chance
    test_patterns_seen_in_training: float | None = None


@dataclass(frozen=True, kw_only=True)
class EvaluationSummary:
    """How the models were tested, and on which data."""

    name: str
    external_data: str | None
    label_cutoff: str | None
    follow_up: FollowUp | None = None
    score_runs_backwards: bool = False
    splits: dict[str, SplitCounts | None]
    undecided_by_rule: int | None  # test rows whose flag by the rule rests on prorating
    prevalence: float | None
    prevalence_was_set: bool
    wanted_sensitivity: float | None  # None where models flag from a fixed probability


@dataclass(frozen=True, kw_only=True)
class SearchSummary:
    """One split's search for a network's settings."""

    chosen: dict[str, Any]
    validation: dict[str, float | None]
    best_by_generation: list[float | None]
    loss_by_round: list[float]
    threshold: float | None = None


@dataclass(frozen=True)
class Choice:
    """The family that one split's inner folds chose, and each family's loss there."""

    family: str
    losses: dict[str, float]
    threshold: float | None = None  # the probability from which the chosen model flags
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)  # of each family's model


@dataclass(frozen=True)
class Deployment:
    """The real federation that ran the study. `own_site` is set in the report that a site makes on its own rows."""

    sites: list[str]
    masked: bool
    own_site: str | None = None


@dataclass(frozen=True, kw_only=True)
class Metrics:
    """All that a run found."""

    main_model: str  # the entry of `models` that the verdict is about
    delivered: str | None = None  # the family of the model in model/
    verdict: Verdict | None
    data: DataSummary
    evaluation: EvaluationSummary
    models: dict[str, ModelResults]
    importance: dict[str, float]
    settings: dict[str, Any]
    seed: int
    versions: dict[str, str]
    choices: dict[str, Choice] = field(default_factory=dict)  # by split
    searches: dict[str, SearchSummary] = field(default_factory=dict)  # by split
    federation_versus: dict[str, Comparison] = field(default_factory=dict)
    selection: dict[str, Any] | None = None  # the Glowworm searches
    deployment: Deployment | None = None
    characteristics: Characteristics | None = None
    across_sites: AcrossSites | None = None
    sample_size: SampleSize | None = None
    equation: Equation | None = None
    validation: Validation | None = None
    privacy: PrivacyReport | None = None
    withheld: str | None = None  # what was left out to protect small groups, in words

    @property
    def main(self) -> ModelResults:
        return self.models[self.main_model]


def as_json(record: object) -> Any:
    """A record as plain dictionaries and lists."""
    return TypeAdapter(type(record)).dump_python(record, mode="json")


def read_metrics(content: dict[str, Any]) -> Metrics:
    """From the content of a metrics.json in any format so far: later formats only add fields."""
    return checked(Metrics, content, "metrics.json is damaged: ")
