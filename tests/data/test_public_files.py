import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from conf.reading import Data
from data.cohort import build_cohort
from data.drafting import draft_schema
from data.loading import load
from data.score_rule import apply_rule
from data.site import Site
from data.table import read_tables
from evaluation.summary import describe_data, site_sums
from runs.errors import UserError
from tests.support import from_file, read, settings


@pytest.fixture
def posted(datasets, needs):
    needs((datasets / "as-posted").is_dir(), "needs the as-posted folder beside the public data sets")
    return datasets / "as-posted"


@pytest.mark.parametrize(
    ("preset", "rows", "positives", "cutoff"),
    [
        ("child", 292, 141, "AQ-10 score ≥ 7"),
        ("adolescent", 104, 63, "AQ-10 score ≥ 7"),
        ("adult", 704, 189, "AQ-10 score ≥ 7"),
        ("toddler", 1054, 728, "Q-CHAT-10 score ≥ 4"),
        ("saudi", 506, 341, "Q-CHAT-10 score ≥ 4"),
        ("polish", 252, 135, None),
        ("polish25", 252, 135, None),
        ("waldren", 5000, 90, None),
        ("ist", 19285, 12125, None),
        ("merged_toddler", 1560, 1069, "Q-CHAT-10 score ≥ 4"),
        ("merged", 1852, 1210, "score ≥ 4 for qchat10, ≥ 7 for aq10_child"),
    ],
)
def test_every_preset(datasets, preset, rows, positives, cutoff):
    dataset = load(Data(name=preset, root=str(datasets)))
    data = describe_data(preset, dataset.schema, site_sums(Site.from_dataset("all", dataset)))
    assert (data.rows, data.positives, data.label_cutoff) == (rows, positives, cutoff)
    other_rules = {"waldren": "AQ-Short score ≥ 66", "ist": None}
    assert data.score_rule == (cutoff or other_rules.get(preset, "Q-CHAT-10 score ≥ 3"))
    assert not data.gives_label_away and not data.score_runs_backwards
    used = {header for file in dataset.files for role, header in file.matched.items() if role in dataset.schema.fields}
    assert not used & {
        "result",
        "Qchat-10-Score",
        "Screening Score",
        "Sum_QCHAT",
        "Case_No",
        "child_id",
        "sibling_withASD",
        "No_Condition",
        "EXPDD",
        "HOSPNUM",
    }


@pytest.mark.parametrize("preset", ["polish", "polish25"])
def test_the_polish_score(datasets, preset):
    dataset = load(Data(name=preset, root=str(datasets)))
    rule, labels = apply_rule(dataset.schema, dataset.schema.score, dataset.records.values), dataset.records.labels
    measured = (
        roc_auc_score(labels, rule.lowest),
        rule.flagged[labels == 1].mean(),
        1 - rule.flagged[labels == 0].mean(),
    )
    assert measured == pytest.approx((0.937, 0.911, 0.821), abs=5e-4)


def test_merging_converts_ages_and_keeps_the_instrument(datasets):
    merged = load(Data(name="merged", root=str(datasets)))
    age, instrument = (merged.records.values[:, merged.schema.position(name)] for name in ("age", "instrument"))
    assert (np.nanmin(age[:292]), np.nanmax(age[:292]), age[292:].max()) == (48, 132, 36)
    assert instrument.tolist() == [1] * 292 + [0] * 1560 and "instrument" in merged.schema.essential


def test_saudi_has_13_natural_sites(datasets):
    cohort = build_cohort(settings("data=saudi", f"data.root={datasets}", "federation.partition=column"))
    sizes = sorted(map(len, cohort.rows_by_site.values()))
    assert (len(sizes), sizes[0], sizes[-1]) == (13, 7, 217)


def test_ist_has_its_countries_as_sites_unless_told_otherwise(datasets):
    for overrides, sites, largest in (((), 36, 6252), (("federation.column=HOSPNUM",), 464, None)):
        cohort = build_cohort(settings("data=ist", f"data.root={datasets}", "federation.clients=null", *overrides))
        assert len(cohort.sites) == sites and largest in (None, max(map(len, cohort.rows_by_site.values())))


def test_the_sum_of_waldrens_items(datasets):
    records = load(Data(name="waldren", root=str(datasets))).records
    assert roc_auc_score(records.labels, records.values[:, :28].sum(axis=1)) == pytest.approx(0.830, abs=5e-4)
    assert np.isnan(records.values).sum(axis=0).tolist() == [0] * 29 + [2]


def test_a_missing_file_says_where_to_get_it(tmp_path):
    for preset, source in (("toddler", "kaggle.com"), ("child", "python -m data.fetch data=child")):
        with pytest.raises(UserError, match=source):
            load(Data(name=preset, root=str(tmp_path)))


@pytest.mark.parametrize(
    ("name", "preset"),
    [
        ("child_weka_quotes", "child"),
        ("child_bom_renamed", "child"),
        ("child_total_score", "child"),
        ("child_01_extra_column", "child"),
        ("adult_bom_blank_row", "adult"),
        ("toddler_reordered", "toddler"),
        ("toddler_blanked_cells", "toddler"),
    ],
)
def test_files_as_posted_give_the_originals_answers(posted, name, preset):
    original = load(Data(name=preset, root=str(posted.parent)))
    records = read(posted / f"{name}.csv", original.schema.instrument).records
    answers, blank = records.values[:, :10], np.isnan(records.values[:, :10])
    assert blank.sum() == (874 if "blanked" in name else 0)
    assert (answers == original.records.values[:, :10])[~blank].all()
    assert (records.labels == original.records.labels).all()


def test_posted_files_that_need_a_message(posted):
    for name, message in {
        "child_gender_01.csv": r"'gender'.*data\.values",
        "adolescent_no_header.arff": "no header row",
        "child_arff_saved_by_excel.csv": "spreadsheet saved",
    }.items():
        with pytest.raises(UserError, match=message):
            read(posted / name, "aq10_child")
    records = read(posted / "child_gender_01.csv", "aq10_child", values={"sex": {"0": "f", "1": "m"}}).records
    assert (len(records), records.labels.sum()) == (292, 141)


def test_the_posted_workbooks_repeats_cross_no_split(posted):
    cohort = build_cohort(
        settings(*from_file(posted / "child_duplicated_rows.xlsx", "aq10_child"), "evaluation=nested")
    )
    records = cohort.dataset.records
    assert (len(records), records.labels.sum(), cohort.dataset.files[0].copies) == (498, 252, 250)
    for split in cohort.plan.trained:
        rows = pd.DataFrame(np.c_[np.nan_to_num(records.values, nan=-1), cohort.roles(split)]).drop_duplicates()
        assert not rows.iloc[:, :-1].duplicated().any()


def test_a_draft_for_the_polish_file_leaves_out_what_gives_the_label_away(datasets):
    draft = draft_schema(read_tables(datasets / "QCHAT_dataset2 mendeley.sav"), None)
    left_out = {line.split()[3].rstrip(":") for line in draft.splitlines() if line.startswith("# Left out")}
    assert left_out == {"child_id", "sibling_withASD", "Sum_QCHAT"}
