"""Finds a table's header, and the column for each role that a schema names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from data.numbering import as_run, place_in_series
from data.options import Options
from data.redcap import Variable, variables_of
from data.schema import Schema
from data.spelling import header_key, words_of
from data.table import HEAD_LINES, Table
from runs.arguments import as_typed
from runs.errors import UserError

LONGEST_HEADER = 1_000
# A name within a longer header: qchat/A1, Checklist [A1], "Q1. Wording" and "1. Wording".
_NAME_WITHIN = [
    re.compile(pattern, re.DOTALL)
    for pattern in (
        r"(?P<group>.+)[/.:](?P<name>[^/.:]+)",
        r"(?P<group>.+)\[(?P<name>.+)\]",
        r"(?P<name>[^\W\d]\w*\d)\s*[.:)\-–]?\s+.+",
        r"[^\W\d]*\d+\s*[.:)\-–]\s*(?P<name>.+)",
    )
]
# mother/age is not the age, nor relative/ASD the label.
_SOMEONE_ELSE = {"mother", "father", "mum", "mom", "dad", "parent", "maternal", "paternal", "sibling", "brother"}
_SOMEONE_ELSE |= {"sister", "relative", "family", "carer", "caregiver", "guardian", "respondent", "teacher", "partner"}
_SOMEONE_ELSE |= {f"{word}s" for word in _SOMEONE_ELSE}


@dataclass(frozen=True)
class Header:
    """A table's column names, and the columns that could fill each role."""

    row: int  # −1 where the file has none, and the schema names the columns
    cells: list[str]
    variables: list[Variable | None]
    found: dict[str, list[int]]

    @property
    def roles_found(self) -> int:
        """How well this row fits the schema."""
        return sum(map(bool, self.found.values()))


def names_within(header: str) -> list[str]:
    """The parts of a header that could be a column's name on their own."""
    if len(header) > LONGEST_HEADER or header.isalnum():
        return []
    parts = [found.groupdict() for pattern in _NAME_WITHIN if (found := pattern.fullmatch(header))]
    return [part["name"].strip() for part in parts if not words_of(part.get("group", "")) & _SOMEONE_ELSE]


def accepted_headers(schema: Schema, options: Options) -> dict[str, set[str]]:
    """The keys of the headers that each role may have. The user's choice for a role replaces the schema's."""
    chosen = options.headers
    if unknown := chosen.keys() - schema.headers.keys():
        raise UserError(
            f"{options.prefix}columns names {min(unknown)!r}, which is not one of {', '.join(schema.headers)}."
        )
    taken = {header_key(header) for role, header in chosen.items() if role != "site"}
    return {
        role: {header_key(chosen[role])} if role in chosen else set(map(header_key, spellings)) - taken - {""}
        for role, spellings in schema.headers.items()
    }


def _columns_by_role(names: dict[int, list[str]], accepted: dict[str, set[str]]) -> dict[str, list[int]]:
    by_key: dict[str, set[int]] = {}
    for index, own in names.items():
        for name in own:
            by_key.setdefault(header_key(name), set()).add(index)
    return {role: sorted({i for key in keys for i in by_key.get(key, ())}) for role, keys in accepted.items()}


def _as_header(row: int, cells: list[str], accepted: dict[str, set[str]], options: Options) -> Header:
    variables = variables_of(cells, options.variables)
    names = {i: [cell, own.name] if (own := variables[i]) else [cell] for i, cell in enumerate(cells) if cell}
    found = _columns_by_role(names, accepted)
    whole = {index for indices in found.values() for index in indices}
    within = _columns_by_role({i: names_within(cells[i]) for i in names.keys() - whole}, accepted)
    within = {role: indices for role, indices in within.items() if indices and not found[role]}
    # One header that ends in a name is chance. Several are the file's style.
    return Header(row, cells, variables, found | within if len(within) > 1 else found)


def header_candidates(table: Table) -> Iterator[tuple[int, list[str]]]:
    """Each row that could end the header, with its names: first alone, then with its gaps filled from above."""
    rows = [[cell.strip() for cell in row] for row in table.cells[: 1 if table.structured else HEAD_LINES]]
    yield from enumerate(rows)
    for row in range(1, len(rows)):
        if any(rows[row]):
            yield row, [lower or upper for upper, lower in zip(rows[row - 1], rows[row], strict=True)]


