"""A real coordinator and three sites, each a process with its own folder, over TLS on loopback."""

import json
import os
import re
import shutil
import ssl
import subprocess
import sys
import sysconfig
from contextlib import suppress
from dataclasses import replace

import httpx
import numpy as np
import psutil
import pytest
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from flwr.superlink.main import create_app
from scipy.stats import chisquare

from client import load_model
from conf.deployment import DeployedRun
from data.site import Site
from exchange import messages, wire
from exchange.agreement import Acceptance, Agreement, Question, Start, digest_of
from exchange.documents import Request
from exchange.fixed_point import WORD, to_words
from exchange.flower_internals import RuntimeApi
from exchange.keys import new_key, public_pem
from exchange.tasks import Statistics
from learners.cnn_lstm.rounds import Trainer
from reporting.small_counts import is_small
from runs.arrays import add_up
from runs.command import compose
from runs.errors import UserError
from server.app_config import app_config
from server.deployment.control import flower_run
from server.deployment.federation import DeployedFederation
from server.deployment.folder import open_folder
from server.deployment.run import propose, run_study
from server.deployment.serving import FLEET_CALLS, find_nginx
from server.deployment.sites import RemoteSites
from server.services import free_port
from server.study import FederatedStudy
from tests import support
from tests.deployment.consortium import SPLIT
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
STUDY = ["federation.rounds=2", "search.population=3", "search.iterations=2", "model.hidden=[8,16]", "model.filters=8"]


class Parties:
    def __init__(self, root):
        self.root, self.port, self.running = root, free_port(), {}
        self.coordinator = root / "coordinator"
        self.coordinator.mkdir()
        (self.coordinator / "patients.json").write_text(json.dumps(MARKER))
        self.deploy("create", f"address=localhost:{self.port}", "data.schema=qchat10")
        self.folder = open_folder(str(self.coordinator / "federation"))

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
            shutil.copy(invitation or self.folder.invitation_file, folder / "invitation.json")
        arguments = ["invitation=invitation.json", f"name={name}", f"data.path={name}.csv", "accept_unmasked=true"]
        return self.start(name, "-m", "client.join", *arguments, *["approve=all"] * (name != "south"))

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
    run = parties.start("coordinator", *held_after(1, "server.deploy"), "run", *STUDY, "out=masked", log="run.log")
    parties.says("south", "To accept:")  # it has no terminal
    shown = command("client.approve", cwd=parties.root / "south").stdout
    assert all(site.code in shown for site in parties.folder.roster().sites.values()) and "rounds=2" in shown
    command("client.approve", re.search(r"accept=\S+", shown)[0], cwd=parties.root / "south")
    parties.says("coordinator", "Held", "run.log")
    parties.kill("south")
    parties.running["west", "log"].suspend()  # so that the study cannot go on before south is back
    release(run)
    parties.join("south")
    parties.says("south", "Connected")
    parties.running["west", "log"].resume()
    assert run.wait() == 0
    for text in ("expect about", "Lost touch with south", "Their sums were masked"):
        parties.says("coordinator", text, "run.log")

    (folder, expected), out = simulated, parties.coordinator / "masked"
    assert_same_model(out, folder, 1e-4)
    metrics = json.loads((out / "metrics.json").read_text())
    assert metrics["data"]["rows"] == sum(ROWS.values()) and len(csv_rows(out / "trials.csv")) == 6
    assert not metrics["data"]["sites"] and "site" not in metrics["models"]["cnn_lstm"]["groups"]
    for name, entry in expected["models"].items():
        assert metrics["models"][name]["auc"] == pytest.approx(entry["auc"], abs=1e-3)
        shown = entry["confusion"] if not is_small(list(entry["confusion"].values())) else None
        assert metrics["models"][name]["confusion"] == shown
    for name in ROWS:
        (own,) = (parties.root / name / "site" / "results").glob("masked-*")
        assert_same_model(own, out, 0)
        assert load_model(own).predict(questionnaire(5))["probability"].between(0, 1).all()
        confusion = json.loads((own / "metrics.json").read_text())["models"]["cnn_lstm"]["confusion"]
        assert confusion == expected["models"]["cnn_lstm"]["groups"]["site"][name]["confusion"]
        assert f"on the rows of {name} alone" in (own / "report.html").read_text()
        assert parties.sent(name, "masked sums") and not parties.sent(name, "unmasked sums")


