from dataclasses import replace

import numpy as np
import pytest
from sklearn.impute import SimpleImputer
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler, normalize

from conf.reading import Data
from data.cohort import build_cohort
from data.encoding import encode, fit_preprocessor
from data.loading import load
from data.partition import partition
from data.records import Records
from data.scaling import Scaler
from data.splitting import TEST, Split
from data.statistics import field_sums
from runs.arrays import add_up
from runs.errors import UserError
from tests.support import ALONE, from_file, questionnaire, saved, settings, simulate

DEMO = load(Data(name="demo", root="", rows=2000))


@pytest.mark.parametrize("seed", range(20))
def test_splits_are_stratified_and_test_each_row_once(seed):
    generator = np.random.default_rng(seed)
    rows = int(generator.integers(1, 200))
    records = Records(generator.random((rows, 2)), generator.random(rows) < generator.random())
    roles = np.array([Split(str(k), seed, 3, (0.2,) * 5, k).roles("site", records) for k in range(5)])
    assert ((roles == TEST).sum(axis=0) == 1).all()
    for label in (0, 1):
        own = roles[:, records.labels == label]
        assert np.ptp((own == TEST).sum(axis=1)) <= 1
        assert np.ptp([(own[0] == fold).sum() for fold in range(3)]) <= 1


def test_sites_of_one_row_are_still_tested_at_the_right_rate():
    split, record = Split("holdout", 0, 3, (0.2, 0.8)), Records(np.zeros((1, 1)), np.ones(1))
    assert np.mean([split.roles(str(site), record)[0] == TEST for site in range(1000)]) == pytest.approx(0.2, abs=0.04)


@pytest.mark.parametrize("kind", ["iid", "dirichlet"])
@pytest.mark.parametrize("seed", range(3))
def test_no_repeat_crosses_a_split(tmp_path, kind, seed):
    frame = questionnaire(80).sample(300, replace=True, random_state=seed)
    frame.loc[frame.index % 4 == 0, "age"] = None
    overrides = [*from_file(saved(frame, tmp_path / "f.csv")), f"federation.partition={kind}", f"seed={seed}"]
    cohort = build_cohort(settings(*overrides, "evaluation=nested"))
    for split in cohort.plan.trained:
        assert frame.assign(role=cohort.roles(split)).groupby("id").role.nunique().max() == 1


def test_repeats_across_real_sites_are_reported(tmp_path):
    frame = questionnaire(50)
    paths = [saved(frame, tmp_path / "north.csv"), saved(frame[:20], tmp_path / "south.csv")]
    overrides = [
        "data=file",
        f"data.path=[{paths[0]},{paths[1]}]",
        "data.schema=qchat10",
        "federation.partition=source",
    ]
    described = simulate(
        tmp_path / "run", *overrides, *ALONE, "search=none", "model.hidden=8", "evaluation=leave_site_out"
    )["data"]
    assert {name: own["rows"] for name, own in described["sites"].items()} == {"north": 50, "south": 20}
    assert (described["repeats_across_sites"], described["test_rows_repeating_a_training_row"]) == (20, 40)


@pytest.mark.parametrize("kind", ["iid", "dirichlet", "source", "column"])
def test_every_row_goes_to_one_site(kind):
    sites = partition(DEMO, replace(settings().federation, partition=kind, clients=5), seed=0)
    assert len(sites) == 5 and sorted(np.concatenate(list(sites.values()))) == list(range(2000))
    spread = np.ptp([DEMO.records.labels[rows].mean() for rows in sites.values()])
    assert spread < 0.01 if kind == "iid" else spread > 0.05


def test_site_names_differing_in_case_or_spacing_are_one_site(tmp_path):
    frame = questionnaire(40).assign(Ward=["North", " north ", "South", ""] * 10)
    overrides = [*from_file(saved(frame, tmp_path / "f.csv")), "federation.partition=column"]
    sites = build_cohort(settings(*overrides, "federation.column=ward")).rows_by_site
    assert {name: len(rows) for name, rows in sites.items()} == {"(no site)": 10, "North": 20, "South": 10}
    with pytest.raises(UserError, match=r"federation\.column=HEADER"):
        build_cohort(settings(*overrides))


def test_the_synthetic_cohort_is_seeded_and_only_reflects_its_diagnosis():
    again, other = (load(Data(name="demo", root="", rows=2000, seed=seed)).records for seed in (0, 1))
    np.testing.assert_array_equal(again.values, DEMO.records.values)
    assert (other.labels != again.labels).any() and 0.01 < np.isnan(again.values).mean() < 0.03
    assert 0.75 < roc_auc_score(again.labels, np.nansum(again.values[:, :10], axis=1)) < 0.95


SCALERS = {"standard": StandardScaler(), "robust": RobustScaler(), "minmax": MinMaxScaler((-1, 1))}


@pytest.mark.parametrize("name", SCALERS)
def test_statistics_summed_over_sites_give_the_pooled_preprocessing(name):
    schema, values = DEMO.schema, DEMO.records.values
    sums = add_up(field_sums(schema, part) for part in np.split(values, [7, 1500]))
    preprocessor = fit_preprocessor(schema, sums, "all", name)
    encoded = encode(preprocessor.columns, values)
    np.testing.assert_allclose(encoded[:, :11], SimpleImputer().fit_transform(values[:, :11]))
    modes = SimpleImputer(strategy="most_frequent").fit_transform(values[:, 11:])
    np.testing.assert_array_equal(encoded[:, 11:], np.c_[modes[:, :3], np.eye(7)[modes[:, 3].astype(int)], modes[:, 4]])
    scaled, known = preprocessor.transform(values), ~np.isnan(values[:, 10])
    np.testing.assert_allclose(scaled[known, 10:11], SCALERS[name].fit_transform(values[known, 10:11]))
    np.testing.assert_allclose(np.delete(scaled, 10, axis=1), 2 * np.delete(encoded, 10, axis=1) - 1)
    assert len(fit_preprocessor(schema, sums, "items", name).columns) == 10


@pytest.mark.parametrize("name", [*SCALERS, "unit_norm"])
def test_scalers_match_scikit_learn(name):
    matrix = np.random.default_rng(0).lognormal(size=(50, 3))
    expected = SCALERS.get(name, SCALERS["minmax"]).fit_transform(matrix)
    np.testing.assert_allclose(
        Scaler.fit(name, matrix).transform(matrix), expected if name in SCALERS else normalize(expected)
    )
    assert not Scaler.fit(name, np.full((5, 2), 3.0)).transform(np.full((1, 2), 3.0)).any()
