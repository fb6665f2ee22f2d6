"""The records in metrics.json that a paper needs beside the measures: participants, calibration, size, the equation."""

from dataclasses import dataclass, field
from typing import Literal

from evaluation.intervals import Estimate

SCORE = "questionnaire score"  # its name among a profile's means


@dataclass(frozen=True)
class Profile:
    """The characteristics of some labelled rows. A count that is None was withheld."""

    rows: int | None
    incomplete: int | None  # rows with any value missing
    missing: dict[str, int | None]  # by field, where any is
    counts: dict[str, dict[str, int | None]]  # by field and category
    means: dict[str, tuple[float, float | None]]  # by field, each with its standard deviation


@dataclass(frozen=True)
class Characteristics:
    """Profiles of the positive and the negative rows, and of each site that may be named."""

    by_label: dict[str, Profile]
    external: dict[str, Profile] = field(default_factory=dict)  # the external test set, by label
    by_site: dict[str, Profile] = field(default_factory=dict)  # only age, sex, the score and missing values


@dataclass(frozen=True)
class Calibration:
    """Whether probabilities can be taken at their word. Then the slope and the ratio are 1, and the intercept 0."""

    slope: Estimate | None
    intercept: Estimate | None  # with the slope held at 1
    observed_expected: Estimate | None


@dataclass(frozen=True)
class RandomEffects:
    """A measure's mean over sites, allowing that its true value differs between them."""

    sites: int
    mean: Estimate
    new_site: tuple[float, float] | None  # the 95% prediction interval, given three sites or more
    tau: float  # the standard deviation between sites, on the scale of the pooling
    i_squared: float


@dataclass(frozen=True)
class AcrossSites:
    """Summaries over sites of the main model's AUC, the score's, and the main model's observed/expected."""

    auc: RandomEffects | None
    score_auc: RandomEffects | None
    observed_expected: RandomEffects | None


@dataclass(frozen=True)
class DevelopmentSize:
    """The rows that an unpenalised regression on these inputs needs, by the three criteria of Riley et al. (2020)."""

    parameters: int
    prevalence: float
    r_squared: float  # Cox and Snell's
    for_shrinkage: int
    for_optimism: int
    for_prevalence: int

    @property
    def needed(self) -> int:
        """The rows that meet all three."""
        return max(self.for_shrinkage, self.for_optimism, self.for_prevalence)


@dataclass(frozen=True)
class VerdictSize:
    """The test rows that would show an AUC difference from the score, with 80% power."""

    worthwhile: float  # the smallest difference taken to be worth a change
    for_worthwhile: int
    for_observed: int | None  # None where next to no difference was seen


@dataclass(frozen=True)
class SampleSize:
    """Whether there were enough rows to learn from, and to compare the model with the score."""

    development: DevelopmentSize | None
    verdict: VerdictSize | None


@dataclass(frozen=True)
class Validation:
    """The saved model that a run tested without training, and who it had learned from."""

    training_rows: int
    training_prevalence: float
    training_ages: str | None
    training_label: str
    trained_on_synthetic: bool
    trained_on_this_file: bool
    rows_of_other_ages: int  # tested here, and outside the ages that it learned from
    recalibration: tuple[float, float] | None = None  # the slope and intercept applied to its log-odds


@dataclass(frozen=True)
class Term:
    """One addend of a regression's calibrated log-odds: `log_odds` times the term's value.

    The value is a field's number, 1 for its `category`, its excess over `knot`, a prorated sum of
    items (`score` or `total`), or 1 for the intercept. A blank field counts as `fill`.
    """

    kind: Literal["intercept", "score", "total", "number", "category", "excess"]
    log_odds: float
    error: float | None  # the posterior deviation, given the penalties
    field: str | None = None
    category: str | None = None
    knot: float | None = None
    fill: float | None = None  # a number, or the position of a category


@dataclass(frozen=True)
class Points:
    """A regression as whole points to add up on paper. The log-odds are `at_zero` plus `per_point` for each."""

    by_answer: dict[str, dict[str, int]]  # by field and answer
    at_zero: float
    per_point: float
    flag_from: int


@dataclass(frozen=True)
class Equation:
    """A saved model that can be written out in full."""

    family: str
    terms: list[Term]
    blanks: dict[str, str]  # what a blank counts as, by field
    points: Points
