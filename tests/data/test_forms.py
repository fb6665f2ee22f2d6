"""Seeded properties: one table reads alike in any mix of layouts, and no form changes a score without a refusal."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from runs.errors import UserError
from tests.data.clinic import (
    ITEMS,
    SCHEMA,
    answers,
    as_csv,
    as_workbook,
    assert_read,
    coded,
    in_events,
    points,
    read_with,
    rows_of,
    with_dates,
)


def picker(seed):
    generator = np.random.default_rng(seed)
    return lambda *options: options[generator.integers(len(options))]


def laid_out(frame, pick, folder):
    """The file, and the settings that its layout needs."""
    if pick(False, True):
        frame = with_dates(frame, pick("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d-%b-%Y"))
    if pick(False, True):
        screening = [column for column in frame if column not in ("record_id", "dx", "sex")]
        frame = in_events(frame, *pick((["sex", *screening], ["dx"]), (["sex"], ["dx"], screening)))
    header, *rows = rows_of(frame)
    style = pick("{}", "grp/{}", "{}. What of it?", "Part one [{}]")
    header = [style.format(name) if name[0] == "q" else name for name in header]
    top = pick(
        [header],
        [["Screening audit"], [], header],
        [header, [f"Text of {name}" for name in header], [f'{{"ImportId":"QID{n}"}}' for n in range(len(header))]],
        [["" if "q" in name else name for name in header], [name if "q" in name else "" for name in header]],
    )
    end = pick([], [["Total", *[12] * (len(header) - 1)]], [[], ["Figures as of last week"]])
    if pick(False, False, True):
        return as_workbook({"About": [["A note"]], "Data": top + rows + end}, folder / "f.xlsx")
    return as_csv(top + rows + end, folder / "f.csv", pick("utf-8", "utf-16", "cp1252"), pick(*",;\t"))


@pytest.mark.parametrize("seed", range(60))
def test_any_mix_of_layouts_reads_the_same(tmp_path, seed):
    pick, frame = picker(seed), answers(seed=seed)
    path = laid_out(coded(frame, *pick(("Yes", "No"), (1, 0), ("y", "n"), ("True", "False"))), pick, tmp_path)
    assert_read(read_with(path), frame)


def test_no_form_changes_a_score_without_a_refusal(tmp_path):
    """Files whose coding or numbering the schema does not foresee, of any size and however rare a yes is."""
    in_words = "  q2: {answers: {1: [no], 0: [yes]}}\n  q5: {answers: {1: [no], 0: [yes]}}"
    outcomes = []
    for seed in range(200):
        pick = picker(seed)
        truth = answers(pick(4, 12, 60), seed)
        if pick(False, True):
            truth.loc[1:, pick(*ITEMS)] = "No"
        yes, no = pick(("Yes", "No"), (1, 0), (2, 1), (1, 2), ("Y", "N"), ("+", "-"), ("oui", "non"), ("Yes?", "No"))
        frame = coded(truth, yes, no, ITEMS)
        schema = pick(SCHEMA, SCHEMA.replace("reversed: [q2, q5]", in_words))
        if pick(False, False, False, True):
            frame = frame.rename(columns={f"q{n}": f"q{n + 1}" for n in range(1, 7)}).assign(q1=yes)
        if pick(False, False, True):
            yes, no = pick((0, 1), (1, 0), (1, 2), (2, 1))
            labels = {item: {yes: "Yes", no: "No"} for item in ITEMS}
            pyreadstat.write_sav(coded(truth, yes, no, ITEMS), path := tmp_path / "f.sav", variable_value_labels=labels)
        else:
            path = laid_out(frame, pick, tmp_path)
        try:
            dataset = read_with(path, schema=schema)
        except UserError:
            outcomes.append("refused")
            continue
        read = dataset.records.values[:, :6]
        assert dataset.ids.tolist() == truth.record_id.tolist(), seed
        # A few stray cells may count as missing, but only with a note, and none may become another answer.
        assert (read == points(truth))[~np.isnan(read)].all(), seed
        assert not np.isnan(read).any() or any("impossible" in note for note in dataset.files[0].notes), seed
        outcomes.append("read")
    assert pd.Series(outcomes).value_counts().min() > 50
