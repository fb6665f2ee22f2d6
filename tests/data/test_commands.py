import io
import json
import os
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from data.presets import FILES
from tests.support import HEADER, command, from_file, questionnaire, read, saved


@pytest.fixture
def fetch(tmp_path):
    """Serves the child archive, a broken adolescent one, and no adult one."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as packed:
        packed.writestr(f"../{FILES['child'].name}", "synthetic content")
        packed.writestr("../other.txt", "not wanted")
    for name, content in (("child", archive.getvalue()), ("adolescent", b"<html>")):
        path = tmp_path / "served" / FILES[name].archive
        path.parent.mkdir(parents=True)
        path.write_bytes(content)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        places = f"mirror=http://127.0.0.1:{server.server_port}", f"data.root={tmp_path / 'data'}"
        yield partial(command, "data.fetch", *places, check=False, env=os.environ | {"no_proxy": "127.0.0.1"})
        server.shutdown()


def test_fetch_saves_only_the_wanted_file_and_says_where_the_others_are(fetch, tmp_path):
    done = fetch("data=merged")
    assert [file.read_text() for file in (tmp_path / "data").iterdir()] == ["synthetic content"]
    assert done.returncode == 1 and done.stderr.count("kaggle.com") == 2 and not (tmp_path / "other.txt").exists()
    again = fetch("data=child")
    assert again.returncode == 0 and "already there" in again.stdout


@pytest.mark.parametrize(("preset", "cause"), [("adolescent", "not a zip file"), ("adult", "404")])
def test_a_failed_download_leaves_nothing(fetch, tmp_path, preset, cause):
    done = fetch(f"data={preset}")
    assert done.returncode == 1 and cause in done.stderr and not (tmp_path / "data").exists()


def test_check_shows_how_the_file_was_understood(tmp_path):
    frame = questionnaire(50).assign(total=3, Family_ASD=lambda f: f["class"]).iloc[[*range(50), 0, 1]]
    frame.iloc[5, HEADER.index("age")] = 383
    printed = command("data.check", *from_file(saved(frame, tmp_path / "f.csv")), f"out={tmp_path / 'out'}").stdout
    for words in (
        "ignored total",
        "age is impossible, so counts as missing, in row 7",
        "family_history gives the label",
    ):
        assert words in printed
    data = json.loads((tmp_path / "out" / "metrics.json").read_text())["data"]
    assert (data["rows"], data["positives"], data["repeats"]) == (52, (frame["class"] == "yes").sum(), 2)
    assert data["gives_label_away"] == ["family_history"] and data["missing"]["age"] == 1


def test_a_drafted_schema_reads_its_table_without_ids_totals_or_leaks(tmp_path):
    frame = questionnaire(80)
    path = saved(frame.assign(Total=frame[HEADER[1:11]].sum(axis=1), referred=frame["class"]), tmp_path / "f.csv")
    command("data.check", "data=file", f"data.path={path}", f"out={tmp_path}")
    dataset = read(path, tmp_path / "schema.yaml")
    assert (list(dataset.schema.items), list(dataset.schema.covariates)) == (HEADER[1:11], HEADER[11:14])
    np.testing.assert_array_equal(dataset.records.values[:, :11], frame[HEADER[1:12]])
    np.testing.assert_array_equal(dataset.records.labels, frame["class"] == "yes")
