"""Drafts a schema from files, a REDCap dictionary or both, for a data manager to correct."""

from collections import Counter
from typing import Any

import numpy as np
import yaml

from conf.reading import Reading
from data.body import Column
from data.cleaning import stated_unit
from data.headers import names_within
from data.numbering import place_in_series
from data.options import Options
from data.redcap import SITE_HEADERS, is_checkbox
from data.spelling import NO, YES, header_key, number, says_no_answer, value_key, words_of
from data.survey import Seen, Survey, survey
from data.table import Table
from data.unfit import IS_ID, IS_SITE, MOST_CATEGORIES, is_date, is_form_status, reason_by_content, reason_by_kind
from runs.arrays import Array
from runs.console import printable
from runs.errors import UserError

_LABEL_WORDS = {"label", "class", "diagnosis", "diagnosed", "dx", "outcome", "target"}
# A header with one of these is about someone or something else than the outcome.
_NOT_LABEL_WORDS = {"family", "sibling", "relative", "mother", "father", "parent", "history", "previous", "prior"}
_NOT_LABEL_WORDS |= {"other", "age", "social", "school", "size"}
_RESERVED = ("id", "site", "label", "items")


def _name(seen: Seen) -> str:
    return seen.variable.name if seen.variable else seen.header


def _choices(seen: Seen) -> dict[str, str]:
    """The dictionary's words for each code, without those that mean missing."""
    choices = seen.variable.choices if seen.variable else {}
    return {code: text for code, text in choices.items() if not says_no_answer(text)}


def _count(seen: Seen) -> int:
    return len(_choices(seen) or seen.spellings)


def _is_called_label(seen: Seen) -> bool:
    words = words_of(_name(seen)) | words_of(seen.header)
    is_named = bool(words & _LABEL_WORDS) or header_key(_name(seen)) in ("group", "asd", "autism")
    return is_named and not words & _NOT_LABEL_WORDS and not is_form_status(seen) and not is_date(seen)


def _label(columns: list[Seen], options: Options) -> Seen:
    """The column that the user names, or else the only one whose header says so, if it has two values."""
    if chosen := options.headers.get("label"):
        named = [seen for seen in columns if header_key(chosen) in map(header_key, (_name(seen), seen.header))]
        if not named:
            raise UserError(f"There is no one column {chosen!r}. The headers are {_listed(columns)}.")
        if not 2 <= _count(named[0]) <= MOST_CATEGORIES:
            raise UserError(f"{chosen!r} has {_count(named[0]):,} values. A label needs 2 to {MOST_CATEGORIES}.")
        return named[0]
    called = [seen for seen in columns if _is_called_label(seen) and 2 <= _count(seen) <= MOST_CATEGORIES]
    if len(called) > 1:  # the UCI files' `autism` is the family's history
        called = [seen for seen in called if header_key(_name(seen)) != "autism"]
    if len(called) == 1 and _count(called[0]) == 2 and header_key(_name(called[0])) != "autism":
        return called[0]
    binary = [seen for seen in columns if _count(seen) == 2 and not is_form_status(seen)]
    raise UserError(
        f"Which column is the label? Name it with {options.with_columns({'label': 'HEADER'})}. "
        f"{'It may be' if called else 'Those with two values are'}: {_listed(called or binary) or 'none'}."
    )


def _listed(columns: list[Seen]) -> str:
    return ", ".join(map(_name, columns))[:600]


def _missing(seen: Seen) -> dict[str, list[str]]:
    choices = seen.variable.choices if seen.variable else {}
    described = [own for code, text in choices.items() if code not in _choices(seen) for own in (code, text)]
    codes = list(dict.fromkeys([*seen.declared_missing, *described, *([] if choices else seen.likely_missing)]))
    return {"missing": codes} if codes else {}


