"""Whole commands in processes of their own: Ray, Flower, sweeps, and being killed."""

import io
import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
import time
import zipfile
from contextlib import contextmanager, suppress

import psutil
import pytest
from flwr.cli.build import build_fab_from_disk

from tests.support import (
    ALONE,
    ROOT,
    SMALL,
    assert_all_end,
    assert_same_model,
    command,
    csv_rows,
    from_file,
    held_after,
    outcome,
    questionnaire,
    release,
    saved,
    simulate,
)

LONGER = ["search.patience=null", "search.iterations=6", "federation.rounds=6", "federation.clients=10"]


@contextmanager
def held(checkpoints, out, *arguments, **options):
    line = [sys.executable, *held_after(checkpoints, "server.simulate"), *SMALL, *LONGER, f"out={out}", *arguments]
    # A shell starts background jobs with Ctrl-C ignored, and children inherit that.
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    process = psutil.Popen(line, text=True, **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE), **options)
    try:
        said = process.stdout.readline().split()
        assert said[:1] == ["Held"], process.communicate()
        # Ray names its workers here, since their process titles cannot be relied on.
        process.workers = [psutil.Process(int(pid)) for pid in said[1:]]
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def about_each(processes, ask):
    """Ray's short-lived helpers may end at any moment."""
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            yield process, ask(process)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken")
    simulate(out, *LONGER)
    return outcome(out)


def test_ray_gives_the_in_process_result_on_loopback_though_a_worker_is_killed(unbroken, tmp_path):
    with held(1, tmp_path, "engine.workers=3") as run:
        family = run.children(recursive=True)
        connections = about_each((run, *family), psutil.Process.net_connections)
        listening = {c.laddr.ip for _, own in connections for c in own if c.status == psutil.CONN_LISTEN}
        worker, _ = run.workers
        lines = " ".join(" ".join(line) for _, line in about_each(family, psutil.Process.cmdline))
        assert "gcs_server" in lines and "monitor.py" not in lines and "dashboard.py" not in lines
        worker.suspend()
        release(run)
        time.sleep(1)  # for it to be given work; the run cannot pass it, however long this takes
        assert len(list(tmp_path.glob("checkpoints/*.json"))) == 1
        worker.kill()
        errors = run.communicate()[1]
        assert run.returncode == 0, errors
    assert listening and listening <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert outcome(tmp_path) == unbroken
    assert_all_end(family)


def test_a_run_killed_again_and_again_ends_with_the_unbroken_result(unbroken, tmp_path):
    for engine, reached, how in (("ray", 1, signal.SIGKILL), ("local", 3, signal.SIGINT), ("local", 6, signal.SIGKILL)):
        with held(reached, tmp_path, f"engine={engine}") as run:
            family = [run, *run.children(recursive=True)]
            run.send_signal(how)
            assert run.wait() != 0 and "Traceback" not in run.communicate()[1]
        assert_all_end(family)
        assert not (tmp_path / "metrics.json").exists()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "learners.cnn_lstm.search.cross_validate", lambda *_: pytest.fail("a stored generation ran again")
        )
        simulate(tmp_path, *LONGER)
    assert outcome(tmp_path) == unbroken


CLUSTER = """
import sys
from runs.privacy import NO_ACCELERATOR_PROBE, confine_ray, home_outside_any_cloud
confine_ray()
from ray.cluster_utils import Cluster
with home_outside_any_cloud():
    cluster = Cluster()
    for _ in range(2):
        cluster.add_node(num_cpus=1, resources=NO_ACCELERATOR_PROBE, include_dashboard=False)
    print("address", cluster.address, flush=True)
    sys.stdin.read()
    cluster.shutdown()
"""


