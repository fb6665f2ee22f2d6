"""What client.predict asks of a file, and what it says about it."""

import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import client
from client.predict import predict
from conf.reading import Predict
from runs.arguments import as_override
from runs.command import compose
from tests.data.clinic import as_csv, as_workbook, rows_of
from tests.support import HEADER, ROOT, questionnaire

STORED = ROOT / "tests" / "stored" / "version1"
SHORT_FORM = STORED / "gso_elm"
FRAME = questionnaire(12).drop(columns="class")


def run(model, table, *arguments):
    output = table.with_name(f"scores{len(list(table.parent.iterdir()))}.csv")
    typed = [f"model={model}", f"input={table}", f"output={output}", *arguments]
    predict(compose("predict", Predict, list(map(as_override, typed))))
    return pd.read_csv(output)


def test_a_short_form_needs_only_its_own_questions():
    model = client.load_model(SHORT_FORM)
    whole = pd.read_csv(STORED / "synthetic.csv")
    used = [list(model.schema.fields)[field] for field in model.saved.fitted.fields]
    assert set(HEADER[1:11]) - set(used)
    short = model.predict(whole[used])
    np.testing.assert_array_equal(short.probability, model.predict(whole).probability)
    assert short.probability.notna().all() and short[["score", "score_flag"]].isna().all(axis=None)
    assert not short.problem.str.contains("A\\d").any()
    with pytest.raises(client.UserError, match=f"no column for {used[0]}"):
        model.predict(whole[used[1:]])


def test_a_model_that_is_no_network_loads_no_torch():
    script = f"import sys, client, pandas; client.load_model({str(SHORT_FORM)!r})"
    script += f".predict(pandas.read_csv({str(STORED / 'synthetic.csv')!r})); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


def test_headings_and_totals_are_not_scored_and_the_columns_are_named(tmp_path, capsys):
    header, *rows = rows_of(FRAME.rename(columns={"A1": "Q1"}).assign(remark="none"))
    rows = [[f"About {name}" for name in header], *rows, ["Total", *[1] * 10, "", "", "", ""]]
    scores = run(SHORT_FORM, as_csv([header, *rows], tmp_path / "f.csv"))
    np.testing.assert_allclose(scores.probability, client.load_model(SHORT_FORM).predict(FRAME).probability)
    printed = capsys.readouterr().out
    assert all(words in printed for words in ("Q1 as A1", "remark", "a heading: row 2", "totals: row 15"))
    from_frame = client.load_model(SHORT_FORM).predict(pd.DataFrame(rows, columns=header))
    assert from_frame.flag.isna().tolist() == [True, *[False] * 12, True]
    assert from_frame.problem[13].startswith("not scored: a heading, totals")


def test_every_sheet_is_scored(tmp_path):
    book = as_workbook({"Bay": rows_of(FRAME[:5]), "Moor": rows_of(FRAME[5:])}, tmp_path / "f.xlsx")
    scores = run(SHORT_FORM, book, "sheet=all")
    assert (scores.sheet.tolist(), scores.id.tolist()) == (["Bay"] * 5 + ["Moor"] * 7, FRAME.id.tolist())


def test_a_model_keeps_settings_under_a_name_and_uses_them_only_when_asked(tmp_path):
    model = shutil.copytree(SHORT_FORM / "model", tmp_path / "model")
    frame = FRAME.assign(**(FRAME[HEADER[1:11]] + 1))
    table = as_csv(frame, tmp_path / "f.csv")
    first = run(model, table, "values={items: {1: 0, 2: 1}}", "keep=bay")
    assert first.score.tolist() == FRAME[HEADER[1:11]].sum(axis=1).tolist()
    pd.testing.assert_frame_equal(run(model, table, "reading=bay"), first)
    assert client.load_model(model).predict(frame, reading="bay").score.tolist() == first.score.tolist()
    for arguments, message in (([], "coded 1 to 2"), (["keep=bay"], "exists already")):
        with pytest.raises(client.UserError, match=message):
            run(model, table, *arguments)
