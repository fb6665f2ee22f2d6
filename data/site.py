"""One site's records, and their roles in a split."""

from dataclasses import dataclass, field

from data.records import Records
from data.schema import Schema
from data.splitting import TEST, Split
from runs.arrays import Array


@dataclass(frozen=True, eq=False)
class Site:
    name: str
    schema: Schema
    records: Records
    _roles: dict[Split, Array] = field(default_factory=dict, repr=False)

    def roles(self, split: Split) -> Array:
        if split not in self._roles:
            self._roles[split] = split.roles(self.name, self.records)
        return self._roles[split]

    def training(self, split: Split) -> tuple[Records, Array]:
        """The training rows and their inner folds. All fitting starts here, so it never sees a test row."""
        rows = self.roles(split) != TEST
        return self.records[rows], self.roles(split)[rows]

    def test(self, split: Split) -> Records:
        return self.records[self.roles(split) == TEST]