def find_header(table: Table, schema: Schema, accepted: dict[str, set[str]], options: Options) -> Header:
    """The first of the rows that name most roles, or the schema's own `columns` where no row comes near them."""
    candidates = (_as_header(row, cells, accepted, options) for row, cells in header_candidates(table))
    best = max(candidates, key=lambda header: header.roles_found, default=Header(0, [], [], {}))
    if schema.columns and not table.structured and table.cells.size:
        declared = _as_header(-1, schema.columns, accepted, options)
        if 2 * best.roles_found < declared.roles_found:
            return declared
    return best


def _refuse_absent(name: str, header: Header, absent: list[str], options: Options) -> None:
    run = as_run(absent)
    remedy = options.with_columns({run: "FIRST..LAST"} if run else dict.fromkeys(absent[:3], "HEADER"))
    if absent == ["site"] and "site" not in options.headers:
        remedy = as_typed("federation.column", "HEADER")
    raise UserError(
        f"{name} has no column for {', '.join(absent)}. Its headers are "
        f"{', '.join(filter(None, header.cells[:40]))[:600]}. Check the schema, or name the "
        f"column{'s' * (len(absent) > 1)} with {remedy}."
    )


def _refuse_longer_series(name: str, header: Header, used: dict[str, int], schema: Schema, options: Options) -> None:
    """Where Q1 to Q10 are expected and there is a Q11, the items may as well be Q2 to Q11."""

    def own_name(index: int) -> str:
        return next(filter(place_in_series, [*names_within(header.cells[index]), header.cells[index]]), "")

    by_default = {role for role in schema.items if role in used and role not in options.headers}
    ignored = set(map(header_key, schema.ignored))
    spare = {
        place_in_series(own_name(index)): cell
        for index, cell in enumerate(header.cells)
        if index not in used.values() and not ignored & {header_key(cell), header_key(own_name(index))}
    }
    for series in {place[0] for role in by_default if (place := place_in_series(own_name(used[role])))}:
        members = {
            place[1]: role
            for role in schema.items
            for place in map(place_in_series, schema.headers[role])
            if place and place[0] == series
        }
        if len(members) < 3 or max(members) - min(members) >= len(members):
            continue  # the schema picks its items from a longer series on purpose
        if extra := spare.get((series, max(members) + 1)) or spare.get((series, min(members) - 1)):
            taken = {role: header.cells[used[role]] for _, role in sorted(members.items()) if role in used}
            roles, headers = as_run(list(taken)), as_run(list(taken.values()))
            remedy = options.with_columns({roles: headers} if roles and headers else taken)
            raise UserError(
                f"In {name}, {extra!r} continues the series of questions past the schema's {len(members)} items, so "
                f"it is not clear which they are. If they are those that the schema names, confirm it with {remedy}. "
                "Otherwise give their headers there."
            )


def choose_columns(name: str, header: Header, schema: Schema, required: list[str], options: Options) -> dict[str, int]:
    """The one column for each role that the table has."""
    wanted = dict.fromkeys([*required, *(role for role in options.headers if role in header.found)])
    if absent := [role for role in wanted if not header.found[role]]:
        _refuse_absent(name, header, absent, options)
    for role, indices in header.found.items():
        # Any of several id columns will do, and a site matters only to a partition by column.
        if len(indices) > 1 and (role not in ("id", "site") or role in required):
            first, second = (header.cells[i] for i in indices[:2])
            remedy = f"Choose with {options.with_columns({role: first})} or {options.with_columns({role: second})}"
            raise UserError(
                f"In {name}, both {first!r} and {second!r} could be {role}. "
                f"{'Rename or remove one' if header_key(first) == header_key(second) else remedy}."
            )
    used = {role: indices[0] for role, indices in header.found.items() if indices}
    owners: dict[int, str] = {}
    for role, index in used.items():
        if role != "site" and owners.setdefault(index, role) != role:
            raise UserError(f"In {name}, {header.cells[index]!r} cannot be both {owners[index]} and {role}.")
    _refuse_longer_series(name, header, used, schema, options)
    return used
