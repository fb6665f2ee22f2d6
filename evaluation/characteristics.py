"""Who took part, by outcome and by site, from sums that add up across sites."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from data.demographics import age_field, sex_field
from data.schema import Schema
from data.score_rule import score_sum
from evaluation.findings import SCORE, Characteristics, Profile
from runs.arrays import Array, Sums

LABELS = ("negative", "positive")
OLDEST_CHILD = {"months": 21 * 12, "years": 21}  # where paediatrics ends


@dataclass(frozen=True)
class Profiler:
    """Packs the sums behind a `Profile` into one vector, and reads the profile from such vectors added up."""

    schema: Schema
    is_brief: bool = False  # describes only age, sex and the score, since every site gets its own vector

    @cached_property
    def _described(self) -> list[str]:
        brief = [name for name in (age_field(self.schema), sex_field(self.schema)) if name]
        return brief if self.is_brief else [*self.schema.covariates, *self.schema.items]

    @cached_property
    def _categories(self) -> dict[str, list[str]]:
        """An item that gives a point or none is counted, like a category."""
        fields, items = self.schema.fields, self.schema.items
        named = {n: list(fields[n].categories) for n in self._described if fields[n].categories}
        return named | {n: ["0", "1"] for n in self._described if n in items and items[n].range == (0, 1)}

    @cached_property
    def _bounds(self) -> dict[str, tuple[float, float]]:
        bounds = {n: self.schema.fields[n].bounds for n in self._described if n not in self._categories}
        return bounds | ({SCORE: score.bounds} if (score := score_sum(self.schema)) else {})

    def sums(self, values: Array) -> Array:
        """Rows, incomplete rows, each field's blanks, each category's rows, and three moments of each number."""
        blank, columns = np.isnan(values), dict(zip(self.schema.fields, values.T, strict=True))
        if score := score_sum(self.schema):
            columns[SCORE] = score.prorated(values)
        parts = [np.array([len(values), blank.any(axis=1).sum()]), blank.sum(axis=0)]
        given = {name: columns[name][~np.isnan(columns[name])] for name in (*self._categories, *self._bounds)}
        for name, categories in self._categories.items():
            parts.append(np.bincount(np.rint(given[name]).astype(int), minlength=len(categories)))
        for name, (low, high) in self._bounds.items():
            share = (given[name] - low) / max(high - low, 1e-9)  # of the range, which keeps masked sums small
            parts.append(np.array([len(share), share.sum(), share @ share]))
        return np.concatenate(parts, dtype=float)

    def profile(self, sums: Array) -> Profile:
        """From `sums` added up."""
        entries = iter(sums.tolist())
        rows, incomplete = round(next(entries)), round(next(entries))
        missing: dict[str, int | None] = {n: blanks for n in self.schema.fields if (blanks := round(next(entries)))}
        counts: dict[str, dict[str, int | None]] = {
            name: {category: round(next(entries)) for category in categories}
            for name, categories in self._categories.items()
        }
        means = {}
        for name, (low, high) in self._bounds.items():
            given, total, squares = round(next(entries)), next(entries), next(entries)
            if given:
                deviation = (high - low) * (max(squares - total**2 / given, 0) / max(given - 1, 1)) ** 0.5
                means[name] = round(low + (high - low) * total / given, 4), round(deviation, 4) if given > 1 else None
        return Profile(rows, incomplete, missing, counts, means)


def describe_characteristics(schema: Schema, summary: Sums, sites: list[str]) -> Characteristics:
    """From the study's summary, added up over sites."""
    full, brief = Profiler(schema), Profiler(schema, is_brief=True)
    by_label, external = (
        dict(zip(LABELS, map(full.profile, summary.get(name, [])), strict=False))
        for name in ("profile", "external/profile")
    )
    by_site = dict(zip(sites, map(brief.profile, summary["site_profiles"]), strict=True))
    return Characteristics(by_label, external, by_site)


def are_children(schema: Schema) -> bool:
    """Whether the schema allows no adult's age."""
    spec = schema.fields[age] if (age := age_field(schema)) else None
    return bool(spec and spec.unit and spec.bounds[1] <= OLDEST_CHILD[spec.unit])
