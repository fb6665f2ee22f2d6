"""The tasks of a private study, and the sites that answer them with noise and within a budget."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, ClassVar, cast

import numpy as np
from pydantic import Field

from conf.settings import Privacy
from data.one_row_each import People, Sides
from data.schema import Schema
from data.site import Site
from data.splitting import Split
from evaluation.privacy import Side
from exchange.noise import noise_multiplier
from exchange.refusals import Refusal, Refused
from exchange.tasks import Task
from runs.arrays import Array, Sums

STEPS = 2**20  # whole steps in a task's bound, so that sums and noise are exact
SLACK = 1 - 2**-10  # leaves room under the bound for the rounding of floats
CHUNK_NUMBERS = 1_000_000  # of the people's contributions that are held at once
TOTAL = "total"


@dataclass(frozen=True, kw_only=True)
class PrivateTask(Task):
    """A sum over people, each of whom is cut down to the task's `bound`. Its answer is in units of that bound."""

    side: ClassVar[Side] = "training"
    purpose: ClassVar[str]  # for the report's table of how the budget was spent

    share: Annotated[float, Field(ge=1e-3, le=1)]  # of its side's budget
    step: int = 0  # tells a repeated task from a resumed one, which gets the same answer again

    @property
    def splits(self) -> tuple[Split, ...]:
        return ()  # the site splits its people itself, as the study that it accepted says

    @abstractmethod
    def bound(self, schema: Schema, arrays: Sums) -> float:
        """The most that one person can move the answer, as a Euclidean length."""

    @abstractmethod
    def contributions(self, schema: Schema, people: People, arrays: Sums) -> Array:
        """A row of numbers for each person, from that person's record alone. No record may make it fail."""

    def _rows(self, schema: Schema, people: People, arrays: Sums) -> Array:
        """In whole steps. Rounding towards zero cannot lengthen a row. One that is not finite becomes zeros."""
        with np.errstate(all="ignore"):
            rows = self.contributions(schema, people, arrays).reshape(len(people), -1) / self.bound(schema, arrays)
            lengths = np.sqrt(np.einsum("pn,pn->p", rows, rows))[:, None]
            rows *= STEPS / np.maximum(lengths / SLACK, 1)
        return np.asarray(np.where(np.isfinite(lengths), rows, 0).astype(np.int64))

    def answer(self, sites: list[Site], arrays: Sums) -> Sums:
        schema = sites[0].schema
        # A blank record gives the answer's size, and makes a faulty task fail whoever is there.
        blank = People(np.full((1, len(schema.fields)), np.nan), np.zeros(1, np.int8), ever_flagged=np.zeros(1, bool))
        total = np.zeros_like(self._rows(schema, blank, arrays)[0])
        chunk = max(CHUNK_NUMBERS // max(len(total), len(schema.fields)), 1)
        for people in (cast(People, site.records) for site in sites):
            for start in range(0, len(people), chunk):
                total += self._rows(schema, people[np.arange(start, min(start + chunk, len(people)))], arrays).sum(0)
        return {TOTAL: total / STEPS}


def sites_by_side(schema: Schema, sides: Sides) -> dict[Side, Site]:
    """Each side's people in the form that a task takes."""
    return {"training": Site("", schema, sides.training), "test": Site("", schema, sides.test)}


@dataclass
class PrivateSite:
    """Answers for its people with noise, until a side's budget is used up."""

    sides: dict[Side, Site]
    privacy: Privacy
    portion: float  # of the noise's variance that it adds
    with_noise: Callable[[Array, float], Array]  # given whole numbers and a standard deviation
    spent: dict[Side, float] = field(default_factory=lambda: {"training": 0.0, "test": 0.0})

    def answer(self, task: Task, arrays: Sums) -> Sums:
        """The noisy answer. A task that states no bound is refused."""
        if not isinstance(task, PrivateTask) or self.privacy.epsilon is None:
            raise Refused(Refusal.UNBOUNDED)
        if not self.spent[task.side] + task.share <= 1 + 1e-9:
            raise Refused(Refusal.OVER_BUDGET)
        exact = (task.answer([self.sides[task.side]], arrays)[TOTAL] * STEPS).astype(np.int64)
        multiplier = noise_multiplier(self.privacy.epsilon, self.privacy.delta, task.share)
        self.spent[task.side] += task.share
        return {TOTAL: self.with_noise(exact, STEPS * multiplier * self.portion**0.5) / STEPS}
