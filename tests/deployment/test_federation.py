"""A real coordinator and three sites, each a process with its own folder, over TLS on loopback."""

import json
import os
import shutil
import ssl
import subprocess
import sys
import sysconfig
from contextlib import suppress

import httpx
import numpy as np
import psutil
import pytest
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from flwr.superlink.main import create_app

from client import load_model
from client.deployment import protocol
from client.deployment.keys import new_key, read_key
from conf.deployment import DeployedRun
from data.site import Site
from learners.cnn_lstm.rounds import Trainer
from runs.arrays import add_up
from runs.command import compose
from runs.errors import UserError
from server.app_config import app_config
from server.deployment.courier import Courier
from server.deployment.federation import DeployedFederation
from server.deployment.grid import link_grid
from server.deployment.home import open_home
from server.deployment.run import run_study
from server.deployment.serving import FLEET_CALLS, find_nginx
from server.services import free_port
from server.study import FederatedStudy
from tests import support
from tests.support import (
    ALONE,
    assert_all_end,
    assert_same_model,
    command,
    csv_rows,
    held_after,
    questionnaire,
    release,
    wait_until,
)

pytestmark = pytest.mark.deploy

MARKER = "Zq7marker"
ROWS = {"north": 200, "south": 120, "west": 50}
STUDY = ["federation.rounds=3", "search.population=3", "search.iterations=2", "model.hidden=[8,16]", "model.filters=8"]


class Parties:
    def __init__(self, root):
        self.root, self.port, self.running = root, free_port(), {}
        self.coordinator = root / "coordinator"
        self.coordinator.mkdir()
        (self.coordinator / "patients.json").write_text(json.dumps(MARKER))
        self.deploy("create", f"address=localhost:{self.port}", "data.schema=qchat10")
        self.home = open_home(str(self.coordinator / "federation"))

    def deploy(self, *arguments, check=True):
        return command("server.deploy", *arguments, cwd=self.coordinator, check=check)

    def start(self, party, *arguments, log="log"):
        with (self.root / party / log).open("w") as output:
            streams = {"stdin": subprocess.PIPE, "stdout": output, "stderr": output, "text": True}
            self.running[party, log] = psutil.Popen([sys.executable, *arguments], cwd=self.root / party, **streams)
        return self.running[party, log]

    def hold_a_study(self, *arguments):
        run = self.start("coordinator", *held_after(1, "server.deploy"), *arguments, log="run.log")
        self.says("coordinator", "Held", "run.log")
        return run

    def says(self, party, text, log="log", times=1):
        def has_said():
            ended = self.running[party, log].poll() is not None
            said = (self.root / party / log).read_text()
            assert "Traceback" not in said and (said.count(text) >= times or not ended), said
            return said.count(text) >= times

        wait_until(has_said)

    def kill(self, party, log="log"):
        self.running[party, log].kill()
        self.running[party, log].wait()

    def serve(self):
        self.start("coordinator", "-m", "server.deploy", "serve")
        self.says("coordinator", "Serving")

    def join(self, name, invitation=None):
        if not (folder := self.root / name).exists():
            folder.mkdir()
            frame = questionnaire(ROWS.get(name, 60), seed=len(list(self.root.iterdir())))
            frame = frame.assign(id=MARKER + frame.id, notes=MARKER, ethnicity=(["asian", MARKER] * 100)[: len(frame)])
            support.saved(frame, folder / f"{name}.csv")
            shutil.copy(invitation or self.home.invitation_file, folder / "invitation.json")
        arguments = ["invitation=invitation.json", f"name={name}", f"data.path={name}.csv", "accept_unmasked=true"]
        return self.start(name, "-m", "client.join", *arguments)

    def enrol(self, name):
        self.says(name, "refuses this site's key")
        self.deploy("enrol", f"request={self.root / name / 'site' / 'request.json'}")

    def sent(self, name, kind):
        return [line for line in csv_rows(self.root / name / "site" / "sent.csv") if line["kind"] == kind]

    def stop(self):
        family = []
        for process in self.running.values():
            with suppress(psutil.NoSuchProcess):
                family += [process, *process.children(recursive=True)]
                process.terminate()
        assert_all_end(family)


@pytest.fixture(scope="module")
def parties(tmp_path_factory, needs):
    needs(find_nginx(), "needs nginx")
    parties = Parties(tmp_path_factory.mktemp("parties"))
    try:
        parties.serve()
        for name in ROWS:
            parties.join(name)
        for name in ROWS:
            parties.enrol(name)
        for name in ROWS:
            parties.says(name, "Connected")
        yield parties
    finally:
        parties.stop()


