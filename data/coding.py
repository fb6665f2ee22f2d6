"""What the cells of one column mean, and when its coding is too doubtful to read."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from data.body import Column
from data.schema import Field
from data.spelling import is_missing, number, says_no_answer, tidy, value_key

UNREADABLE = np.inf
UNLISTED = -np.inf
LONGEST_SCALE = 11  # more values than this are a measurement, not codes for answers


@dataclass(frozen=True)
class Doubt:
    """Why a column cannot be read as it stands, and the cells whose meaning would settle it."""

    cause: str
    cells: tuple[str, ...]
    # Whether another item that holds only such cells is probably coded the same way.
    is_shared: bool = False


@dataclass(frozen=True)
class Coding:
    """Reads a column's distinct texts. The user's word comes first, then a code's label, then the schema."""

    spec: Field
    column: Column
    recoding: dict[str, str | None]  # by each cell's key; None means missing
    whole: bool = False
    factor: float = 1.0  # from the column's unit to the field's

    @cached_property
    def values(self) -> list[float]:
        """The value of each of the column's texts: NaN if missing, else a number, UNREADABLE or UNLISTED."""
        return [self._value(text) for text in self.column.texts]

    def _recoded_as(self, text: str) -> str | None:
        """The key under which the user gives a text's meaning: its own, or its label's."""
        if not self.recoding:
            return None
        spellings = (value_key(own) for own in (text, self.column.label_of(text)) if own is not None)
        return next((key for key in spellings if key in self.recoding), None)

    def _value(self, text: str) -> float:
        if (key := self._recoded_as(text)) is not None:
            return np.nan if (meaning := self.recoding[key]) is None else self.meaning_of(meaning)
        # A category is what its label says, whatever its code. A number is its code, unless the label says more.
        label = self.column.label_of(text)
        if label is not None and (self.spec.categories or self._is_answer(label)):
            return self.meaning_of(label)
        if label is not None and says_no_answer(label):
            return np.nan
        if tidy(text) == "-" and "-" not in self.spec.meanings and self._has_plus:
            return UNREADABLE
        return self.meaning_of(text)

    @cached_property
    def _has_plus(self) -> bool:
        return "+" in map(tidy, self.column.texts)

    def _is_answer(self, label: str) -> bool:
        return number(label) is None and value_key(label) in self.spec.meanings

    def meaning_of(self, text: str) -> float:
        """The value that the schema gives a text."""
        spec = self.spec
        if spec.meanings and (key := value_key(text)) in spec.meanings:
            return spec.meanings[key]
        if is_missing(text):
            return np.nan
        value = number(text)
        if spec.categories:
            # A number is a code for some category, not another category.
            return UNLISTED if spec.otherwise is not None and value is None else UNREADABLE
        if value is None or (self.whole and not value.is_integer()) or self._numbers_are_codes:
            return UNREADABLE
        return value * self.factor if self._is_possible(value) else UNREADABLE

    @cached_property
    def _numbers_are_codes(self) -> bool:
        """Where the schema says that 1 is the answer for 0 points, a 0 is not 0 points."""
        listed = ((number(key), point) for key, point in self.spec.listed.items())
        return any(code is not None and code != point and self._is_possible(code) for code, point in listed)

    def _is_possible(self, value: float) -> bool:
        low, high = self.spec.bounds
        return low <= value * self.factor <= high

    @cached_property
    def bare_numbers(self) -> dict[float, str]:
        """The numbers that are read at face value, as neither the user, a label nor the schema explains them."""
        return {
            value: text.strip()
            for text in self.column.texts
            if (value := number(text)) is not None
            and self._recoded_as(text) is None
            and value_key(text) not in self.spec.listed
            and not ((label := self.column.label_of(text)) and (self._is_answer(label) or says_no_answer(label)))
            and not (label and self.spec.categories)
        }

    def doubt(self) -> Doubt | None:
        """The first reason to think that a number in the column is not what it seems."""
        return self._label_against_code() or self._labelled_exception() or self._turned_over() or self._shifted()

    def _label_against_code(self) -> Doubt | None:
        """An item that holds 0 for Yes may hold its points under the wrong labels, or answers to be scored."""
        labels = {code: label for code, label in self.column.value_labels.items() if self._is_answer(label)}
        if self.spec.categories or "yes" in self.spec.listed or any(self.meaning_of(c) == UNREADABLE for c in labels):
            return None
        for code, label in labels.items():
            is_implied = value_key(label) not in self.spec.listed and self._recoded_as(code) is None
            if is_implied and self.meaning_of(code) != self.meaning_of(label):
                cause = f"labels {code} as {label!r}, which scores {self.meaning_of(label):g}, so they conflict"
                return Doubt(cause, tuple(sorted(labels)))
        return None

    def _labelled_exception(self) -> Doubt | None:
        """A measurement has labels only on its special codes. A scale has them on both ends, or its first three."""
        low, high = self.spec.bounds
        codes = set(map(number, self.column.value_labels))
        is_scale = high - low < 2 or {low, high} <= codes or {low, low + 1, low + 2} <= codes
        if self.spec.categories or not codes or is_scale:
            return None
        for value, text in self.bare_numbers.items():
            if (label := self.column.label_of(text)) and number(label) is None and self._is_possible(value):
                return Doubt(f"labels {text} as {label!r}, so it may not be that number", (text,))
        return None

    def _turned_over(self) -> Doubt | None:
        if not self.spec.turns_yes_over or not any(map(self._is_possible, self.bare_numbers)):
            return None
        cause = "holds numbers, but yes scores less than no there, so a 1 may be the code for yes or the point for no"
        return Doubt(cause, tuple(map(str, sorted({0, 1, *map(int, filter(float.is_integer, self.bare_numbers))})))[:7])

    def _shifted(self) -> Doubt | None:
        """Codes 1 and 2 where 0 and 1 are expected: however rare the 2, every 1 would be misread."""
        spec = self.spec
        low, high = spec.bounds
        if spec.categories:
            if "1.0" not in spec.meanings or "1.0" in spec.listed:
                return None
            low, high = 0, 1
        if high - low >= LONGEST_SCALE or spec.unit or self._numbers_are_codes:
            return None
        held = {number(text): value for text, value in zip(self.column.texts, self.values, strict=True)}
        for step, absent, beyond in ((1, low, high + 1), (-1, high, low - 1)):
            # −1 is a common code for missing, and no scale's first.
            if beyond < 0 or absent in held or np.isnan(held.get(beyond, np.nan)):
                continue
            # Once the code beyond is explained, it is still wrong for its neighbour to mean the same.
            neighbour = beyond - step
            if beyond in self.bare_numbers or (neighbour in self.bare_numbers and held[neighbour] == held[beyond]):
                codes = [f"{code + step:g}" for code in np.arange(low, high + 1)]
                cause = f"holds {f'{beyond:g}'!r} and no {absent:g}, so it may be coded {codes[0]} to {codes[-1]}"
                return Doubt(cause, tuple(codes), is_shared=True)
        return None

    def thousands(self) -> str | None:
        """A text such as 1,250, where the range does not say whether that is a decimal or thousands."""
        for mark in ",." if self.spec.range else "":
            marked = [text for text in map(tidy, self.column.texts) if mark in text and number(text) is not None]
            grouped = [text for text in marked if re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", text)]
            if marked and grouped == marked and all(self._is_possible(float(t.replace(mark, ""))) for t in grouped):
                return grouped[0]
        return None
