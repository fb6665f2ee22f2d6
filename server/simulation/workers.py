"""Where simulated sites compute: in this process, or on Ray workers that outlive a run."""

from collections.abc import Callable
from functools import partial
from typing import Any, Protocol, TypeVar

from data.site import Site

T = TypeVar("T")


class Workers(Protocol):
    """Processes that each hold all simulated sites."""

    @property
    def count(self) -> int: ...

    def host(self, sites: list[Site]) -> None: ...

    def submit(self, worker: int, function: Callable[..., T], *arguments: Any) -> Callable[[], T]:
        """Hands `function(sites, *arguments)` to a worker, and gives a function that waits for its result."""


class InProcess:
    """This process, as the last worker after any `others`.

    It does its share when the result is asked for, so the others have theirs by then.
    """

    def __init__(self, others: Workers | None = None) -> None:
        self.others, self.count = others, others.count + 1 if others else 1

    def host(self, sites: list[Site]) -> None:
        self.sites = sites
        if self.others:
            self.others.host(sites)

    def submit(self, worker: int, function: Callable[..., T], *arguments: Any) -> Callable[[], T]:
        if self.others and worker < self.others.count:
            return self.others.submit(worker, function, *arguments)
        return partial(function, self.sites, *arguments)
