"""Why a column should not be drafted as an input: it identifies someone, dates a form, or gives the label away."""

import re

import numpy as np

from data.dates import readings_of
from data.leaks import gives_away
from data.redcap import SITE_HEADERS
from data.spelling import header_key, value_key, words_of
from data.survey import Seen
from runs.arrays import Array

MOST_CATEGORIES = 20
IS_ID, IS_SITE = "it looks like an id", "it names the site"

_ID_WORDS = {"id", "no", "nr", "num", "number", "code", "record", "case", "subject", "participant", "patient", "uuid"}
_PERSONAL_WORDS = {"id", "name", "surname", "firstname", "lastname", "initials", "phone", "telephone", "tel", "mobile"}
_PERSONAL_WORDS |= {"email", "mail", "address", "ipaddress", "postcode", "postal", "zip", "zipcode", "mrn", "nhs"}
_PERSONAL_WORDS |= {"ssn", "passport", "latitude", "longitude", "identifier", "uuid"}
_DATE_WORDS = {"date", "dob", "birthdate", "birthday", "timestamp"}
_SITE = re.compile(r"(study)?(site|clinic|hosp|hospital|centre|center|school|region)(id|no|num|number|code|name)?")
# What REDCap, Qualtrics and ODK add to an export about the form itself.
_FORM_STATUS = re.compile(
    r".*complete|redcap.*|eventname|repeatinst.*|surveyidentifier|status|progress|finished|durationinseconds"
    r"|distributionchannel|userlanguage|responsetype|externalreference|qrecaptchascore|validationstatus"
)
_TOTAL = re.compile(r"total|sum|result|score")
_TIME = re.compile(r"\d{1,2}:\d\d(:\d\d)?")


def is_form_status(seen: Seen) -> bool:
    """Whether a column is about the form, not the person."""
    return seen.variable is None and bool(_FORM_STATUS.fullmatch(header_key(seen.header)))


def is_date(seen: Seen) -> bool:
    """By its header, the dictionary or its first values."""
    first = seen.spellings[:50]
    if seen.variable and seen.variable.validation.startswith(("date", "time")):
        return True
    if words_of(seen.header) & _DATE_WORDS and not seen.is_yes_no:
        return True
    return 2 * sum(bool(readings_of(text) or _TIME.fullmatch(text)) for text in first) > len(first)


def _is_site(seen: Seen) -> bool:
    is_named = _SITE.fullmatch(header_key(seen.header)) and not (seen.is_yes_no and not seen.is_numeric)
    return bool(is_named) or header_key(seen.header) in map(header_key, SITE_HEADERS)


def _is_id(seen: Seen) -> bool:
    """Named as one, or counting the rows. A person with several visits repeats an id, but not very often."""
    words, count, rows = words_of(seen.header), len(seen.spellings), len(seen.column.codes)
    is_named = 0 < len(words) <= 3 and bool(words & _ID_WORDS) and not (words - {"id"}) & _PERSONAL_WORDS
    if is_named and count > rows / (20 if "id" in words else 2):
        return True
    return seen.is_numeric and count == rows > 10 and bool((np.diff(seen.values) == 1).mean() > 0.9)


def _is_personal(seen: Seen, is_item: bool) -> bool:
    """A question may well ask about a name or a phone, so only a short header counts."""
    words = words_of(seen.header)
    if not is_item and len(words) <= 4 and words & _PERSONAL_WORDS and not seen.is_yes_no:
        return True
    # Whole numbers of one great length, or with a leading zero, are not measurements.
    first = seen.spellings[:200]
    are_digits = bool(first) and all(re.fullmatch(r"\+?[0-9][0-9 ()-]{3,}", text) for text in first)
    is_long = min(map(len, first), default=0) >= 6 and np.ptp([len(text) for text in first]) <= 1
    return bool(are_digits and (is_long or any(text.startswith("0") for text in first)))


def reason_by_kind(seen: Seen, is_item: bool) -> str | None:
    """Why the column is no input, whatever the label."""
    variable = seen.variable
    if variable and variable.is_identifier:
        return "the dictionary marks it as an identifier"
    if variable and variable.kind in ("calc", "notes", "file", "sql"):
        return "it is calculated from other fields" if variable.kind == "calc" else "it is free text or a file"
    if _is_site(seen):
        return IS_SITE
    if is_form_status(seen):
        return "it is about the form, not the person"
    if variable and variable.choices:
        return None
    if is_date(seen):
        return "it is a date or a time"
    if not is_item and _is_id(seen):
        return IS_ID
    if _is_personal(seen, is_item):
        return "it could identify someone"
    count = len(seen.spellings)
    if variable and not (seen.is_numeric and (count or variable.validation.startswith(("number", "integer")))):
        return "it is free text or a file"
    if count < 2 and not (is_item and count and (seen.is_numeric or seen.is_yes_no)) and not (variable and not count):
        return "it never varies"
    if not seen.is_numeric and (count > MOST_CATEGORIES or count > max(5, len(seen.column.codes) / 2)):
        return f"it has {count:,} different texts"
    if seen.is_numeric and count > 5 and _TOTAL.search(value_key(seen.header)) and not is_item:
        return "it looks like a total score"
    return None


def reason_by_content(seen: Seen, labels: Array, item_sums: list[Array], is_item: bool) -> str | None:
    """`labels` is NaN for a row without one, and `item_sums` has the sum of each series of items."""
    for sums in item_sums if seen.is_numeric and not is_item else []:
        known = ~np.isnan(sums + seen.values)
        if known.sum() >= 10 and (sums == seen.values)[known].mean() > 0.9:
            return "it looks like a total score"
    known = ~np.isnan(labels)
    # Where the label is on a row of its own, such a row says nothing about the inputs.
    if (~np.isnan(seen.values[known])).any() and gives_away(
        seen.values[known], labels[known], seen.is_numeric, is_item
    ):
        return "it gives the label away"
    return None