def test_no_marker_leaves_a_site_even_without_masking(parties, simulated, monkeypatch):
    seen, replies = [], RuntimeApi.replies
    monkeypatch.setattr(RuntimeApi, "replies", lambda *call: seen.extend((got := replies(*call)).values()) or got)
    monkeypatch.chdir(parties.coordinator)
    before = len(parties.sent("west", "unmasked sums"))
    metrics = run_study(compose("deploy_run", DeployedRun, [*STUDY, "masking=false", "out=plain"]))
    assert_same_model(parties.coordinator / "plain", simulated[0], 1e-4)
    for name, own in simulated[1]["data"]["sites"].items():
        assert metrics["data"]["sites"][name] in (own, own | {"test": None})
    logged = [int(line["bytes"]) for line in parties.sent("west", "unmasked sums")[before:]]
    assert len(logged) > 20 and set(logged) <= set(map(len, seen)) and len(seen) == 3 * (len(logged) + 3)
    files = [file for file in parties.coordinator.rglob("*") if file.is_file() and file.name != "patients.json"]
    assert {"superlink.log", "nginx.log", "metrics.json"} <= {file.name for file in files}
    assert not any(MARKER.lower().encode() in text.lower() for text in seen + [file.read_bytes() for file in files])


@pytest.fixture
def coordinator(parties):
    """A line to the real sites for a coordinator of the test's own, and a proposal of the default study."""
    sites = list(parties.folder.roster().sites.values())
    with flower_run(parties.folder) as api:
        yield RemoteSites(api, parties.folder, sites, 300), propose(compose("deploy_run", DeployedRun, []), sites)


def sites_of(parties):
    return [Site.from_dataset(name, support.read(parties.root / name / f"{name}.csv")) for name in ROWS]


def test_sites_see_through_a_misbehaving_coordinator(parties, coordinator):
    remote, proposal = coordinator
    start, own_key = Start(proposal, "00"), new_key()

    def ask(payload, sites=ROWS):
        return remote.retrying(sites, lambda: remote.ask(dict.fromkeys(sites, payload)))

    def accepted(start, sites=ROWS):
        return [wire.Decoded.of(reply).header(Acceptance) for reply in ask(wire.encode(start), sites).values()]

    north, south, west = accepted(start)
    swapped = replace(west, mask_key=north.mask_key[::-1])
    invented = replace(swapped, site="x").signed(own_key, digest_of(start))
    (of_another_study,) = accepted(Start(replace(proposal, id="01"), "00"), ["west"])
    for acceptances in (
        [north, south, swapped],
        [north, south, swapped.signed(own_key, digest_of(start))],
        [north, south, replace(west, shares_totals=True)],
        [north, south, of_another_study],
        [north, south, west, invented],
        [north, south, invented],
        [north, south, south],
        [north, south],
    ):
        with pytest.raises(UserError, match="south refused a list of sites or keys"):
            ask(wire.encode(Agreement(acceptances)), ["south"])

    # A proposal that names an invented site, or leaves a true one out, goes to the manager again.
    ghost = Request("x", public_pem(own_key), parties.folder.invitation.code)
    for sites, shown in (([*proposal.sites[:2], ghost], ghost.code), (proposal.sites[:2], proposal.sites[0].code)):
        pending = parties.root / "south" / "site" / "pending.json"
        pending.unlink(missing_ok=True)
        payload = wire.signed(wire.encode(Start(replace(proposal, sites=sites), "00")), remote._signing_key)
        remote.api.send({remote.online()["south"].node_id: payload}, 60)
        wait_until(pending.exists)
        assert shown in pending.read_text() and "west" not in pending.read_text()

    agreement = Agreement(accepted(start))
    ask(wire.encode(agreement))

    def question(counter, name="statistics"):
        return wire.encode(Question(agreement.session, counter), messages.request({name: (Statistics(SPLIT), {})}))

    def words(*asked):
        return np.array([np.frombuffer(reply, WORD) for reply in ask(*asked).values()])

    plain = np.array([to_words({"": Statistics(SPLIT).answer([site], {})}) for site in sites_of(parties)])
    first, second = words(question(1)), words(question(2))
    for masked in (first, second):
        np.testing.assert_array_equal(masked.sum(axis=0), plain.sum(axis=0))
    for alone in (first[0], first[0] - second[0], first[0] + first[1]):
        assert chisquare(np.bincount(alone.view(np.uint8), minlength=256)).pvalue > 1e-9
    assert chisquare(np.bincount(plain[0].view(np.uint8), minlength=256)).pvalue < 1e-9
    for reused in (question(2, "other"), question(2), question(1), wire.encode(agreement)):
        with pytest.raises(UserError, match="north refused a request whose counter"):
            ask(reused, ["north"])
    # Under one counter, the masks for different requests do not cancel.
    mixed = words(question(3), ["north"]).sum(axis=0) + words(question(3, "other"), ["south", "west"]).sum(axis=0)
    assert (mixed != plain.sum(axis=0)).all()