def _yes_and_no(seen: Seen) -> dict[int, list[str]] | None:
    """The file's own spellings for no and yes, if the column's values are those two."""
    meanings = seen.recoded or _choices(seen)
    sides = [set(map(value_key, side)) for side in (NO, YES)]
    if not ({value_key(text) for text in meanings.values()} <= sides[0] | sides[1] if meanings else seen.is_yes_no):
        return None
    if seen.recoded and not seen.is_yes_no:
        return None
    return {point: [cell for cell, text in meanings.items() if value_key(text) in sides[point]] for point in (0, 1)}


def _coding(seen: Seen, is_item: bool) -> dict[str, Any]:
    choices = _choices(seen)
    if (sides := _yes_and_no(seen)) is not None:
        has_codes = sides not in ({0: [], 1: []}, {0: ["0"], 1: ["1"]})
        return {"answers": {0: ["no", *sides[0]], 1: ["yes", *sides[1]]}} if has_codes else {"range": [0, 1]}
    if len(choices) > 1 and len({value_key(text) for text in [*choices, *choices.values()]}) == 2 * len(choices):
        if is_item and all(code.isdigit() for code in choices):
            return {"answers": {int(code): [text] for code, text in choices.items()}}
        return {"categories": {text: [code] for code, text in choices.items()}}
    if not seen.is_numeric:
        codes = {text: [cell for cell, meaning in seen.recoded.items() if meaning == text] for text in seen.spellings}
        return {"categories": dict(sorted(codes.items()))}
    stated = seen.variable.bounds if seen.variable else ()
    numbers = [value for value in (*map(number, [*seen.spellings, *choices]), *stated) if value is not None] or [0]
    low, high = int(np.floor(min(numbers))), int(np.ceil(max(numbers)))
    wording = f"{seen.header} {seen.variable.label}" if seen.variable else seen.header
    unit = {"unit": own} if "age" in words_of(wording) and (own := stated_unit(wording)) else {}
    return {"range": [low, high] if low < high else [min(low, 0), max(high, 1)], **unit}


def _series(seen: Seen) -> str | None:
    name = _name(seen)
    places = map(place_in_series, [*names_within(name), name])
    return None if is_checkbox(name) else next((place[0] for place in places if place), None)


def _label_part(label: Seen, question: str | None) -> tuple[dict[str, Any], list[str]]:
    """The schema's `label`, and what is left for the user to say about it."""
    name = _name(label)
    part = {"headers": [name, *filter(None, [question])], "meaning": f"a positive {name}", **_missing(label)}
    if (sides := _yes_and_no(label)) is None:
        values = [f"{code} ({text})" for code, text in _choices(label).items()] or sorted(label.spellings)
        return part, [f"Under label, add positive: [...] and negative: [...] for {', '.join(values)}."]
    return part | {side: sides[point] for point, side in enumerate(("negative", "positive")) if sides[point]}, []


def _two_classes(label: Seen) -> Array:
    """The commonest value against the rest, which is the label itself if it has two."""
    known = label.values[~np.isnan(label.values)]
    distinct, counts = np.unique(known, return_counts=True)
    return (
        np.where(np.isnan(label.values), np.nan, label.values != distinct[counts.argmax()])
        if len(known)
        else label.values
    )


def _reasons(columns: list[Seen], label: Seen, items: dict[str, str], options: Options) -> dict[str, str | None]:
    """Why each column is left out, by its name. `items` gives the series of each item."""
    reasons = {_name(seen): reason_by_kind(seen, _name(seen) in items) for seen in columns}
    given = {header_key(header): role for role, header in options.headers.items()}
    if options.variables:  # the first is the record's id, which joins its events even if it is an identifier
        given.setdefault(header_key(options.variables[0].name), "id")
    for name in reasons:
        reasons[name] = {"id": IS_ID, "site": IS_SITE}.get(given.get(header_key(name), ""), reasons[name])
    fit = [seen for seen in columns if not reasons[_name(seen)]]
    sums = [
        np.sum([seen.values for seen in fit if items.get(_name(seen)) == series], axis=0)
        for series in {items[_name(seen)] for seen in fit if _name(seen) in items}
    ]
    labels = _two_classes(label)
    return reasons | {_name(seen): reason_by_content(seen, labels, sums, _name(seen) in items) for seen in fit}


