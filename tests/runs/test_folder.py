import contextlib
import errno
import json
import os
import shutil

import pytest

from runs.errors import UserError
from runs.folder import open_run
from tests.support import ALONE, ROOT, command, from_file, outcome, questionnaire, saved, settings, simulate


def test_a_full_disk_at_any_write_loses_nothing(tmp_path, monkeypatch):
    arguments = [*ALONE, "data.rows=120", "federation.rounds=1"]
    simulate(tmp_path / "unbroken", *arguments)
    fsync, causes = os.fsync, []
    # Each attempt gets further than the last. The report's many files are all written alike.
    for allowed in (*range(12), 18, 27, 40, 60, 1000):
        writes = iter(range(allowed))

        def until_full(descriptor, writes=writes):
            if next(writes, None) is None:
                raise OSError(errno.ENOSPC, "No space left on device")
            fsync(descriptor)

        monkeypatch.setattr(os, "fsync", until_full)
        try:
            simulate(tmp_path / "run", *arguments)
            break
        except OSError as error:
            causes.append(str(error))
            assert not list(tmp_path.rglob("*.partial")) and not (tmp_path / "run" / "metrics.json").exists()
    assert len(causes) >= 6 and all("cannot write" in cause and "No space" in cause for cause in causes)
    assert outcome(tmp_path / "run") == outcome(tmp_path / "unbroken")


def test_a_finished_run_is_left_as_it_is(demo_run):
    out, metrics = demo_run

    def files():
        return {file: file.stat().st_mtime_ns for file in out.rglob("[!.]*")}

    before = files()
    assert simulate(out, "prevalence=0.02", "engine=ray") == metrics and files() == before
    with pytest.raises(UserError, match="holds a run with seed=0, not 1"):
        simulate(out, "prevalence=0.02", "seed=1")
    assert files() == before


def test_resuming_with_other_data_is_refused(tmp_path):
    arguments = [*from_file(saved(questionnaire(), tmp_path / "f.csv")), *ALONE]
    simulate(tmp_path / "run", *arguments)
    saved(questionnaire(seed=1), tmp_path / "f.csv")
    with pytest.raises(UserError, match="other data"):
        simulate(tmp_path / "run", *arguments)


def test_two_runs_cannot_share_a_folder(tmp_path):
    study = settings(f"out={tmp_path}")
    with open_run(study, []), pytest.raises(UserError, match="Another run is using"), open_run(study, []):
        pass


def test_a_folder_with_other_files_is_refused(tmp_path):
    (tmp_path / "trials.csv").write_text("mine")
    with pytest.raises(UserError, match="holds other files"):
        simulate(tmp_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_no_command_removes_or_overwrites_the_users_own_files(tmp_path):
    own = [tmp_path / "checkpoints" / "thesis.json", tmp_path / "report.html", tmp_path / "sweep.csv"]
    for file in own:
        file.parent.mkdir(exist_ok=True)
        file.write_text("mine")
    command("data.check", "out=.", cwd=tmp_path)
    for line in (["elm.run", "-m", "seed=0,1"], ["server.reproduce", "table=gso_elm"]):
        assert "holds other files" in command(*line, "out=.", cwd=tmp_path, check=False).stderr
    assert [file.read_text() for file in own] == ["mine"] * 3


def test_a_finished_run_makes_its_report_again_and_owns_up_to_a_lost_model(demo_run, tmp_path):
    out = shutil.copytree(demo_run[0], tmp_path / "run")
    (out / "report.html").unlink()
    simulate(out, "prevalence=0.02")
    assert (out / "report.html").read_text() == (demo_run[0] / "report.html").read_text()
    shutil.rmtree(out / "model")
    with pytest.raises(UserError, match="The model is missing"):
        simulate(out, "prevalence=0.02")


def test_a_run_stored_in_format_1_opens_under_its_own_settings(tmp_path):
    stored = ROOT / "tests" / "stored" / "version1"
    out = shutil.copytree(stored / "cnn_lstm", tmp_path / "run")
    earlier = json.loads((out / "run.json").read_text())["settings"]
    typed = [key for key in earlier if key.split(".")[0] in ("federation", "search", "model", "elm", "compare", "seed")]
    arguments = [f"{key}={json.dumps(earlier[key])}" for key in typed]
    arguments += [
        "search.stop_early=false",
        "data=file",
        f"data.path={stored / 'synthetic.csv'}",
        f"data.schema={earlier['data.schema']}",
    ]
    with contextlib.chdir(stored):
        assert simulate(out, *arguments) == json.loads((out / "metrics.json").read_text())
        with pytest.raises(UserError, match=r"threshold\.risk=None, not 0\.2"):
            simulate(out, *arguments, "threshold.risk=0.2")
