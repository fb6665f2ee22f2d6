"""Sums as the whole numbers that SecAgg+ adds exactly.

Flower scales each site's vector by its weight, clips it and rounds it, all silently. With a weight
of 1 and one level for each whole number in the range, none of that changes a value. A real number
travels as several such digits, so neither a site's size nor the vector's length costs precision.
"""

import numpy as np

from client.deployment.protocol import Refusal, Refused
from exchange.tasks import LARGEST_SUM
from runs.arrays import Array, Sums

FEWEST_SITES = 3  # of two, each could take its own part from the sum
BASE = 2**29
LEVELS = 2 * BASE  # Flower holds a level in 32 bits
MODULUS = 2**48


def _places(array: Array) -> list[float]:
    """What each of a value's digits is worth. The last is 2⁻²⁶ for float32 and 2⁻⁵⁵ for float64."""
    if array.dtype.kind != "f":
        return [1.0]
    return [LARGEST_SUM / BASE**place for place in range(1, (2 if array.itemsize == 4 else 3) + 1)]


def _in_order(answers: dict[str, Sums]) -> list[tuple[str, str, Array]]:
    return [(task, name, answers[task][name]) for task in sorted(answers) for name in sorted(answers[task])]


def to_digits(answers: dict[str, Sums]) -> Array:
    digits = []
    for _, _, array in _in_order(answers):
        rest = array.ravel().astype(np.float64)
        for worth in _places(array):
            digits.append(np.rint(rest / worth))
            if not (np.abs(digits[-1]) <= BASE).all():
                raise Refused(Refusal.OUT_OF_RANGE)
            rest -= digits[-1] * worth
    return np.concatenate(digits)


def from_digits(digits: Array, form: dict[str, Sums]) -> dict[str, Sums]:
    """The inverse of `to_digits`, also for a sum of its results. `form` gives the names, shapes and types."""
    answers: dict[str, Sums] = {task: dict.fromkeys(sums, digits) for task, sums in form.items()}
    start = 0
    for task, name, array in _in_order(form):
        places = np.array(_places(array))
        own = digits[start : (start := start + len(places) * array.size)].reshape(len(places), array.size)
        answers[task][name] = (places[:, None] * own).sum(axis=0).astype(array.dtype).reshape(array.shape)
    return answers