@pytest.fixture(scope="module")
def simulated(parties):
    files = ",".join(str(parties.root / name / f"{name}.csv") for name in ROWS)
    data = ["data=file", f"data.path=[{files}]", "data.schema=qchat10", "federation.partition=source"]
    return parties.root / "simulated", support.simulate(parties.root / "simulated", *data, *STUDY, *ALONE)


def test_a_masked_study_gives_the_simulations_model_though_a_site_is_killed(parties, simulated):
    run, before = parties.hold_a_study("run", *STUDY, "out=masked"), len(parties.sent("south", "masking keys"))
    parties.running["west", "log"].suspend()  # so the next round cannot get past its first step
    release(run)
    wait_until(lambda: len(parties.sent("south", "masking keys")) > before)
    parties.kill("south")
    parties.running["west", "log"].resume()
    parties.join("south")
    assert run.wait() == 0
    for text in ("expect about", "Lost touch with south", "Their sums were masked"):
        parties.says("coordinator", text, "run.log")

    (folder, expected), out = simulated, parties.coordinator / "masked"
    assert_same_model(out, folder, 1e-4)
    metrics = json.loads((out / "metrics.json").read_text())
    assert metrics["data"]["rows"] == sum(ROWS.values()) and len(csv_rows(out / "trials.csv")) == 6
    assert not metrics["data"]["sites"] and "site" not in metrics["models"]["cnn_lstm"]["groups"]
    for name, entry in expected["models"].items():
        assert metrics["models"][name]["confusion"] == entry["confusion"]
    for name in ROWS:
        (own,) = (parties.root / name / "site" / "results").glob("masked-*")
        assert_same_model(own, out, 0)
        assert load_model(own).predict(questionnaire(5))["probability"].between(0, 1).all()
        confusion = json.loads((own / "metrics.json").read_text())["models"]["cnn_lstm"]["confusion"]
        assert confusion == expected["models"]["cnn_lstm"]["groups"]["site"][name]["confusion"]
        assert f"on the rows of {name} alone" in (own / "report.html").read_text()
        assert parties.sent(name, "masking keys") and not parties.sent(name, "unmasked sums")


def test_no_marker_leaves_a_site_even_without_masking(parties, simulated, monkeypatch):
    seen, packed = [], protocol.packed_bytes
    monkeypatch.setattr(protocol, "packed_bytes", lambda parcel: seen.append(packed(parcel)) or seen[-1])
    monkeypatch.chdir(parties.coordinator)
    before = len(parties.sent("west", "unmasked sums"))
    metrics = run_study(compose("deploy_run", DeployedRun, [*STUDY, "masking=false", "out=plain"]))
    assert_same_model(parties.coordinator / "plain", simulated[0], 1e-4)
    assert metrics["data"]["sites"] == simulated[1]["data"]["sites"]
    logged = [int(line["bytes"]) for line in parties.sent("west", "unmasked sums")[before:]]
    assert len(logged) > 20 and set(logged) <= set(map(len, seen)) and len(seen) == 6 * (len(logged) + 2)
    files = [file for file in parties.coordinator.rglob("*") if file.is_file() and file.name != "patients.json"]
    assert {"superlink.log", "nginx.log", "metrics.json"} <= {file.name for file in files}
    assert not any(MARKER.lower().encode() in text.lower() for text in seen + [file.read_bytes() for file in files])


def test_the_secure_sum_is_right_for_the_largest_default_generation(parties):
    home, settings = parties.home, compose("deploy_run", DeployedRun, [])
    with link_grid(home) as grid:
        courier = Courier(grid, read_key(home.signing_key), home.roster().sites, 300)
        study = FederatedStudy(
            DeployedFederation(courier, home.invitation.schema, True), settings, home.invitation.schema
        )
        trainer, largest = Trainer(study.training(study.plan.final)), {"filters": 32, "hidden": 64, "batch_size": 64}
        jobs = [trainer.job(support.candidate(**largest, dropout=number / 20)) for number in range(10)]
        tasks = {str(number): trainer._task(job, 1) for number, job in enumerate(jobs)}
        masked = trainer.federation.totals(tasks)
    assert int(parties.sent("west", "masked sums")[-1]["bytes"]) > 11e6
    sites = [Site(n, study.schema, support.read(parties.root / n / f"{n}.csv").records) for n in ROWS]
    for name, (task, arrays) in tasks.items():
        plain = add_up(task.answer([site], arrays) for site in sites)
        assert masked[name]["rows"].tolist() == plain["rows"].tolist() and np.abs(plain["update"]).max() > 1
        np.testing.assert_allclose(masked[name]["update"], plain["update"], rtol=1e-6, atol=2e-6)