def test_the_masked_sum_is_right_for_the_largest_default_generation(parties, coordinator):
    study = FederatedStudy(DeployedFederation(*coordinator), coordinator[1].settings, parties.folder.invitation.schema)
    trainer, largest = Trainer(study.training(study.plan.final)), {"filters": 32, "hidden": 64, "batch_size": 64}
    jobs = [trainer.job(support.candidate(**largest, dropout=number / 20)) for number in range(10)]
    tasks = {str(number): trainer._task(job, 1) for number, job in enumerate(jobs)}
    masked = trainer.federation.totals(tasks)
    assert int(parties.sent("west", "masked sums")[-1]["bytes"]) > 5e6
    sites = sites_of(parties)
    for name, (task, arrays) in tasks.items():
        plain = add_up(task.answer([site], arrays) for site in sites)
        assert masked[name]["rows"].tolist() == plain["rows"].tolist() and np.abs(plain["update"]).max() > 1
        np.testing.assert_allclose(masked[name]["update"], plain["update"], rtol=1e-6, atol=2e-6)


def test_the_public_port_serves_only_what_a_site_needs(parties, tmp_path):
    trust = ssl.create_default_context(cafile=parties.folder.authority)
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
        link = f'address = "localhost:{port}"\nroot-certificates = "{parties.folder.authority}"'
        (tmp_path / "config.toml").write_text(f'[superlink]\ndefault = "own"\n[superlink.own]\n{link}\n')
        line = [f"{sysconfig.get_path('scripts')}/flwr", *arguments]
        done = subprocess.run(line, env=os.environ | {"FLWR_HOME": str(tmp_path)}, cwd=tmp_path, capture_output=True)
        return done.returncode

    assert flwr(parties.folder.port_file.read_text(), "list") == 0  # so the refusals are nginx's
    for arguments in (["list"], ["run", "app"], ["supernode", "register", "key.pub"]):
        assert flwr(parties.port, *arguments) != 0
    service = parties.running["coordinator", "log"]
    everyone = [*service.children(recursive=True), *(parties.running[name, "log"] for name in ROWS)]
    listening = {c.laddr for p in everyone for c in p.net_connections() if c.status == psutil.CONN_LISTEN}
    assert listening == {("127.0.0.1", parties.port), ("127.0.0.1", int(parties.folder.port_file.read_text()))}


def test_a_wrong_authority_and_an_unenrolled_copied_or_revoked_key_are_refused(parties):
    parties.deploy("create", f"address=localhost:{parties.port}", "data.schema=qchat10", "folder=../impostor")
    misled = parties.join("misled", parties.root / "impostor" / "invitation.json")
    parties.join("late")
    assert misled.wait() == 1
    parties.says("misled", "does not have the invitation's certificate")
    parties.says("late", "refuses this site's key")
    assert "late" not in parties.deploy("status").stdout
    parties.enrol("late")
    parties.says("late", "Connected")
    shutil.copytree(parties.root / "late", parties.root / "copy")
    arguments = ["invitation=invitation.json", "name=late", "data.path=late.csv"]
    parties.start("copy", "-m", "client.join", *arguments)
    parties.says("copy", "key is already online")
    parties.kill("copy")
    parties.deploy("revoke", "site=late")
    parties.says("late", "refuses this site's key", times=2)
    states = dict(line.split()[:2] for line in parties.deploy("status").stdout.splitlines() if "-" in line)
    assert states == {"late": "revoked", **dict.fromkeys(ROWS, "online")}


def test_a_sites_refusal_and_an_unreadable_reply_reach_the_user_by_name(parties, monkeypatch):
    arguments = [*STUDY, "masking=false", f"folder={parties.folder.path}", f"out={parties.root / 'refused'}"]
    with pytest.raises(UserError, match="west is too small for this split"):
        run_study(compose("deploy_run", DeployedRun, [*arguments, "evaluation.test_share=0.06"]))
    monkeypatch.setattr("exchange.flower_internals._download", lambda *_: {}["not an object of Flower's"])
    with pytest.raises(UserError, match="sent a malformed answer"):
        run_study(compose("deploy_run", DeployedRun, arguments))


def test_a_run_outlasts_a_dead_site_and_a_killed_coordinator(parties, simulated):
    arguments, out = ["run", *STUDY, "out=resumed"], parties.coordinator / "resumed"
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
    settings = compose("deploy_run", DeployedRun, [*STUDY, f"folder={parties.folder.path}", f"out={out}"])
    with pytest.raises(UserError, match="west within the deadline"):
        run_study(replace(settings, deadline=0.1))
    parties.join("west")
    run_study(settings)
    assert_same_model(out, simulated[0], 1e-4)
