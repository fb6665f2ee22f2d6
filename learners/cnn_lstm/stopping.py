"""Stops hopeless candidates early, by successive halving against all candidates seen so far."""

from math import ceil

from conf.settings import FederatedRun

CHECKS = (0.1, 0.3)  # as shares of the rounds
KEPT = 0.25
EARLIEST = 2  # one round says more about the first weights than about the settings


def check_rounds(settings: FederatedRun) -> list[int]:
    if not settings.search.stop_early or not settings.model.searched:
        return []
    return [number for share in CHECKS if (number := int(share * settings.federation.rounds)) >= EARLIEST]


def bar(scores: list[float]) -> float:
    """The lowest F that goes on, given the F of every candidate that has reached this check."""
    return sorted(scores, reverse=True)[ceil(KEPT * len(scores)) - 1]
