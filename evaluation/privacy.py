"""What metrics.json says about a differentially private study."""

from dataclasses import dataclass
from typing import Literal

Side = Literal["training", "test"]  # each person is on one, so each side has the whole budget


@dataclass(frozen=True)
class Spending:
    """What one kind of noisy answer was for, and its share of one side's budget."""

    purpose: str
    side: Side
    share: float
    answers: int


@dataclass(frozen=True, kw_only=True)
class PrivacyReport:
    """The guarantee of a study. Where this is present, every count and measure in the metrics holds noise."""

    epsilon: float
    delta: float
    epsilon_spent: float  # by the accounting library, from the answers that were given
    seeded: bool  # the noise came from the seed, so the output is not private
    sites: int
    noise_is_shared: bool  # under masking; otherwise each site adds all of it
    spending: list[Spending]
    count_error: float  # the noise's standard deviation in the number of people
    too_noisy_to_calibrate: bool
    untrained: list[str]  # families that a plain study would also have trained
