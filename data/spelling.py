"""Which spellings of a header or a cell count as the same."""

import math
import re
import unicodedata
from functools import lru_cache

YES_WORDS = ("yes", "y", "true", "checked")
NO_WORDS = ("no", "n", "false", "unchecked")
YES, NO = (*YES_WORDS, "1"), (*NO_WORDS, "0")
MISSING = {"", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", ".", "-"}

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?")
_DASHES = str.maketrans("−–—\u2010", "----")
_BETWEEN_WORDS = re.compile(r"(?<=\w)[-/,.:;() ]+(?=\w)")
_BETWEEN_NUMERALS = re.compile(r"\d\W+\d|\b[ivx]+\W+[ivx]+\b")
_MISSING_CODE = re.compile(r"-1|-[78]+|-?9+|-?9+[78]|77+|88+")
_NO_ANSWER = re.compile(
    r"missing.*|unk|unknown|n?[dk]k|refused|declined|skipped|no(answer|response|data|information)|do(no|n)tknow"
    r"|prefernotto.*|not(recorded|known|answered|asked|applicable|available|stated|given|reported|assessed|done)"
)


def tidy(text: str) -> str:
    """The text without case, or the spaces and quotes around it."""
    return unicodedata.normalize("NFKC", text).strip(" \t\r\n'\"\ufeff\u200b").casefold().translate(_DASHES)


def number(text: str) -> float | None:
    """The number that a text writes, with a decimal point or comma."""
    tidied = tidy(text)
    value = float(tidied.replace(",", ".")) if _NUMBER.fullmatch(tidied) else math.inf
    return value if math.isfinite(value) else None


@lru_cache(maxsize=4096)  # every cell of the first rows is tried as a header
def header_key(text: str) -> str:
    """Equal for headers that differ only in case, spacing, punctuation or how a number is written."""
    if (value := number(text)) is not None:
        return repr(value + 0.0)
    return "".join(c for c in tidy(text) if c in "+<>" or unicodedata.category(c)[0] in "LMN")


def value_key(text: str) -> str:
    """Equal for cells that differ only in case, what parts their words, or how a number is written.

    Other punctuation carries meaning: ?ASD is not ASD, A- is not A, and I/II is not III.
    """
    if (value := number(text)) is not None:
        return repr(value + 0.0)
    spaced = " ".join(tidy(text).replace("_", " ").split())
    words = "".join(c for c in spaced if c.isprintable() and c not in "'’\"")
    if _BETWEEN_NUMERALS.search(words):
        words = re.sub(r"(?<=[\divx]) (?=[\divx])", "-", words)
    else:
        words = _BETWEEN_WORDS.sub("", words)
    words = words.replace(" ", "")
    return words.rstrip(".,:;)") or words


def is_missing(text: str) -> bool:
    """Whether a cell is blank, or one of the usual signs for that."""
    return tidy(text) in MISSING


def says_no_answer(text: str) -> bool:
    """Whether the words for a code say that there is no value, as "Not recorded" does."""
    return is_missing(text) or bool(_NO_ANSWER.fullmatch(value_key(text)))


def is_missing_code(text: str) -> bool:
    """Whether a text looks like one of the usual codes for missing, such as −99, 999 or UNK."""
    value = number(text)
    return says_no_answer(text) if value is None else bool(_MISSING_CODE.fullmatch(f"{value:.10g}"))


def words_of(header: str) -> set[str]:
    """The words of a header such as ChildID or date_of_birth."""
    return set(re.findall(r"[^\W\d_]+", tidy(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header))))
