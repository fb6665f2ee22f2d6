"""Age from a date of birth and the date of the screening. The order of day and month is never guessed."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date

import numpy as np

from conf.reading import DateOrder
from data.body import Column
from data.options import Options
from runs.arrays import Array
from runs.errors import UserError

DAYS_IN_MONTH = 365.25 / 12
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_PART = r"([0-9]{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?"
_DATE = re.compile(rf"{_PART}[-/., ]+{_PART}[-/., ]+{_PART}\.?(?:,?[ t]\d{{1,2}}:\d\d.*)?")
_ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")


def _day(year: str, month: str, day: str) -> int | None:
    if len(year) not in (2, 4):
        return None
    with suppress(ValueError):
        full_year = int(year) + (0 if len(year) == 4 else 2000 if 2000 + int(year) <= date.today().year else 1900)
        return date(full_year, int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1, int(day)).toordinal()
    return None


def readings_of(text: str) -> dict[DateOrder, int]:
    """The day that a text stands for in each order of its parts that gives a real date."""
    found = _DATE.fullmatch(text.strip().lower())
    if not found:
        return {}
    parts = found.groups()
    days = {order: _day(*(parts[order.index(unit)] for unit in "ymd")) for order in _ORDERS}
    return {order: day for order, day in days.items() if day is not None}


def _order(readings: dict[str, dict[DateOrder, int]], where: str, options: Options) -> DateOrder | None:
    """The one order in which all the dates are real. Those that start with a full year or name the month aside."""
    if options.reading.date_order:
        return options.reading.date_order
    doubtful = [text for text, days in readings.items() if len(set(days.values())) > 1]
    telling = [days for text, days in readings.items() if days and not _is_plain(text)]
    fitting = [order for order in _ORDERS if all(order in days for days in telling)]
    if not doubtful or (fitting and len({tuple(readings[text][o] for text in doubtful) for o in fitting}) == 1):
        return fitting[0] if fitting else None
    choices = " or ".join(options.setting("date_order", order) for order in readings[doubtful[0]])
    raise UserError(f"{where}, the order of day and month in {doubtful[0]!r} is not clear. Give it with {choices}.")


def _is_plain(text: str) -> bool:
    """Whether a date reads the same in every country."""
    return bool(re.match(r"\s*\d{4}", text) or (re.search(r"[a-zA-Z]{3}", text) and re.search(r"\d{4}", text)))


def _refuse_half_converted(readings: dict[str, dict[DateOrder, int]], where: str) -> None:
    """A spreadsheet set to another country turns 03/04 into the wrong date, and leaves 25/04 as text."""
    days = {text: date.fromordinal(min(own.values())).day for text, own in readings.items() if own}
    converted = [day for text, day in days.items() if re.match(r"\d{4}-", text)]
    left = [text for text in days if not _is_plain(text)]
    if converted and left and max(converted) <= 12 and all(len(readings[text]) == 1 for text in left):
        raise UserError(
            f"{where}, dates such as {left[0]!r} are text, and only those whose day could be a month are dates. A "
            "spreadsheet has probably swapped their days and months. Export the file again."
        )


def months_between(born: Column, seen: Column, is_blank: Callable[[str], bool], name: str, options: Options) -> Array:
    """Each row's age in months: NaN where a date is blank, and infinite where one is no date."""
    where = f"In {name}, columns {born.header!r} and {seen.header!r}"
    readings = {text: readings_of(text) for text in [*born.texts, *seen.texts] if not is_blank(text)}
    _refuse_half_converted(readings, where)
    order = _order(readings, where, options)

    def day(text: str) -> float:
        if text not in readings:
            return np.nan
        days = readings[text]
        if order is None or _is_plain(text):
            return min(days.values(), default=np.inf)
        return days.get(order, np.inf)

    start, end = (np.array([day(text) for text in column.texts], dtype=float)[column.codes] for column in (born, seen))
    unreadable = np.isinf(start) | np.isinf(end)
    return np.where(unreadable, np.inf, (np.where(unreadable, 0, end) - start) / DAYS_IN_MONTH)
