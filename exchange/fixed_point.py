"""Sums as 64-bit words, which add exactly and so can be masked.

A count takes one word. A float32 takes one, in steps of 2⁻²⁵, and a float64 a second for what is
left, in steps of 2⁻⁸¹. With values up to LARGEST_SUM, the words of 63 sites cannot overflow.
"""

import numpy as np

from exchange.refusals import Refusal, Refused
from exchange.tasks import LARGEST_SUM
from runs.arrays import Array, Sums

STEPS = (2.0**-25, 2.0**-81)
WORD = np.dtype("<i8")  # adding these wraps around, which is arithmetic modulo 2⁶⁴


def _steps(array: Array) -> tuple[float, ...]:
    return STEPS[: 1 + (array.itemsize > 4)] if array.dtype.kind == "f" else (1.0,)


def _in_order(answers: dict[str, Sums]) -> list[tuple[str, str, Array]]:
    return [(task, name, answers[task][name]) for task in sorted(answers) for name in sorted(answers[task])]


def word_count(answers: dict[str, Sums]) -> int:
    """The length of `to_words(answers)`."""
    return 1 + sum(array.size * len(_steps(array)) for _, _, array in _in_order(answers))


def to_words(answers: dict[str, Sums]) -> Array:
    """All answers as one vector. Its last word is zero, which in a sum shows that the masks have cancelled."""
    words, start = np.zeros(word_count(answers), WORD), 0
    for _, _, array in _in_order(answers):
        rest = array.ravel().astype(np.float64)
        if not (np.abs(rest) <= LARGEST_SUM).all():
            raise Refused(Refusal.OUT_OF_RANGE)
        for step in _steps(array):
            words[start : (start := start + array.size)] = whole = np.rint(rest / step)
            rest -= whole * step
    return words


def from_words(words: Array, form: dict[str, Sums]) -> dict[str, Sums]:
    """The inverse of `to_words`, also for a sum of its results. `form` gives the names, shapes and types."""
    answers, start = {task: dict(sums) for task, sums in form.items()}, 0
    for task, name, array in _in_order(form):
        values = np.zeros(array.size)
        for step in _steps(array):
            values += step * words[start : (start := start + array.size)]
        answers[task][name] = values.astype(array.dtype).reshape(array.shape)
    return answers
