"""Loads what the `data` setting names, with an account of how each file was understood."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from conf.bounds import MAX_ROWS
from conf.reading import Data, Reading
from data import presets
from data.body import sample
from data.cleaning import clean
from data.columns import EVERY_SHEET, Matched, match
from data.demo import synthetic_cohort
from data.kept import with_kept
from data.notes import reading_notes
from data.options import Options
from data.records import Records, concatenate
from data.schema import MONTHS_IN, Schema
from data.table import Table, read_tables
from runs.arrays import Array
from runs.console import readable
from runs.errors import UserError

NO_LABEL = -1


@dataclass(frozen=True)
class FileSummary:
    """How one file, or one sheet, was understood."""

    name: str
    sha256: str
    matched: dict[str, str]
    ignored: list[str]
    notes: list[str]
    unlabelled: int
    copies: int


@dataclass(frozen=True)
class Dataset:
    """The labelled rows of one or more files, and beside them the people who have no label."""

    schema: Schema
    records: Records
    ids: Array  # each row's cell in the id column, or else its number
    has_id: Array  # whether that is an id, which can tell that two rows are one person
    sources: Array  # each row's file, or its synthetic site
    sites: Array | None  # each row's cell in the site column
    files: list[FileSummary]
    unlabelled: "Dataset | None" = None

    def __getitem__(self, rows: Array) -> "Dataset":
        own = {name: getattr(self, name) for name in ("records", "ids", "has_id", "sources", "sites")}
        return replace(self, **{name: column[rows] for name, column in own.items() if column is not None})


def _set_aside_unlabelled(dataset: Dataset) -> Dataset:
    labelled = dataset.records.labels != NO_LABEL
    return dataset if labelled.all() else replace(dataset[labelled], unlabelled=dataset[~labelled])


def _checksum(path: Path, reading: Reading) -> str:
    """Of the file, followed by any other files that say how to read it."""
    checksums = []
    for own in filter(None, [path, reading.reading, with_kept(reading).dictionary]):
        if not Path(own).is_file():
            raise UserError(f"There is no file {own}.")
        with Path(own).open("rb") as file:
            checksums.append(hashlib.file_digest(file, "sha256").hexdigest())
    return " ".join(checksums)


def _refuse_unjoined(matched: Matched, blank_answers: Array, unlabelled: Array, options: Options) -> None:
    if blank_answers[~unlabelled].all() and not blank_answers.all():
        raise UserError(
            f"In {matched.name}, the rows with a label have no answers. If a record has several rows, name the column "
            f"that joins them with {options.with_columns({'id': 'HEADER'})}."
        )


def _dataset(matched: Matched, source: str, name: str, checksum: str, schema: Schema, options: Options) -> Dataset:
    cleaned = clean(matched, schema, options)
    numbers, columns = matched.row_numbers, matched.columns
    if not cleaned.headers.keys() & schema.fields.keys():
        raise UserError(f"{matched.name} has none of the schema's inputs: {', '.join(schema.fields)}.")
    unlabelled = np.isnan(cleaned.labels)
    if "id" not in columns and 0 < unlabelled.sum() < len(unlabelled):
        _refuse_unjoined(matched, np.isnan(cleaned.values[:, : len(schema.items) or None]), unlabelled, options)
    notes = reading_notes(matched, cleaned, schema)
    if unlabelled.any():
        notes.append(f"left out for lack of a label: {sample(numbers[unlabelled])}")
    if absent := [field for field in schema.covariates if field not in cleaned.headers]:
        notes.append(f"no column, so missing in every row: {', '.join(absent)}")
    name = readable(name if matched.sheet is None else f"{name} (sheet {matched.sheet})")
    summary = FileSummary(
        name, checksum, cleaned.headers, matched.ignored, notes, int(unlabelled.sum()), matched.copies
    )

    records = Records(cleaned.values, np.nan_to_num(cleaned.labels, nan=NO_LABEL).astype(np.int8))
    sources = np.array([matched.sheet or readable(source)], dtype=object).repeat(len(records))
    sites = columns["site"].cells if "site" in columns else sources if matched.sheet else None
    return Dataset(schema, records, matched.ids, matched.has_id, sources, sites, [summary])


def _load_tables(
    tables: list[Table], source: str, name: str, checksum: str, schema: Schema, options: Options, by_site: bool
) -> Dataset:
    needs_site = by_site and options.reading.sheet != EVERY_SHEET
    sheets = match(tables, schema, [*schema.essential, "label", *["site"] * needs_site], options)
    dataset = join([_dataset(matched, source, name, checksum, schema, options) for matched in sheets])
    if (dataset.records.labels == NO_LABEL).all():
        raise UserError(f"In {sheets[0].name}, column {sheets[0].columns['label'].header!r} has no labels.")
    return dataset


def _load_file(path: Path, source: str, schema: Schema, reading: Reading, by_site: bool, prefix: str) -> Dataset:
    options = Options(with_kept(reading), prefix)
    tables = read_tables(path, options.reading.encoding)
    return _load_tables(tables, source, path.name, _checksum(path, reading), schema, options, by_site)


def load_table(table: Table, schema: Schema, reading: Reading, by_site: bool = False, prefix: str = "") -> Dataset:
    """Loads a table that is in memory already, such as `from_frame` makes."""
    checksum = hashlib.sha256(repr(table.cells.tolist()).encode()).hexdigest()
    options = Options(with_kept(reading), prefix)
    return _set_aside_unlabelled(_load_tables([table], table.name, table.name, checksum, schema, options, by_site))


def conform(dataset: Dataset, target: Schema) -> Dataset:
    """The same rows under another schema: fields and categories go by name, and ages are converted."""
    source = dataset.schema
    if source == target:
        return dataset
    values = np.full((len(dataset.records), len(target.fields)), np.nan)
    for index, (name, spec) in enumerate(target.fields.items()):
        names = list(spec.categories)
        if name not in source.fields:
            if name == "instrument" and source.instrument in names:
                values[:, index] = names.index(source.instrument)
            continue
        given, column = source.fields[name], dataset.records.values[:, source.position(name)]
        if names:
            for code, category in enumerate(given.categories):
                if (known := category if category in names else spec.otherwise) is not None:
                    values[column == code, index] = names.index(known)
        else:
            factor = MONTHS_IN[given.unit] / MONTHS_IN[spec.unit] if given.unit and spec.unit else 1.0
            values[:, index] = column * factor
    unlabelled = dataset.unlabelled and conform(dataset.unlabelled, target)
    return replace(dataset, schema=target, records=Records(values, dataset.records.labels), unlabelled=unlabelled)


def join(parts: list[Dataset]) -> Dataset:
    """The parts' rows in order. A part without a site column is a site of its own."""
    if len(parts) == 1:
        return parts[0]
    if sum(len(part.records) for part in parts) > MAX_ROWS:
        raise UserError(f"Together the files are over the limit of {MAX_ROWS:,} rows.")
    sites = [part.sources if part.sites is None else part.sites for part in parts]
    return Dataset(
        parts[0].schema,
        concatenate([part.records for part in parts]),
        np.concatenate([part.ids.astype(object) for part in parts]),
        np.concatenate([part.has_id for part in parts]),
        np.concatenate([part.sources for part in parts]),
        np.concatenate(sites),
        [file for part in parts for file in part.files],
    )


