"""What a study costs a site, and the limit that the site sets on its memory."""

from dataclasses import dataclass

from data.schema import Schema
from data.site import Site
from data.split_plans import plan_splits
from exchange.agreement import Proposal
from exchange.refusals import Refusal, Refused
from exchange.tasks import Task
from learners.cnn_lstm.memory import LIBRARIES, peak_bytes
from runs.arrays import Sums
from runs.progress import say

# A message or an answer is held this many times over while it is decoded, or masked and encoded.
COPIES = 8


def expected_cost(proposal: Proposal, schema: Schema) -> str:
    """An upper estimate from the settings, for the site's manager."""
    settings, (size, generations) = proposal.settings, proposal.settings.search_size
    plan = plan_splits(settings.evaluation, settings.seed, [site.name for site in proposal.sites])
    rounds = len(plan.trained) * settings.federation.rounds
    passes = rounds * (size * generations + 1) * settings.evaluation.inner_folds * settings.federation.local_epochs
    return (
        f"up to {rounds * (generations + 1):,} rounds of training, {passes:,} passes over the training rows "
        f"and {peak_bytes(settings, schema, 1) / 1e9:.1f} GB of memory."
    )


@dataclass(frozen=True)
class MemoryLimit:
    """Refuses what would take the site's process beyond `max_memory`."""

    gigabytes: float

    @property
    def largest_message(self) -> float:
        """In bytes. A longer one is not downloaded."""
        return max((self.gigabytes * 1e9 - LIBRARIES) / COPIES, 1e6)

    def _require(self, needed: float) -> None:
        if needed > self.gigabytes * 1e9:
            say(f"The study needs about {needed / 1e9:.1f} GB of memory, and max_memory={self.gigabytes:g}.")
            raise Refused(Refusal.TOO_MUCH_MEMORY)

    def check_study(self, proposal: Proposal, schema: Schema) -> None:
        """By the settings that the coordinator announces."""
        self._require(peak_bytes(proposal.settings, schema, 1))

    def check_task(self, task: Task, arrays: Sums, site: Site, held: int) -> None:
        """By what is really asked, given the bytes of the message and of the answers so far."""
        self._require(LIBRARIES + COPIES * held)
