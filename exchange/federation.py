"""The coordinator's view of the sites: it sends tasks and gets back their sums."""

from abc import ABC, abstractmethod
from collections.abc import Collection

from data.site import Site
from exchange.tasks import Requests, Task
from runs.arrays import Array, Sums


class Federation(ABC):
    """A set of sites, however they are reached."""

    sites: list[str]
    masked = False

    @property
    def named_in_results(self) -> list[str]:
        """The sites whose own totals and results may be seen."""
        return [] if self.masked else self.sites

    @abstractmethod
    def _add_up(self, tasks: Requests, sites: list[str]) -> dict[str, Sums]:
        """In the order of `sites`, not of arrival, so that rounding is the same every time."""

    def totals(self, tasks: Requests, sites: Collection[str] | None = None) -> dict[str, Sums]:
        """Each task's answer, summed over `sites` or else all. No site is ever silently left out."""
        return self._add_up(tasks, self.sites if sites is None else sorted(sites)) if tasks else {}

    def total(self, task: Task, **arrays: Array) -> Sums:
        """One task's answer, summed over all sites."""
        return self.totals({task.kind: (task, arrays)})[task.kind]


class LocalFederation(Federation):
    """Sites whose rows are in this process, asked without any message."""

    def __init__(self, sites: list[Site]) -> None:
        self._by_name = {site.name: site for site in sites}
        self.sites = sorted(self._by_name)

    def _add_up(self, tasks: Requests, sites: list[str]) -> dict[str, Sums]:
        asked = [self._by_name[name] for name in sites]
        return {name: task.answer(asked, arrays) for name, (task, arrays) in tasks.items()}
