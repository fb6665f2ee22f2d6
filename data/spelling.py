"""Which spellings of a header or a cell count as the same."""

import re
import unicodedata

YES = ("yes", "y", "true", "1")
NO = ("no", "n", "false", "0")
MISSING = {"", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", ".", "-"}

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?")
_DECORATION = re.compile(r"[^\w+<>]|_")


def tidy(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip(" \t\r\n'\"\ufeff\u200b").casefold()


def number(text: str) -> float | None:
    tidied = tidy(text).replace("−", "-")
    return float(tidied.replace(",", ".")) if _NUMBER.fullmatch(tidied) else None


def key(text: str) -> str:
    """Equal for texts that differ only in case, spacing, punctuation or how a number is written."""
    value = number(text)
    return _DECORATION.sub("", tidy(text)) if value is None else repr(value + 0.0)


def is_missing(text: str) -> bool:
    return tidy(text) in MISSING
