"""REDCap's data dictionary, which says what a raw export's codes and a label export's headers stand for."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from data.spelling import header_key, number
from data.table import read_tables
from runs.errors import UserError

EVENT_HEADERS = ("redcap_event_name", "Event Name")
SITE_HEADERS = ("redcap_data_access_group", "Data Access Group")
FIXED_CHOICES = {"yesno": "1, Yes | 0, No", "truefalse": "1, True | 0, False"}
# The dictionary's columns come in this order, whether it is downloaded or comes from the API.
NAME, KIND, LABEL, CHOICES, VALIDATION, LOWEST, HIGHEST, IDENTIFIER = 0, 3, 4, 5, 7, 8, 9, 10


@dataclass(frozen=True)
class Variable:
    """One column of an export. A checkbox field makes one for each of its choices."""

    name: str  # the header in a raw export
    label: str  # the header in a label export
    kind: str
    choices: dict[str, str] = field(default_factory=dict)
    validation: str = ""
    bounds: tuple[float | None, float | None] = (None, None)
    is_identifier: bool = False


def is_checkbox(header: str) -> bool:
    """Whether a header is that of one choice of a checkbox field, in either kind of export."""
    return "___" in header or "(choice=" in header


def _plain(html: str) -> str:
    return " ".join(re.sub(r"</?[a-zA-Z][^<>]*>", " ", html).split())


def _variables(row: list[str]) -> list[Variable]:
    name, kind, label, is_identifier = row[NAME], row[KIND], _plain(row[LABEL]), row[IDENTIFIER].lower() == "y"
    listing = FIXED_CHOICES.get(kind, row[CHOICES] if kind in ("radio", "dropdown", "checkbox") else "")
    pairs = (choice.partition(",") for choice in listing.split("|") if choice.strip())
    choices = {code.strip(): _plain(text) for code, _, text in pairs}
    if kind != "checkbox":
        bounds = number(row[LOWEST]), number(row[HIGHEST])
        return [Variable(name, label, kind, choices, row[VALIDATION], bounds, is_identifier)]
    boxes = {re.sub(r"\W", "_", code.lower()): text for code, text in choices.items()}
    ticks = {"0": "Unchecked", "1": "Checked"}
    return [
        Variable(f"{name}___{code}", f"{label} (choice={text})", kind, ticks, is_identifier=is_identifier)
        for code, text in boxes.items()
    ]


def read_dictionary(path: Path) -> list[Variable]:
    """The project's variables, in its order. The first is the record's id."""
    rows = [[cell.strip() for cell in row] for row in read_tables(path)[0].cells]
    if len(rows) < 2 or len(rows[0]) <= IDENTIFIER or header_key(rows[0][KIND]) != "fieldtype":
        raise UserError(f"{path} is not a REDCap data dictionary: its fourth column must be Field Type.")
    return [variable for row in rows[1:] if row[NAME] and row[KIND] != "descriptive" for variable in _variables(row)]


def variables_of(header: list[str], variables: list[Variable]) -> list[Variable | None]:
    """The variable in each column of an export. Variables that share a label come in the dictionary's order."""
    if not variables:
        return [None] * len(header)
    by_name = {variable.name: variable for variable in variables}
    by_label: dict[str, list[Variable]] = {}
    for variable in variables:
        by_label.setdefault(header_key(variable.label), []).append(variable)
    keys = list(map(header_key, header))
    if sum(cell in by_name for cell in header) >= sum(key in by_label for key in keys):
        return [by_name.get(cell) for cell in header]
    # Where an export leaves out some that share a label, nothing tells which are left.
    found = {key: iter(own) for key, own in by_label.items() if key and len(own) == keys.count(key)}
    return [next(found[key]) if key in found else None for key in keys]
