"""What a study costs a site, and the limit that the site sets on its memory."""

from dataclasses import dataclass

from data.site import Site
from data.split_plans import plan_splits
from exchange.agreement import Proposal
from exchange.refusals import Refusal, Refused
from exchange.tasks import Task
from learners.model import Fitted
from learners.registry import federated_families, scoring_bytes
from runs.arrays import Sums
from runs.progress import say

# A message or an answer is held this many times over while it is decoded, or masked and encoded.
COPIES = 8
PROGRAM_BYTES = 500_000_000  # Python with its libraries loaded
PRIVATE_BYTES = 200_000_000  # a private study works on a few people at a time


def _expected_bytes(proposal: Proposal, site: Site) -> int:
    if proposal.settings.privacy.epsilon:
        return PROGRAM_BYTES + PRIVATE_BYTES
    families = federated_families().values()
    return PROGRAM_BYTES + max(family.peak_bytes(proposal.settings, site.schema, site) for family in families)


def expected_cost(proposal: Proposal, site: Site) -> str:
    """An upper estimate from the settings, for the site's manager."""
    if proposal.settings.privacy.epsilon:
        return f"under 60 passes over the rows, and {_expected_bytes(proposal, site) / 1e9:.1f} GB of memory."
    settings, (size, generations) = proposal.settings, proposal.settings.search_size
    plan = plan_splits(settings.evaluation, settings.seed, [own.name for own in proposal.sites])
    rounds = len(plan.trained) * settings.federation.rounds
    passes = rounds * (size * generations + 1) * settings.evaluation.inner_folds * settings.federation.local_epochs
    return (
        f"up to {rounds * (generations + 1):,} rounds of training, {passes:,} passes over the training rows "
        f"and {_expected_bytes(proposal, site) / 1e9:.1f} GB of memory."
    )


@dataclass(frozen=True)
class MemoryLimit:
    """Refuses what would take the site's process beyond `max_memory`."""

    gigabytes: float

    @property
    def largest_message(self) -> float:
        """In bytes. A longer one is not downloaded."""
        return max((self.gigabytes * 1e9 - PROGRAM_BYTES) / COPIES, 1e6)

    def _require(self, needed: float) -> None:
        if needed > self.gigabytes * 1e9:
            say(f"The study needs about {needed / 1e9:.2f} GB of memory, and max_memory={self.gigabytes:g}.")
            raise Refused(Refusal.TOO_MUCH_MEMORY)

    def check_study(self, proposal: Proposal, site: Site) -> None:
        """By the settings that the coordinator announces."""
        self._require(_expected_bytes(proposal, site))

    def check_models(self, models: list[Fitted]) -> None:
        """Before the site scores its rows with them."""
        self._require(PROGRAM_BYTES + scoring_bytes(models))

    def check_task(self, task: Task, arrays: Sums, site: Site, held: int) -> None:
        """By what is really asked, given the bytes of the message and of the answers so far."""
        self._require(PROGRAM_BYTES + COPIES * held + task.peak_bytes(site, arrays))
