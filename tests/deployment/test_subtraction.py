"""What two studies give away when one is subtracted from the other."""

import json

import numpy as np
import pandas as pd
import pytest

from client.deployment.selection import Selector
from conf.deployment import Revoke
from exchange.keys import new_key
from runs.errors import UserError
from server.deployment import administration
from tests.support import questionnaire, read, saved

ITEMS = [f"A{n}" for n in range(1, 11)]
ALL_ROWS = ["evaluation=nested", "evaluation.outer_folds=2"]  # the saved model is then trained on every row


def totals(sites, out):
    """Rows, positives and each item's sum, from the model that the coordinator and every site get."""
    sites.run(out, *ALL_ROWS)
    model = json.loads((sites.root / out / "models" / "cnn_lstm" / "model.json").read_text())
    rows, means = model["population"]["rows"], [own["fill"] for own in model["fitted"]["preprocessor"]["columns"][:10]]
    return np.rint(rows * np.array([1, model["population"]["prevalence"], *means])).astype(int)


def totals_of(table):
    return np.array([len(table), (table["class"] == "yes").sum(), *table[ITEMS].sum()])


def test_neither_an_added_nor_a_withdrawn_child_nor_a_revoked_site_can_be_subtracted(consortium):
    sites = consortium(rows=(60, 80, 70, 90))
    tables = {name: pd.read_csv(sites.root / f"{name}.csv") for name in sites.sites}
    first = totals(sites, "first")
    np.testing.assert_array_equal(first, sum(map(totals_of, tables.values())))  # so the method works

    sites.write("a", pd.concat([tables["a"], questionnaire(1, seed=99).assign(id="new")]))
    assert not (totals(sites, "added") - first).any()

    # The site keeps running, and notices by itself that a child's consent was withdrawn.
    sites.write("a", tables["a"].iloc[1:])
    assert 1 + 5 <= (first - totals(sites, "withdrawn"))[0] <= 1 + 10
    withdrawn = read(saved(tables["a"].iloc[:1], sites.root / "child.csv")).records.values
    sites.federation()
    assert (
        not (sites.sites["a"]._session.site.records.values == withdrawn).all(axis=1, where=~np.isnan(withdrawn)).any()
    )

    sites.write("a", tables["a"])
    administration.revoke(Revoke(str(sites.folder.path), "d"))
    error = first - totals(sites, "revoked") - totals_of(tables["d"])
    assert 15 <= error[0] <= 31 and np.count_nonzero(error) >= 6


@pytest.fixture
def serve(tmp_path):
    """Gives the ages that a study would use. Each row has an age of its own."""
    selector = Selector("a", new_key(), tmp_path)

    def serve(table, sites="abc"):
        rows = selector.select(read(saved(table, tmp_path / "a.csv")), list(sites), "study")
        selector.save(rows.history)
        return set(rows.used.records.values[:, rows.used.schema.position("age")])

    return serve


def distinct(rows):
    return questionnaire(rows).assign(age=12 + np.arange(rows) / 64)


def test_no_two_studies_differ_by_one_to_four_people(serve):
    pool, generator, present = distinct(200), np.random.default_rng(0), list(range(100))
    used, unseen = [serve(pool.iloc[present])], list(range(100, 200))
    assert len(used[0]) == 100
    for _ in range(25):
        present += [unseen.pop() for _ in range(generator.integers(3))]
        del present[: generator.integers(2)]
        used.append(serve(pool.iloc[present], generator.choice(["abc", "abcd"])))
        assert used[-1] <= set(pool.age[present]) and len(used[-1]) >= len(present) - 4 - 10
    assert not any(0 < len(one ^ other) < 5 for one in used for other in used)
    assert used[-1] - used[0]  # new people do get in


def test_a_repeated_study_leaves_out_the_same_people_and_their_number_is_secret(serve):
    table = distinct(1000)
    serve(table)
    assert serve(table, "abd") == serve(table, "dba") != serve(table, "abe")
    assert len(serve(table)) == 1000
    left_out = {1000 - len(serve(table, f"ab{other}")) for other in "fghijklmno"}
    assert len(left_out) > 1 and left_out <= set(range(20, 41))


def test_a_site_that_served_an_earlier_release_does_not_use_every_row_again(consortium, tmp_path):
    sites = consortium()
    for file in ("ledger.jsonl", "studies.csv"):
        (tmp_path / "a" / file).unlink(missing_ok=True)
    (tmp_path / "a" / "sent.csv").write_text("time (UTC),kind,content,bytes\n2026-01-01 10:00:00,masked sums,x,9\n")
    sites.start("a")
    sites.federation()
    assert [
        len(site._session.site.records) < size for site, size in zip(sites.sites.values(), (50, 80, 120), strict=True)
    ] == [True, False, False]
    assert sites.sent("a", "masked sums")[0]["study"] == "before the upgrade"


def test_a_site_that_returns_with_other_records_stops_the_run(three):
    study = three.study()
    three.write("b", questionnaire(80, 1).iloc[1:])
    three.start("b")
    with pytest.raises(UserError, match="b has other records"):
        study.federation.total(study.summary_task)


def test_a_running_study_outlasts_added_rows_and_a_half_saved_file_but_not_a_withdrawal(three):
    study, table = three.study(), questionnaire(80, 1)
    (three.root / "b.csv").write_text("")
    three.meanwhile = lambda: three.write("b", pd.concat([table, questionnaire(9, 7).assign(id="")]))
    assert study.federation.total(study.summary_task)["by_score"].sum() == 250
    three.meanwhile = lambda: None
    three.write("b", table.iloc[1:])
    with pytest.raises(UserError, match="b has other records"):
        study.federation.total(study.summary_task)


def test_unlabelled_rows_wait_and_are_left_out_like_the_others(tmp_path):
    selector, table = Selector("a", new_key(), tmp_path), distinct(301)
    table.loc[200:, "class"] = ""

    def unlabelled(rows, sites):
        selection = selector.select(read(saved(table.iloc[:rows], tmp_path / "a.csv")), list(sites), "study")
        selector.save(selection.history)
        return selection.used.unlabelled.sum()

    assert unlabelled(300, "abc") == unlabelled(301, "abc") == 100 and 90 <= unlabelled(301, "abd") <= 95
