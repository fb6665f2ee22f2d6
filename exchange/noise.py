"""Gaussian noise, and the accounting of what it guarantees. Both are OpenDP's.

A noise multiplier is the noise's standard deviation, over the most that one person can move the
answer. Answers compose as zero-concentrated privacy (Bun and Steinke 2016), which is then converted to (ε, δ).
"""

from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np

from runs.arrays import Array

ROOM_FOR_ROUNDING = 1e-6  # in the shares of a budget


def _gaussian(deviation: float) -> Any:
    """The discrete Gaussian mechanism on whole numbers, which has no floating-point gaps to read."""
    from opendp import domains, measurements, metrics, mod  # a plain study does without

    mod.enable_features("contrib")
    whole_numbers = domains.vector_domain(domains.atom_domain(T="i64"))
    return measurements.make_gaussian(whole_numbers, metrics.l2_distance(T=float), deviation)


def with_secure_noise(totals: Array, deviation: float) -> Array:
    """Whole numbers plus noise from OpenDP's generator, which the operating system seeds."""
    return np.array(_gaussian(deviation)(totals), dtype=np.int64)


def epsilon_of(multipliers: Iterable[float], delta: float) -> float:
    """The ε of all the answers that were given about one person with these noise multipliers."""
    from opendp import combinators

    composed = combinators.make_composition(list(map(_gaussian, multipliers)))
    converted: Any = combinators.make_zCDP_to_approxDP(composed)
    return float(converted.map(1.0).epsilon(delta))


@cache
def _multiplier_for_all(epsilon: float, delta: float) -> float:
    from opendp.mod import binary_search

    least = binary_search(lambda multiplier: epsilon_of([multiplier], delta) <= epsilon, (0.01, 1e4))
    return float(least) * (1 + ROOM_FOR_ROUNDING)


def noise_multiplier(epsilon: float, delta: float, share: float = 1.0) -> float:
    """For an answer that takes this share of a budget. Answers whose shares add up to 1 keep to (ε, δ) together."""
    return float(_multiplier_for_all(epsilon, delta) / np.sqrt(share))


def noise_portion(sites: int, masked: bool) -> float:
    """The part of the noise's variance that each site adds.

    Under masking, the noise is whole even when one site tells the coordinator its own part.
    """
    return 1 / (sites - 1) if masked else 1.0