def test_the_public_port_serves_only_what_a_site_needs(parties, tmp_path):
    trust = ssl.create_default_context(cafile=parties.home.authority)
    with httpx.Client(base_url=f"https://localhost:{parties.port}", verify=trust, trust_env=False) as public:
        allowed = {f"/v1/fleet/{call}" for call in FLEET_CALLS}
        routes = set(create_app().openapi()["paths"])
        assert allowed < routes and "/v1/control/start-run" in routes
        for path in routes | {"/docs", "/v1/fleet/pull-messages/%2e%2e/%2e%2e/control/list-runs"}:
            response = public.post(path, headers={"content-type": "application/protobuf"})
            assert response.status_code == (401 if path in allowed else 403), path

    (tmp_path / "app").mkdir()
    (tmp_path / "app" / "pyproject.toml").write_text(app_config("", 0))
    (tmp_path / "key.pub").write_bytes(new_key().public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH))

    def flwr(port, *arguments):
        link = f'address = "localhost:{port}"\nroot-certificates = "{parties.home.authority}"'
        (tmp_path / "config.toml").write_text(f'[superlink]\ndefault = "own"\n[superlink.own]\n{link}\n')
        line = [f"{sysconfig.get_path('scripts')}/flwr", *arguments]
        done = subprocess.run(line, env=os.environ | {"FLWR_HOME": str(tmp_path)}, cwd=tmp_path, capture_output=True)
        return done.returncode

    assert flwr(parties.home.port_file.read_text(), "list") == 0  # so the refusals are nginx's
    for arguments in (["list"], ["run", "app"], ["supernode", "register", "key.pub"]):
        assert flwr(parties.port, *arguments) != 0
    service = parties.running["coordinator", "log"]
    everyone = [*service.children(recursive=True), *(parties.running[name, "log"] for name in ROWS)]
    listening = {c.laddr for p in everyone for c in p.net_connections() if c.status == psutil.CONN_LISTEN}
    assert listening == {("127.0.0.1", parties.port), ("127.0.0.1", int(parties.home.port_file.read_text()))}


def test_a_wrong_authority_an_unenrolled_key_and_a_revoked_key_are_refused(parties):
    parties.deploy("create", f"address=localhost:{parties.port}", "data.schema=qchat10", "folder=../impostor")
    misled = parties.join("misled", parties.root / "impostor" / "invitation.json")
    parties.join("late")
    assert misled.wait() == 1
    parties.says("misled", "does not have the invitation's certificate")
    parties.says("late", "refuses this site's key")
    assert "late" not in parties.deploy("status").stdout
    parties.enrol("late")
    parties.says("late", "Connected")
    parties.deploy("revoke", "site=late")
    parties.says("late", "refuses this site's key", times=2)
    states = dict(line.split()[:2] for line in parties.deploy("status").stdout.splitlines() if "-" in line)
    assert states == {"late": "revoked", **dict.fromkeys(ROWS, "online")}


def test_a_sites_refusal_and_an_unreadable_reply_reach_the_user_by_name(parties, monkeypatch):
    arguments = [*STUDY, "masking=false", f"folder={parties.home.path}", f"out={parties.root / 'refused'}"]
    with pytest.raises(UserError, match="west is too small for this split"):
        run_study(compose("deploy_run", DeployedRun, [*arguments, "evaluation.test_share=0.06"]))
    monkeypatch.setattr("server.deployment.grid.download", lambda *_, **__: {}["not an object of Flower's"])
    with pytest.raises(UserError, match="north sent a malformed answer"):
        run_study(compose("deploy_run", DeployedRun, arguments))


def test_a_run_outlasts_a_dead_site_and_a_killed_coordinator(parties, simulated):
    arguments, out = ["run", *STUDY, "masking=false", "out=resumed"], parties.coordinator / "resumed"
    run = parties.hold_a_study(*arguments)
    services = parties.running["coordinator", "log"].children(recursive=True)
    parties.kill("coordinator")
    assert_all_end(services)
    release(run)
    assert run.wait() == 1 and not (out / "metrics.json").exists()
    parties.says("coordinator", "service is not running", "run.log")

    parties.kill("west")
    connections = {name: (parties.root / name / "log").read_text().count("Connected") for name in ("north", "south")}
    parties.serve()
    for name, count in connections.items():
        parties.says(name, "Connected", times=count + 1)
    stopped = parties.deploy(*arguments, "deadline=1", check=False)
    assert stopped.returncode == 1 and "west within the deadline" in stopped.stderr
    parties.join("west")
    parties.deploy(*arguments)
    assert_same_model(out, simulated[0], 1e-4)
