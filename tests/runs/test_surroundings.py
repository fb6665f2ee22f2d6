"""Commands in ordinary but unkind surroundings."""

import os
import subprocess
import sys

import pytest

from conf.settings import Engine, Simulate
from data.schema import load_schema
from learners.cnn_lstm import memory
from runs.arguments import as_override
from runs.command import compose
from runs.errors import UserError, exit_on_error
from server.simulation import ray_workers
from server.simulation.workers import InProcess
from tests.data.clinic import settings_from
from tests.support import HEADER, ROOT, command, questionnaire, saved


@pytest.mark.parametrize(
    "text", [r"\\nas\share\clinic.csv", "2025_26", "1.10", "007", "true", "a, b", "C:\\a b\\", "1e3"]
)
def test_text_arrives_as_typed(text):
    data = settings_from(f"data.path={text}", f"data.sheet={text}", f"data.missing={text}")
    assert (data.path, data.sheet, data.missing) == ((text,), text, (text,))


def test_a_lists_entries_arrive_as_typed():
    data = settings_from(r'data.path=[\\nas\a.csv, Łódź (1).csv,"b, c.csv"]', "data.missing=[-999,01,?,n/a]")
    assert (data.path, data.missing) == ((r"\\nas\a.csv", "Łódź (1).csv", "b, c.csv"), ("-999", "01", "?", "n/a"))


def test_a_sweep_over_text_keeps_it():
    assert as_override("data.sheet=2025_26,1.10", sweeping=True) == 'data.sheet="2025_26","1.10"'


@pytest.mark.parametrize("locale", [{"PYTHONIOENCODING": "cp1252"}, {"LC_ALL": "C", "PYTHONUTF8": "0"}])
def test_redirected_output_is_utf8_in_any_locale(tmp_path, locale):
    frame = questionnaire(300)
    frame["class"] = (frame[HEADER[1:11]].sum(axis=1) >= 4).map({True: "Sí", False: "no"})
    arguments = [f"data.path={saved(frame, tmp_path / 'Łódź.csv')}", "data.values={label: {Sí: yes}}"]
    surroundings = {"env": os.environ | locale, "encoding": "utf-8"}
    printed = command("data.check", "data=file", "data.schema=qchat10", *arguments, **surroundings).stdout
    assert "score ≥ 4" in printed and "Łódź.csv" in printed


@pytest.mark.parametrize("module", ["data.check", "elm.run", "client.predict", "server.simulate"])
def test_ctrl_c_while_the_libraries_load(tmp_path, module):
    (tmp_path / "pydantic.py").write_text("import signal\nsignal.raise_signal(signal.SIGINT)")
    done = command(module, check=False, env=os.environ | {"PYTHONPATH": f"{tmp_path}{os.pathsep}{ROOT}"})
    assert (done.returncode, done.stderr.strip()) == (130, "Stopped.")


def test_a_users_own_modules_do_not_hide_ours(tmp_path):
    (tmp_path / "conf").mkdir()
    for name in ("conf/__init__.py", "evaluation.py", "learners.py", "pandas.py"):
        (tmp_path / name).write_text("raise RuntimeError('not ours')")
    assert "synthetic rows" in command("data.check", cwd=tmp_path).stdout


def test_a_program_that_imports_us_keeps_its_own_ctrl_c(tmp_path):
    script = "import signal, runs\nprint(signal.getsignal(signal.SIGINT) is signal.default_int_handler)"
    (tmp_path / "own").mkdir()
    (tmp_path / "own" / "__init__.py").write_text(script)
    (tmp_path / "own" / "__main__.py").touch()
    assert subprocess.check_output([sys.executable, "-m", "own"], cwd=tmp_path, text=True).strip() == "True"


def test_ctrl_c_that_a_library_turns_into_its_own_error():
    with pytest.raises(SystemExit, match="130"), exit_on_error():
        try:
            raise KeyboardInterrupt
        except KeyboardInterrupt as error:
            raise ImportError("initialization failed") from error


def test_without_ray_the_study_runs_in_process(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    assert isinstance(ray_workers.ray_workers.__wrapped__(Engine("ray"), "cpu"), InProcess)
    with pytest.raises(UserError, match="Ray is not installed"):
        ray_workers.ray_workers.__wrapped__(Engine("ray", address="auto"), "cpu")


@pytest.mark.parametrize(("folder", "moved"), [("/var/tmp", None), ("/scratch/" + "x" * 60, "/tmp")])
def test_a_long_temporary_folder_is_not_used_for_rays_sockets(monkeypatch, folder, moved):
    monkeypatch.setattr(os, "environ", {"TMPDIR": folder})
    ray_workers._use_short_socket_paths()
    assert os.environ.get("RAY_TMPDIR") == moved


def test_settings_that_need_more_memory_than_there_is_are_refused(monkeypatch):
    monkeypatch.setattr(memory, "machine_bytes", lambda: 4 * 2**30)
    memory.refuse_beyond_memory(compose("simulate", Simulate, []), load_schema("qchat10"), sites=1000)
    for hidden in ("1024", "[1024,8]"):
        settings = compose("simulate", Simulate, ["search.population=1000", f"model.hidden={hidden}"])
        # The LSTM alone has 4 × 1024² weights of 4 bytes, in each of 1000 candidates and 3 folds.
        assert memory.peak_bytes(settings, load_schema("qchat10"), sites=5) > 4 * 1024**2 * 4 * 1000 * 3
        with pytest.raises(UserError, match=r"GB of memory.*search\.population"):
            memory.refuse_beyond_memory(settings, load_schema("qchat10"), sites=5)
