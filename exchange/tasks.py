"""What a coordinator can ask of sites. Every answer is a set of arrays that add up across sites."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from data.site import Site
from data.split_plans import SplitPlan
from data.splitting import Split
from evaluation.summary import summarise, training_sums
from runs.arrays import Sums, add_up
from runs.errors import UserError
from runs.seeds import digest

LARGEST_SUM = 2.0**32  # a model that needs more has diverged, and masking can carry no more


class Task(ABC):
    """One question to the sites. A subclass is a frozen dataclass, whose fields travel as JSON."""

    kind: ClassVar[str]  # its name in a message
    ledger_line: ClassVar[str]  # what the answer holds, for a site's data protection officer

    @property
    @abstractmethod
    def splits(self) -> tuple[Split, ...]:
        """The splits whose rows the answer draws on, so that a site can refuse one that is too fine."""

    @property
    def named_sites(self) -> list[str]:
        """The sites that get an entry of their own in the answer, which no mask can hide."""
        return []

    def peak_bytes(self, site: Site, arrays: Sums) -> int:
        """The most working memory that answering takes, beyond a few copies of the site's rows and of `arrays`."""
        return 0

    @abstractmethod
    def answer(self, sites: list[Site], arrays: Sums) -> Sums:
        """The sum of these sites' answers. Its names, shapes and types must not depend on their rows."""


# Tasks by a name of the coordinator's choosing, each with the arrays that it works on.
Requests = Mapping[str, tuple[Task, Sums]]


@dataclass(frozen=True)
class Summarise(Task):
    """Counts what the data holds, before anything is trained."""

    kind = "summary"
    ledger_line = "counts of people and of rows by split, and by label with questionnaire score and with each field"

    schema_digest: str
    plan: SplitPlan
    sites: list[str]

    @property
    def splits(self) -> tuple[Split, ...]:
        return self.plan.trained

    @property
    def named_sites(self) -> list[str]:
        return self.sites

    def answer(self, sites: list[Site], arrays: Sums) -> Sums:
        if digest(sites[0].schema) != self.schema_digest:
            raise UserError(f"{sites[0].name} has another schema than the coordinator.")
        return summarise(sites, self.plan, self.sites)


@dataclass(frozen=True)
class SplitTask(Task):
    """A task about the training rows of one split."""

    split: Split

    @property
    def splits(self) -> tuple[Split, ...]:
        return (self.split,)


@dataclass(frozen=True)
class Statistics(SplitTask):
    """Gathers what preprocessing needs."""

    kind = "statistics"
    ledger_line = "histograms and sums of each field over training rows"

    def answer(self, sites: list[Site], arrays: Sums) -> Sums:
        return add_up(training_sums(site, self.split) for site in sites)
