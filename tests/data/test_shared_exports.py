"""The synthetic exports that lie beside the public data sets give the results that their README lists."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import client
from data.drafting import draft_schema
from data.loading import load
from data.table import read_tables
from runs.errors import UserError
from tests.data.clinic import settings_from
from tests.support import ROOT

CHECKLIST = """
label: {headers: [asd_dx, "Autism diagnosed?"]}
site: [redcap_data_access_group, Data Access Group]
items:
  chk_1..chk_12: {headers: ["Wording of question 1?..Wording of question 12?"], answers: {1: [no, 0], 0: [yes, 1]}}
reversed: [chk_2, chk_5, chk_12]
covariates:
  age: {unit: months, range: [6, 60], born: [dob, Date of birth], seen: [screen_date, Date of screening]}
  sex: {categories: {female: [2], male: [1]}}
"""


@pytest.fixture
def exports(datasets, needs, monkeypatch):
    needs((datasets / "exports").is_dir(), "needs the exports folder beside the public data sets")
    monkeypatch.chdir(datasets / "exports")


def read(path, *arguments):
    return load(settings_from(f"data.path={path}", "data.schema=qchat10", *filter(None, arguments)))


def total(dataset, name):
    return np.nansum(dataset.records.values[:, dataset.schema.position(name)])


@pytest.mark.parametrize(
    ("name", "setting", "rows", "positives"),
    [
        ("punctuation-label.csv", "data.values={label: {?ASD: null, ASD?: null}}", 34, 14),
        ("symbol-values.csv", "data.values={label: {+: yes, -: no}}", 34, 15),
        ("non-ascii-values.csv", "data.values={label: {Sí: yes}, sex: {Niña: female, Niño: male}}", 40, 20),
        ("missing-codes.csv", "data.missing=[-999]", 40, 19),
        ("sheet-per-site.xlsx", "data.sheet=all", 60, 28),
        ("sparse.arff", None, 60, 33),
        ("split-record.csv", None, 50, 18),
        ("windows-1252.csv", None, 500, 261),
        ("header-rows.csv", None, 40, 19),
        ("two-row-header.xlsx", None, 40, 17),
        ("prefixed-headers.csv", None, 40, 20),
        ("long-comment.csv", None, 70, 27),
        ("footer.xlsx", None, 40, 23),
        ("stata.dta", None, 40, 18),
    ],
)
def test_rows_and_positives(exports, name, setting, rows, positives):
    if setting:
        with pytest.raises(UserError, match=setting.partition("=")[0]):
            read(name)
    records = read(name, setting).records
    assert (len(records), records.labels.sum()) == (rows, positives)
    assert (np.isnan(records.values[:, :11]).sum(axis=0) == [3 * ("missing" in name)] * 10 + [0]).all()


@pytest.mark.parametrize("name", ["redcap-raw.csv", "redcap-labels.csv"])
def test_both_redcap_exports(exports, tmp_path, name):
    (tmp_path / "s.yaml").write_text(CHECKLIST)
    dataset = read(name, f"data.schema={tmp_path / 's.yaml'}")
    scores, labels = dataset.records.values[:, :12].sum(axis=1), dataset.records.labels
    assert (len(labels), labels.sum(), scores.sum(), (scores >= 3).sum()) == (80, 33, 284, 39)
    assert (80 - total(dataset, "sex"), len(set(dataset.sites)), dataset.records.values[0, 12].round(1)) == (
        44,
        2,
        17.8,
    )


def test_codes_and_their_labels(exports):
    for name, message in {"rare-code.csv": "coded 1 to 2", "spss-code-against-label.sav": "conflict"}.items():
        with pytest.raises(UserError, match=message):
            read(name)
    assert total(read("spss-code-against-label.sav", "data.values={A1: {0: 0, 1: 1}}"), "A1") == 25
    assert np.isnan(read("spss-label-ignored.sav").records.values[:, 10]).sum() == 5
    assert (total(read("sparse.arff"), "A1"), total(read("sparse.arff"), "jaundice")) == (27, 29)


def test_sites_and_people(exports):
    assert pd.Series(read("[spss-site-codes1.sav,spss-site-codes2.sav]").sites).value_counts().tolist() == [21] * 4
    assert pd.Series(read("merged-cells.xlsx").sites).value_counts().to_dict() == {"East": 14, "North": 21, "South": 10}
    assert set(read("windows-1252.csv").sites) == {"St Mary’s"}
    assert pd.Series(read("same-child.csv").ids).value_counts().tolist() == [3] * 40


def test_the_longer_series(exports):
    model, frame = client.load_model(ROOT / "tests/stored/version1/cnn_lstm"), pd.read_csv("longer-series.csv")
    with pytest.raises(UserError, match="'Q11' continues the series"):
        model.predict(frame)
    assert model.predict(frame, columns={"A1..A10": "Q2..Q11"}).score.tolist() == [3, 5, 4, 8, 6, 8]


def test_drafts(exports):
    def draft(name):
        return yaml.safe_load(draft_schema(read_tables(Path(name)), None))

    redcap = draft("redcap-raw.csv")
    assert (redcap["label"]["headers"], list(redcap["covariates"])) == (["asd_dx"], ["sex"])
    assert draft("draft-missing-code.csv")["items"]["A1"] == {"range": [0, 1], "missing": ["-99"]}
    assert list(draft("draft-identifier.csv")["covariates"]) == ["age", "sex"]
