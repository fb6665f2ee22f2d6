"""A synthetic clinic's checklist with reversed items, and the layouts in which its tools would export it."""

import csv

import numpy as np
import openpyxl
import pandas as pd

from conf.reading import Check
from data.loading import load
from runs.arguments import as_override
from runs.command import compose
from tests.support import read

ITEMS = [f"q{n}" for n in range(1, 7)]
REVERSED = ["q2", "q5"]
SCHEMA = """
label: {headers: [dx, "Diagnosed?"]}
id: [record_id]
site: [clinic]
items:
  q1..q6: {range: [0, 1]}
reversed: [q2, q5]
covariates:
  age: {unit: months, range: [6, 60], born: [dob], seen: [seen_on]}
  sex: {categories: {female: [], male: []}}
score: {cutoff: 3}
"""


def answers(rows=24, seed=0):
    """What the families said, in words."""
    generator = np.random.default_rng(seed)
    frame = pd.DataFrame({"record_id": [f"r{n}" for n in range(rows)]})
    frame["clinic"] = np.sort(np.resize(["Bay", "Moor", "Vale"], rows))
    frame["age"] = generator.integers(16, 31, rows)
    frame["sex"] = generator.choice(["female", "male"], rows)
    for column in [*ITEMS, "dx"]:
        frame[column] = generator.choice(["No", "Yes"], rows)
    return frame


def points(frame):
    """The items' points, worked out without the reader."""
    return np.column_stack([frame[item] == ("No" if item in REVERSED else "Yes") for item in ITEMS]).astype(float)


def coded(frame, yes=1, no=0, columns=(*ITEMS, "dx")):
    return frame.assign(**{column: np.where(frame[column] == "Yes", yes, no) for column in columns})


def rows_of(frame):
    return [list(frame.columns), *frame.astype(object).where(frame.notna(), "").to_numpy().tolist()]


def as_csv(rows, path, encoding="utf-8", delimiter=","):
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file, delimiter=delimiter).writerows(rows_of(rows) if isinstance(rows, pd.DataFrame) else rows)
    return path


def as_workbook(sheets, path, merged=()):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append([None if cell == "" else cell for cell in row])
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(path)
    return path


def in_events(frame, *forms):
    """A row for each record and form, as REDCap writes a longitudinal project."""
    parts = [frame[["record_id", *form]].assign(redcap_event_name=f"event_{n}_arm_1") for n, form in enumerate(forms)]
    return pd.concat(part.astype(object) for part in parts).sort_index(kind="stable")


def settings_from(*arguments):
    """What data.check makes of a command line."""
    return compose("check", Check, [as_override(str(argument)) for argument in ("data=file", *arguments)]).data


def read_with(path, *arguments, schema=SCHEMA):
    (path.parent / "schema.yaml").write_text(schema, encoding="utf-8")
    if not arguments:  # Hydra takes longer than the reading
        return read(path, path.parent / "schema.yaml")
    return load(settings_from(f"data.path={path}", f"data.schema={path.parent / 'schema.yaml'}", *arguments))


def assert_read(dataset, frame):
    np.testing.assert_array_equal(dataset.records.values[:, :6], points(frame))
    np.testing.assert_allclose(dataset.records.values[:, 6:8], np.c_[frame.age, frame.sex == "male"], atol=0.02)
    np.testing.assert_array_equal(dataset.records.labels, frame.dx == "Yes")
    assert dataset.unlabelled is None


def with_dates(frame, form="%Y-%m-%d", first_day="2024-01-03"):
    seen = pd.Timestamp(first_day) + pd.to_timedelta(np.arange(len(frame)) * 11, "D")
    born = seen - pd.to_timedelta(np.round(frame.age.to_numpy() * 365.25 / 12), "D")
    return frame.drop(columns="age").assign(dob=born.strftime(form), seen_on=seen.strftime(form))