def test_a_study_uses_both_nodes_of_a_cluster_that_cannot_see_its_files(tmp_path):
    (own := tmp_path / "own").mkdir()
    table = saved(questionnaire(300), own / "f.csv")
    simulate(tmp_path / "local", *LONGER, *from_file(table))
    private = os.environ | {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    private |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with psutil.Popen([sys.executable, "-c", CLUSTER], env=private, cwd=tmp_path, **pipes) as cluster:
        address = next(line.split()[1] for line in cluster.stdout if line.startswith("address"))
        family = cluster.children(recursive=True)
        # These paths mean nothing in the nodes' working folder.
        with held(2, "run", *from_file("f.csv"), f"engine.address={address}", env=private, cwd=own) as run:
            nodes, folders = {worker.ppid() for worker in run.workers}, {worker.cwd() for worker in run.workers}
            errors = run.communicate("\n")[1]
    assert run.returncode == 0, errors
    assert len(nodes) == 2 and folders == {str(tmp_path)}
    assert outcome(own / "run") == outcome(tmp_path / "local")
    assert_all_end(family)


def test_flwr_run_gives_the_in_process_result(tmp_path):
    arguments = [*SMALL, "federation.rounds=2", *from_file(saved(questionnaire(300), tmp_path / "f.csv"))]
    command("server.flower", *arguments, "out='under flower'", cwd=tmp_path)
    expected = simulate(tmp_path / "local", *arguments, *ALONE)
    assert_same_model(tmp_path / "under flower", tmp_path / "local", 1e-5)
    metrics = json.loads((tmp_path / "under flower" / "metrics.json").read_text())
    for name, entry in expected["models"].items():
        assert metrics["models"][name]["confusion"] == entry["confusion"]
        assert metrics["models"][name]["intervals"]["auc"] == pytest.approx(entry["intervals"]["auc"], abs=1e-3)
    saved(questionnaire(300, seed=1), tmp_path / "f.csv")
    assert command("server.flower", *arguments, "out='under flower'", cwd=tmp_path, check=False).returncode == 1


def test_the_checkout_is_a_flower_app_whose_bundle_takes_no_other_file(tmp_path):
    for name in ("pyproject.toml", "server/app.py", "client/app.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    (tmp_path / "patients.json").write_text("{}")
    names = zipfile.ZipFile(io.BytesIO(build_fab_from_disk(tmp_path))).namelist()
    assert sorted(names) == [".info/CONTENT", "client/app.py", "pyproject.toml", "server/app.py"]


@pytest.mark.parametrize("launcher", [[], ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2", "engine.workers=1"]])
def test_a_sweep_ends_with_one_table(tmp_path, launcher):
    done = command("server.simulate", "-m", *SMALL, *ALONE, "data.rows=200", "seed=0,1", *launcher, cwd=tmp_path)
    (sweep,) = (tmp_path / "outputs").iterdir()
    rows = csv_rows(sweep / "sweep.csv")
    assert [row["seed"] for row in rows] == ["0", "1"] and done.stdout.count("Against the score") == 1
    assert float(rows[1]["auc"]) == outcome(sweep / "1")["metrics"]["models"]["chosen"]["auc"]


def test_a_failed_run_fails_the_sweep_but_not_its_other_runs(tmp_path):
    arguments = [*SMALL, *ALONE, "engine=local", "federation.rounds=0,1", f"out={tmp_path}"]
    done = command("server.simulate", "-m", *arguments, check=False)
    assert done.returncode == 1 and "federation.rounds" in done.stderr
    refused, finished = csv_rows(tmp_path / "sweep.csv")
    assert (refused["federation.rounds"], finished["federation.rounds"]) == ("0", "1") and finished["auc"]
    assert refused["verdict"].startswith("refused: federation.rounds")
    assert "refused: federation.rounds" in (tmp_path / "report.html").read_text()


SPY = """
import json, os, runpy, sys
from importlib.machinery import PathFinder
from pathlib import Path

seen = {}

class Spy:
    '''Notes the environment when each library is first imported, and stands in for ray.init.'''
    def find_spec(self, name, path=None, target=None):
        if name in ("flwr", "ray"):
            spec = PathFinder.find_spec(name)
            load = spec.loader.exec_module

            def note_then_load(module):
                seen.setdefault(name, dict(os.environ))
                load(module)
                if name == "ray":
                    module.init = init

            spec.loader.exec_module = note_then_load
            return spec

def init(**options):
    seen["init"] = options
    seen["cluster_file"] = [file.read_text() for file in Path.home().glob("ray_bootstrap_config.yaml")]
    raise SystemExit

sys.meta_path.insert(0, Spy())
try:
    runpy.run_module("server.simulate", run_name="__main__", alter_sys=True)
finally:
    print(json.dumps(seen | {"home": os.environ["HOME"]}))
"""


def seen_by_ray(tmp_path, *arguments):
    clean = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    line = [sys.executable, "-c", SPY, f"out={tmp_path / 'run'}", *arguments]
    return json.loads(subprocess.check_output(line, env=clean, cwd=ROOT))


def test_the_product_itself_applies_every_privacy_setting_in_time(tmp_path):
    seen, other = seen_by_ray(tmp_path), seen_by_ray(tmp_path)
    assert (seen["flwr"]["FLWR_TELEMETRY_ENABLED"], seen["flwr"]["FLWR_DISABLE_UPDATE_CHECK"]) == ("0", "1")
    wanted = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0", "RAY_AUTH_MODE": "token"}
    assert wanted.items() <= seen["ray"].items()
    assert len(seen["ray"]["RAY_AUTH_TOKEN"]) == 64 and seen["ray"]["RAY_AUTH_TOKEN"] != other["ray"]["RAY_AUTH_TOKEN"]
    assert {"address": "local", "resources": {"TPU": 0}, "include_dashboard": False}.items() <= seen["init"].items()
    assert seen["cluster_file"] == ["{}\n"] and seen["home"] == str(tmp_path)


def test_a_users_cluster_keeps_its_own_settings(tmp_path):
    seen = seen_by_ray(tmp_path, "engine.address=auto")
    assert seen["init"]["address"] == "auto" and "resources" not in seen["init"] and not seen["cluster_file"]
    assert not {"RAY_AUTH_MODE", "RAY_AUTH_TOKEN", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"} & seen["ray"].keys()


def test_the_wheel_runs_outside_the_checkout(tmp_path):
    source = shutil.copytree(
        ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "outputs", "datasets", "*.egg-info")
    )
    command("build", "--wheel", "--no-isolation", "--outdir", tmp_path, source)
    shutil.unpack_archive(next(tmp_path.glob("fedscreen-*.whl")), tmp_path / "site", "zip")
    shutil.rmtree(source)
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}
    where = subprocess.check_output([sys.executable, "-c", "import conf; print(conf.__file__)"], text=True, **outside)
    assert where.startswith(str(tmp_path / "site"))
    command("server.simulate", *SMALL, "engine=local", "out=run", **outside)
    assert "ROC curve" in (tmp_path / "run" / "report.html").read_text()
