"""The reading settings in force, and the remedies that add to them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from conf.notation import Typed
from conf.reading import Reading
from data.numbering import names_in
from data.redcap import Variable, read_dictionary
from runs.arguments import as_typed
from runs.errors import UserError


@dataclass(frozen=True)
class Options:
    """`prefix` starts the settings' names in this command, as in data.sheet."""

    reading: Reading
    prefix: str

    @cached_property
    def headers(self) -> dict[str, str]:
        """The user's own header for each role, with runs written out."""
        chosen: dict[str, str] = {}
        for roles, headers in (self.reading.columns or {}).items():
            own = names_in(headers) if len(names_in(roles)) > 1 else [headers]
            if len(own) != len(names_in(roles)):
                raise UserError(f"In {self.prefix}columns, {roles} and {headers} must be runs of the same length.")
            chosen |= zip(names_in(roles), own, strict=True)
        return chosen

    @cached_property
    def variables(self) -> list[Variable]:
        """What the REDCap dictionary describes, if there is one."""
        return read_dictionary(Path(self.reading.dictionary)) if self.reading.dictionary else []

    def recoding(self, name: str, is_item: bool) -> dict[str, str | None]:
        """What the user says that a field's cells mean. Its own entry wins over a run, and that over `items`."""
        values = self.reading.values or {}
        shared = [values.get("items", {})] * is_item + [own for run, own in values.items() if name in names_in(run)]
        return {cell: meaning for own in [*shared, values.get(name, {})] for cell, meaning in own.items()}

    def setting(self, name: str, value: Typed) -> str:
        """One setting, ready to paste."""
        return as_typed(self.prefix + name, value)

    def with_columns(self, headers: dict[str, str]) -> str:
        """The `columns` setting with these added. It replaces the one given, so it repeats that."""
        earlier = {role: header for role, header in (self.reading.columns or {}).items() if role not in headers}
        return self.setting("columns", {**earlier, **headers})

    def with_values(self, names: list[str], recoding: dict[str, str | None]) -> str:
        """The `values` setting with this recoding added for each of the fields."""
        earlier = self.reading.values or {}
        return self.setting("values", {**earlier, **{name: {**earlier.get(name, {}), **recoding} for name in names}})
