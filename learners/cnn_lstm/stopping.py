"""Stops hopeless candidates early, by successive halving, and the whole search once it no longer gains."""

from math import ceil, sqrt

from conf.settings import FederatedRun, Fitness, Search

CHECKS = (0.1, 0.3)  # as shares of the rounds
KEPT = 0.25
EARLIEST = 2  # one round says more about the first weights than about the settings
# A gain in F counts from this share of accuracy's standard error, and from this much, for each unit of α + β.
GAIN_IN_ERRORS, LEAST_GAIN = 1 / 3, 0.001


def check_rounds(settings: FederatedRun) -> list[int]:
    if not settings.search.stop_early or not settings.model.searched:
        return []
    return [number for share in CHECKS if (number := int(share * settings.federation.rounds)) >= EARLIEST]


def bar(scores: list[float]) -> float:
    """The lowest F that goes on, given the F of every candidate that has reached this check."""
    return sorted(scores, reverse=True)[ceil(KEPT * len(scores)) - 1]


def real_gain(weights: Fitness, accuracy: float, rows: int) -> float:
    """The least rise in F that is more than a few lucky rows would give."""
    return (weights.alpha + weights.beta) * max(GAIN_IN_ERRORS * sqrt(accuracy * (1 - accuracy) / rows), LEAST_GAIN)


def last_generation(search: Search, best_by_generation: list[float], gain: float) -> int:
    """Where the search will end unless it gains again. Small gains count once they add up to `gain`."""
    if search.patience is None:
        return search.iterations
    gained_at = 0
    for index, best in enumerate(best_by_generation):
        if not best < best_by_generation[gained_at] + gain:  # so it goes on while all have diverged
            gained_at = index
    return min(gained_at + 1 + search.patience, search.iterations)
