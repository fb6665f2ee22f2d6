"""Where simulated sites compute: in this process, or on Ray workers that outlive a run."""

import time
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from flwr.app import RecordDict

from data.site import Site

T = TypeVar("T")

# A request, and the positions of the sites that answer it together.
Unit = tuple[RecordDict, list[int]]


def answer_units(sites: list[Site], units: list[Unit]) -> list[tuple[RecordDict, float]]:
    """Each unit's reply, and the seconds that it took."""
    from client.handlers import answer  # loads torch, which a coordinator with Ray workers does without

    replies = []
    for content, positions in units:
        started = time.perf_counter()
        replies.append((answer([sites[position] for position in positions], content), time.perf_counter() - started))
    return replies


class Workers(Protocol):
    @property
    def count(self) -> int: ...

    def host(self, sites: list[Site]) -> None: ...

    def submit(self, worker: int, function: Callable[..., T], *arguments: Any) -> Callable[[], T]:
        """Starts `function(sites, *arguments)`, and gives a function that waits for its result."""


class InProcess:
    count = 1

    def host(self, sites: list[Site]) -> None:
        self.sites = sites

    def submit(self, worker: int, function: Callable[..., T], *arguments: Any) -> Callable[[], T]:
        result = function(self.sites, *arguments)
        return lambda: result