def _described(options: Options) -> Survey:
    """The columns that the dictionary alone tells of."""
    if not options.variables:
        raise UserError("Name the file with data.path=, or a REDCap data dictionary with data.dictionary=.")
    nothing = np.empty(0, dtype=np.intp), np.empty(0, dtype=object)
    return Survey([Seen(Column(own.name, *nothing), own, [], {}) for own in options.variables], [], False)


def _questions(options: Options) -> dict[str, str]:
    """Each variable's label, where that is the header of no other column."""
    times = Counter(key for own in options.variables for key in {header_key(own.name), header_key(own.label)})
    return {own.name: own.label for own in options.variables if times[header_key(own.label)] == 1 and own.label}


def draft_schema(tables: list[Table], reading: Reading | None) -> str:
    """The schema's YAML, with comments on what was left out and what to check."""
    options = Options(reading or Reading(), "data.")
    surveyed = survey(tables, options) if tables else _described(options)
    label, questions = _label(surveyed.columns, options), _questions(options)
    columns = [seen for seen in surveyed.columns if seen is not label]
    sizes = Counter(map(_series, columns))
    items = {_name(seen): own for seen in columns if (own := _series(seen)) and sizes[own] >= 3}
    if surveyed.is_headerless:
        items = {}
    reasons = _reasons(columns, label, items, options)

    def headers_for(reason: str) -> list[str]:
        names = [name for name, own in reasons.items() if own == reason]
        return [*names, *(questions[name] for name in names if name in questions)]

    label_part, comments = _label_part(label, questions.get(_name(label)))
    sites = list(dict.fromkeys([*headers_for(IS_SITE), *SITE_HEADERS * bool(options.variables)]))
    draft: dict[str, Any] = {
        "label": label_part,
        "id": headers_for(IS_ID),
        "site": sites,
        "items": {},
        "covariates": {},
    }
    roles = {header_key(header): role for role, header in options.headers.items()}
    for seen in columns:
        if not reasons[name := _name(seen)]:
            role = roles.get(header_key(name), f"{name}_input" if name in _RESERVED else name)
            spec = _coding(seen, name in items) | _missing(seen) | ({"headers": [name]} if role != name else {})
            spec |= {"question": questions[name]} if name in questions else {}
            draft["items" if name in items else "covariates"][role] = spec
    draft["ignored"] = [name for name in items if reasons[name]]
    draft["columns"] = [seen.header for seen in surveyed.columns if surveyed.is_headerless]

    comments.insert(0, "A draft. Set each range to what is possible: these are only the values seen.")
    comments.append("If a sum of the items is the questionnaire's score, add score: {name: ..., cutoff: ...}.")
    comments.append("List any items that score the other way round, as in reversed: [q2, q5].")
    if codes := dict.fromkeys(code for seen in columns if not reasons[_name(seen)] for code in seen.likely_missing):
        comments.append(f"Taken for codes that mean missing: {', '.join(codes)}. Remove any that is a real value.")
    if sum(map(is_date, columns)) > 1:
        comments.append("For an age from two dates, add age: {born: [...], seen: [...], unit: months, range: [...]}.")
    comments += [f"Left out {name}: {own}." for name, own in reasons.items() if own and own != IS_SITE]
    comments += [f"Left out {header}: several columns have this header." for header in surveyed.repeated]
    content = {key: part for key, part in draft.items() if part}
    text = yaml.safe_dump(content, sort_keys=False, allow_unicode=True, default_flow_style=None, width=120)
    return "".join(f"# {printable(' '.join(comment.split()))}\n" for comment in comments) + text
