"""A site's privacy budget over all studies, and the noisy answers that it has already given.

A study is charged in full with its first answer. Each answer is on disk before it leaves, and a
question that comes again gets the same one, so neither a restart nor a resumed run spends anything twice.
"""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from conf.settings import Privacy
from evaluation.privacy import Side
from exchange.agreement import Proposal, digest_of
from exchange.documents import read_document, write_document
from exchange.noise import epsilon_of, noise_multiplier
from exchange.refusals import Refusal, Refused
from runs.arrays import JsonArray
from runs.progress import say

DELTA = Privacy().delta  # of a site's guarantee over all its studies


@dataclass(frozen=True)
class Limit:
    """The manager's `max_epsilon`."""

    max_epsilon: float | None = None


@dataclass(frozen=True)
class Charge:
    """What one study has cost, and how far it has got."""

    study: str
    epsilon: float
    spent: dict[Side, float] = field(default_factory=lambda: {"training": 0.0, "test": 0.0})  # shares of it
    answers: dict[str, JsonArray] = field(default_factory=dict)  # by the question's digest, until the model arrives


def cost_of(privacy: Privacy) -> float:
    """A study's ε. A larger δ than the site's buys no discount: the study then costs what its noise is worth."""
    assert privacy.epsilon
    return max(privacy.epsilon, epsilon_of([noise_multiplier(privacy.epsilon, privacy.delta)], DELTA))


class SiteBudget:
    """Kept in the site's folder. So is the limit, so that a start without `max_epsilon` does not lift it."""

    def __init__(self, folder: Path, max_epsilon: float | Literal["unlimited"] | None) -> None:
        self.folder = folder / "privacy"
        path = self.folder / "limit.json"
        if max_epsilon is not None:
            write_document(path, Limit(None if max_epsilon == "unlimited" else max_epsilon))
        self.limit = read_document(path, Limit).max_epsilon if path.exists() else None

    def _path(self, proposal: Proposal) -> Path:
        """With other sites, this site's part of the noise would not be enough, so that is another study."""
        return self.folder / f"study-{digest_of(proposal.id, proposal.settings, proposal.sites).hex()[:32]}.json"

    @property
    def spent(self) -> float:
        """The sum of all studies' ε."""
        return sum(read_document(path, Charge).epsilon for path in self.folder.glob("study-*.json"))

    def __str__(self) -> str:
        return f"ε = {self.spent:.4g} in all" + (f", of max_epsilon={self.limit:g}" if self.limit is not None else "")

    def admit(self, proposal: Proposal) -> None:
        """Refuses a study that is not private or would overspend, if there is a limit."""
        if self.limit is None or self._path(proposal).exists():
            return
        if proposal.settings.privacy.epsilon is None:
            raise Refused(Refusal.NOT_PRIVATE)
        if self.spent + (cost := cost_of(proposal.settings.privacy)) > self.limit + 1e-9:
            say(f"The study would cost ε = {cost:.4g}, and this site has spent {self}.")
            raise Refused(Refusal.OVER_BUDGET)

    def charge_of(self, proposal: Proposal) -> Charge:
        """As it stands. It is not on the account until it is saved."""
        if (path := self._path(proposal)).exists():
            return read_document(path, Charge)
        self.admit(proposal)
        return Charge(proposal.label, cost_of(proposal.settings.privacy))

    def save(self, proposal: Proposal, charge: Charge) -> None:
        """Call this before an answer leaves."""
        write_document(self._path(proposal), charge)

    def close(self, proposal: Proposal) -> None:
        """Ends a study's budget, and forgets its answers, which hold only this site's part of the noise."""
        if self._path(proposal).exists():
            self.save(proposal, replace(self.charge_of(proposal), spent={"training": 1, "test": 1}, answers={}))