def _demo(data: Data, schema: Schema) -> Dataset:
    records, site = synthetic_cohort(schema, data.rows, data.sites, data.seed)
    names = np.array([f"synthetic site {number + 1}" for number in range(data.sites)], dtype=object)[site]
    return Dataset(schema, records, np.arange(1, data.rows + 1), np.ones(data.rows, dtype=bool), names, names, [])


def load(data: Data, by_site: bool = False, site_header: str | None = None, prefix: str = "data.") -> Dataset:
    """With `by_site`, every file needs a site column. `prefix` starts the settings that messages name."""
    schema = presets.schema_of(data)
    if site_header is not None:
        data = replace(data, columns=(data.columns or {}) | {"site": site_header})
    if data.name == "demo":
        if site_header not in (None, "site"):
            raise UserError("The synthetic cohort's only site column is 'site'.")
        return _demo(data, schema)
    if data.name != "file":
        paths = {part: presets.locate(part, data.root) for part in presets.parts_of(data.name)}
        parts = [_load_file(path, p, presets.file_schema(p), data, by_site, prefix) for p, path in paths.items()]
        return _set_aside_unlabelled(join([conform(part, schema) for part in parts]))
    return load_files(data, schema, by_site, prefix)


def load_files(data: Reading, schema: Schema, by_site: bool = False, prefix: str = "data.") -> Dataset:
    """Loads the files that `data.path` names."""
    if data.path is None:
        raise UserError(f"Name the file with {prefix}path=.")
    files = [Path(path) for path in data.path]
    if len({file.resolve() for file in files}) < len(files):
        raise UserError(f"{prefix}path names the same file twice.")
    stems_differ = len({file.stem for file in files}) == len(files)
    parts = [_load_file(f, f.stem if stems_differ else str(f), schema, data, by_site, prefix) for f in files]
    return _set_aside_unlabelled(join(parts))
