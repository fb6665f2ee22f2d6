"""The coordinator's side of a private study's budget: it asks for noisy sums, and keeps a list of them."""

from dataclasses import dataclass, field

from conf.settings import Privacy
from data.schema import Schema
from evaluation.noisy_counts import Noisy
from evaluation.privacy import Side, Spending
from exchange.federation import Federation
from exchange.noise import epsilon_of, noise_multiplier, noise_portion
from exchange.private_tasks import TOTAL, PrivateTask
from runs.arrays import Array, JsonArray
from runs.folder import RunFolder
from runs.progress import Progress
from runs.seeds import digest


@dataclass(frozen=True)
class _Kept:
    total: JsonArray


@dataclass
class Budget:
    """Every question of a private study goes through `ask`."""

    federation: Federation
    schema: Schema
    privacy: Privacy
    folder: RunFolder | None = None  # keeps the answers, so that a resumed run need not ask again
    asked: list[PrivateTask] = field(default_factory=list)
    progress: Progress = field(default_factory=lambda: Progress(1))

    def _multiplier(self, share: float) -> float:
        return noise_multiplier(self.privacy.epsilon or 0, self.privacy.delta, share)

    def deviation(self, share: float) -> float:
        """That of all sites' noise together, in an answer with this share of the budget and a bound of 1."""
        sites = len(self.federation.sites)
        return float(self._multiplier(share) * (sites * noise_portion(sites, self.federation.masked)) ** 0.5)

    def ask(self, task: PrivateTask, **arrays: Array) -> Noisy:
        """The task's sum over all sites."""

        def from_sites() -> _Kept:
            return _Kept(self.federation.total(task, **arrays)[TOTAL])

        kept = self.folder.once(digest(task.kind, len(self.asked)), _Kept, from_sites) if self.folder else from_sites()
        self.asked.append(task)
        self.progress.label = task.purpose
        self.progress.advance(task.share * (task.side == "training"))
        bound = task.bound(self.schema, arrays)
        return Noisy(kept.total * bound, self.deviation(task.share) * bound)

    @property
    def spending(self) -> list[Spending]:
        """By purpose, in the order of asking."""
        shares: dict[tuple[str, Side], list[float]] = {}
        for task in self.asked:
            shares.setdefault((task.purpose, task.side), []).append(task.share)
        return [Spending(purpose, side, sum(own), len(own)) for (purpose, side), own in shares.items()]

    @property
    def epsilon_spent(self) -> float:
        """For a person on the side that has spent more."""
        return max(
            epsilon_of((self._multiplier(task.share) for task in self.asked if task.side == side), self.privacy.delta)
            for side in {task.side for task in self.asked}
        )
