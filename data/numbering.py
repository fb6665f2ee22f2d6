"""Numbered names: the run q1..q20, and the series that a header such as Q11 belongs to."""

import re
from collections.abc import Iterable

from runs.errors import UserError

LONGEST_RUN = 2_000
_DIGITS = re.compile(r"([0-9]{1,9})")
_LAST_NUMBER = re.compile(r"(.*?)([0-9]{1,9})([^0-9]*)", re.DOTALL)


def names_in(run: str) -> list[str]:
    """Every name of a run such as q1..q20 or item01_score..item12_score. Any other text is one name."""
    first, _, last = run.partition("..")
    start, end = _DIGITS.split(first.strip()), _DIGITS.split(last.strip())
    differing = [place for place, (one, other) in enumerate(zip(start, end, strict=False)) if one != other]
    if len(start) != len(end) or len(differing) != 1 or differing[0] % 2 == 0:
        return [run]
    place = differing[0]
    low, high = int(start[place]), int(end[place])
    if not 0 < high - low < LONGEST_RUN:
        raise UserError(f"The run {run} must count upwards, over at most {LONGEST_RUN:,} names.")
    before, after = "".join(start[:place]), "".join(start[place + 1 :])
    return [f"{before}{count:0{len(start[place])}}{after}" for count in range(low, high + 1)]


def expanded(runs: Iterable[str]) -> list[str]:
    """The names, with each run written out."""
    return [name for run in runs for name in names_in(run)]


def as_run(names: list[str]) -> str | None:
    """The run that stands for exactly these names, if there is one."""
    places = [place_in_series(name) for name in names]
    if len(names) < 2 or places[0] is None or places[-1] is None or places[-1][1] - places[0][1] != len(names) - 1:
        return None
    run = f"{names[0]}..{names[-1]}"
    return run if places[0][0] == places[-1][0] and names_in(run) == names else None


def place_in_series(header: str) -> tuple[str, int] | None:
    """What A1_Score has in common with A2_Score, and its own number."""
    found = _LAST_NUMBER.fullmatch(header.strip().casefold())
    return (re.sub(r"[^\w#]|_", "", f"{found[1]}#{found[3]}"), int(found[2])) if found else None
