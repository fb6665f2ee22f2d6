"""A data set divided into simulated sites, for someone who may see all of its rows."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from conf.settings import Study
from data.loading import Dataset, conform, join, load
from data.partition import partition
from data.presets import schema_of
from data.records import Records, concatenate
from data.schema import Schema
from data.site import Site
from data.split_plans import EXTERNAL, SplitPlan, plan_splits
from data.splitting import TEST, Split
from runs.arrays import Array, distinct_rows
from runs.errors import UserError
from runs.progress import say
from runs.seeds import digest


@dataclass(frozen=True)
class Cohort:
    dataset: Dataset
    rows_by_site: dict[str, Array]
    plan: SplitPlan
    external: Schema | None

    @cached_property
    def sites(self) -> list[Site]:
        return [Site(name, self.dataset.schema, self.dataset.records[rows]) for name, rows in self.rows_by_site.items()]

    @property
    def checksums(self) -> list[str]:
        return [
            *(file.sha256 for file in self.dataset.files),
            digest(self.dataset.schema, self.external, *self.rows_by_site),
        ]

    def _gathered(self, of_site: Callable[[int, Site], Array | int]) -> Array:
        gathered = np.empty(len(self.dataset.records), dtype=np.int32)
        for index, (site, rows) in enumerate(zip(self.sites, self.rows_by_site.values(), strict=True)):
            gathered[rows] = of_site(index, site)
        return gathered

    def roles(self, split: Split) -> Array:
        return self._gathered(lambda _, site: site.roles(split))

    @cached_property
    def site_of_row(self) -> Array:
        return self._gathered(lambda index, _: index)

    @cached_property
    def split_of_row(self) -> Array:
        """Which of the tested splits a row is a test row in, or −1."""
        tested_in = np.full(len(self.dataset.records), -1)
        for index, split in enumerate(self.plan.tested):
            tested_in[self.roles(split) == TEST] = index
        return tested_in

    @cached_property
    def test_rows(self) -> Array:
        """Site by site."""
        rows = np.concatenate(list(self.rows_by_site.values()))
        return np.asarray(rows[self.split_of_row[rows] >= 0])

    def training(self, split: Split) -> Records:
        return concatenate([site.training(split)[0] for site in self.sites])

    def test(self, split: Split) -> Records:
        return concatenate([site.test(split) for site in self.sites])

    def describe(self) -> dict[str, Any]:
        """What only someone with every site's rows can know."""
        records, items = self.dataset.records, len(self.dataset.schema.items)
        first_equal = records.repeat_groups()
        pattern = distinct_rows(records.values[:, : items or None])[1]
        repeated = familiar = 0
        for split in self.plan.tested:
            test = self.roles(split) == TEST
            repeated += int(np.isin(first_equal[test], first_equal[~test]).sum())
            familiar += int(np.isin(pattern[test], pattern[~test]).sum())
        return {
            "files": [asdict(file) for file in self.dataset.files],
            "external_label_meaning": self.external and self.external.label.meaning,
            "external_is_synthetic": self.external and self.external.synthetic,
            "repeats_across_sites": int((self.site_of_row[first_equal] != self.site_of_row).sum()),
            "test_rows_repeating_a_training_row": repeated,
            "test_patterns_seen_in_training": familiar / len(self.test_rows),
        }


def study_schema(settings: Study) -> Schema:
    """The training data's schema. The rule to beat is the test set's, where that is another data set."""
    schema = schema_of(settings.data)
    if settings.evaluation.name != "external":
        return schema
    other = schema_of(settings.evaluation.external_data(settings.data))
    if schema.instrument != other.instrument or (schema.instrument is None and schema.fields != other.fields):
        raise UserError(
            f"External validation needs the same questionnaire, but {settings.data.name} is "
            f"{schema.instrument or 'unnamed'} and {settings.evaluation.data} is {other.instrument or 'unnamed'}."
        )
    if {n: spec.bounds for n, spec in schema.items.items()} != {n: spec.bounds for n, spec in other.items.items()}:
        raise UserError("External validation needs the same items, with the same ranges, in both schemas.")
    return replace(schema, score=other.score) if other.score and not other.score.by else schema


def _external(settings: Study, training: Dataset) -> Dataset:
    other = load(settings.evaluation.external_data(settings.data), prefix="evaluation.")
    shared = {file.sha256 for file in training.files} & {file.sha256 for file in other.files}
    if shared or settings.data.name == settings.evaluation.data == "demo":
        raise UserError("The external test set is also among the training data.")
    return other


def build_cohort(settings: Study) -> Cohort:
    data, federation = settings.data, settings.federation
    schema = study_schema(settings)
    dataset = replace(load(data, federation.partition == "column", federation.column), schema=schema)
    rows_by_site = partition(dataset, federation, settings.seed)
    external = None
    if settings.evaluation.name == "external":
        other, start = _external(settings, dataset), len(dataset.records)
        rows_by_site[f"{EXTERNAL}{other.sources[0]}"] = start + np.arange(len(other.records))
        external = other.schema
        dataset = join([dataset, conform(other, dataset.schema)])
    rows_by_site = dict(sorted(rows_by_site.items()))
    return Cohort(dataset, rows_by_site, plan_splits(settings.evaluation, settings.seed, list(rows_by_site)), external)


def announce(cohort: Cohort, settings: Study) -> None:
    records = cohort.dataset.records
    synthetic = " (synthetic)" if cohort.dataset.schema.synthetic else ""
    say(f"{settings.data.name}{synthetic}: {len(records):,} rows at {len(cohort.sites):,} sites")
    for file in cohort.dataset.files:
        for note in file.notes:
            say(f"  {file.name}: {note}")
    say(f"Writing to {settings.out}. If stopped, the same command with this out= resumes.")
