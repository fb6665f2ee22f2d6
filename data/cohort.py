"""A data set divided into simulated sites, for someone who may see all of its rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from conf.reading import Data
from conf.settings import FederationSettings, Study
from data.loading import Dataset, conform, join, load, load_table
from data.partition import partition, real_sites, settle
from data.presets import has_real_sites, schema_of
from data.records import Records, concatenate
from data.schema import Schema
from data.site import Site
from data.split_plans import EXTERNAL, SplitPlan, plan_splits
from data.splitting import Split
from data.table import Table
from runs.arrays import Array
from runs.errors import UserError
from runs.progress import say
from runs.seeds import digest


@dataclass(frozen=True)
class Cohort:
    """The sites of a simulation, and where their rows are in the data set."""

    dataset: Dataset
    federation: FederationSettings  # with the partition filled in
    sites: list[Site]
    rows_by_site: dict[str, Array]
    plan: SplitPlan
    external: Schema | None

    @property
    def checksums(self) -> list[str]:
        """Of each file, and last of the schemas and the sites' names."""
        files = [file.sha256 for file in self.dataset.files]
        return [*files, digest(self.dataset.schema, self.external, *self.rows_by_site)]

    def _in_file_order(self, by_site: list[Array]) -> Array:
        gathered = np.empty(len(self.dataset.records), dtype=np.int32)
        gathered[np.concatenate(list(self.rows_by_site.values()))] = np.concatenate(by_site)
        return gathered

    def roles(self, split: Split) -> Array:
        """TEST, or the inner fold, for each row of the data set."""
        return self._in_file_order([site.roles(split) for site in self.sites])

    @cached_property
    def site_of_row(self) -> Array:
        return self._in_file_order([np.full(len(site.records), index) for index, site in enumerate(self.sites)])

    def training(self, split: Split) -> Records:
        return concatenate([site.training(split)[0] for site in self.sites])

    def test(self, split: Split) -> Records:
        return concatenate([site.test(split) for site in self.sites])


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


def _load(data: Data, federation: FederationSettings, table: Table | None) -> Dataset:
    by_site = federation.partition == "column"
    if table is None:
        return load(data, by_site, federation.column)
    if federation.column is not None:
        data = replace(data, columns=(data.columns or {}) | {"site": federation.column})
    return load_table(table, schema_of(data), data, by_site, "data.")


def build_cohort(settings: Study, table: Table | None = None) -> Cohort:
    """Reads the study's data, unless it is given as a `table`, and divides it into sites."""
    data, federation, schema = settings.data, settings.federation, study_schema(settings)
    if federation.column is not None:
        federation = replace(federation, partition="column")
    dataset = replace(_load(data, federation, table), schema=schema)
    federation = settle(federation, dataset, has_real_sites(data))
    rows = partition(dataset, federation, settings.seed)
    external = None
    if settings.evaluation.name == "external":
        other = _external(settings, dataset)
        external, other = other.schema, conform(other, schema)
        site = Site.from_dataset(f"{EXTERNAL}{other.sources[0]}", other, list(real_sites(other, by_file=False)[1:]))
        rows[site] = len(dataset.records) + np.arange(len(other.records))
        dataset = join([dataset, other])
    sites = sorted(rows, key=lambda site: site.name)
    plan = plan_splits(settings.evaluation, settings.seed, [site.name for site in sites])
    return Cohort(dataset, federation, sites, {site.name: rows[site] for site in sites}, plan, external)


def announce(cohort: Cohort, settings: Study) -> None:
    """Tells the user what was read, before the work begins."""
    synthetic = " (synthetic)" if cohort.dataset.schema.synthetic else ""
    dealt = ", dealt at random" if cohort.federation.partition in ("iid", "dirichlet") else ""
    say(f"{settings.data.name}{synthetic}: {len(cohort.dataset.records):,} rows at {len(cohort.sites):,} sites{dealt}")
    for file in cohort.dataset.files:
        for note in file.notes:
            say(f"  {file.name}: {note}")
    say(f"Writing to {settings.out}. If stopped, the same command with this out= resumes.")
