"""The coordinator and real site handlers, joined in one process by a grid that can spoil messages."""

import io
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from flwr.app import Array, Error, Message, RecordDict
from flwr.common import bytes_to_ndarray, ndarray_to_bytes
from flwr.common.secure_aggregation.secaggplus_constants import RECORD_KEY_CONFIGS, Key, Stage
from flwr.proto.node_pb2 import NodeInfo
from flwr.supercore.task_identity import TaskIdentity

from client.deployment import joining, protocol, responder, rules
from client.deployment.documents import Invitation, Request, public_pem, read_document
from client.deployment.keys import new_key, read_key
from client.deployment.masking import from_digits, to_digits
from client.deployment.protocol import Refused
from conf.deployment import Create, DeployedRun, Enrol, Join, Revoke
from conf.reading import Data, Reading
from data.loading import load
from data.records import Records
from data.site import Site
from data.split_plans import SplitPlan
from data.splitting import TEST, Split
from exchange import messages
from exchange.tasks import Statistics, Summarise
from learners.cnn_lstm.rounds import Trainer
from learners.cnn_lstm.search import cross_validate
from runs.arrays import add_up
from runs.command import compose
from runs.errors import UserError
from runs.folder import RunFolder
from runs.seeds import digest
from server.deployment import administration, courier
from server.deployment.federation import DeployedFederation
from server.deployment.grid import bundle
from server.deployment.home import Roster, create_home
from server.study import FederatedStudy
from tests.support import ROOT, candidate, command, csv_rows, questionnaire, saved

SPLIT = Split("holdout", 0, 3, (0.2, 0.8))


class Wire:
    """`spoil` may change a site's reply, or lose it by giving None."""

    def __init__(self, folder, rows=(50, 80, 120), accept_unmasked=True):
        TaskIdentity.run_id = TaskIdentity.task_id = TaskIdentity.node_id = 1
        self.home = create_home(Create(str(folder / "federation"), "localhost:1", None, Reading(schema="qchat10")))
        invitation, self.sites, self.replies = self.home.invitation, {}, {}
        for name, count in zip("abcde", rows, strict=False):
            site = Site(name, invitation.schema, load(Data(name="demo", root="", rows=count, seed=count)).records)
            (folder / name).mkdir()
            self.sites[name] = responder.Responder(site, new_key(), invitation, accept_unmasked, folder / name)
        self.roster = {name: Request(name, public_pem(s.key.public_key()), "") for name, s in self.sites.items()}
        self.connections, self.spoil = dict.fromkeys(self.sites, "first"), lambda site, message, reply: reply

    def get_nodes(self):
        return [
            NodeInfo(node_id=ord(name), public_key=self.roster[name].key.encode(), last_activated_at=when)
            for name, when in self.connections.items()
        ]

    def push_messages(self, sent):
        for message in sent:
            message.metadata.__dict__["_message_id"], site = message.object_id, chr(message.metadata.dst_node_id)
            self.replies[message.metadata.message_id] = self.spoil(site, message, self.sites[site](message))
        return [message.metadata.message_id for message in sent]

    def pull_messages(self, ids):
        return [reply for name in ids if (reply := self.replies.pop(name, None))]

    def federation(self, masked, patience=300):
        carrier = courier.Courier(self, read_key(self.home.signing_key), self.roster, patience)
        return DeployedFederation(carrier, self.home.invitation.schema, masked)

    def study(self, masked, *overrides):
        settings = compose("deploy_run", DeployedRun, ["federation.rounds=2", *overrides])
        return FederatedStudy(self.federation(masked), settings, self.home.invitation.schema)

    def plain_sum(self, task, arrays):
        return add_up(task.answer([own.site], arrays) for own in self.sites.values())

    def edit(self, name, change):
        def spoil(site, message, reply):
            content = protocol.unpack(reply.content)
            if site == name:
                change(content)
            return Message(protocol.pack(content), reply_to=message)

        self.spoil = spoil


@pytest.fixture
def wire(tmp_path, monkeypatch):
    monkeypatch.setattr(courier, "ROLL_CALL_SECONDS", 0)
    return Wire(tmp_path)


def test_a_site_gets_a_new_report_when_only_its_test_rows_have_changed(wire, tmp_path):
    study = wire.study(False, "search=none")
    study.fit(folder := RunFolder(tmp_path / "run"))
    searches = study.results(folder, study.test())["searches"]
    tasks = study.summary_task, study.score_task
    delivery = protocol.Delivery("study", list(wire.sites), study.model, study.settings, *tasks, searches)
    own = wire.sites["c"]
    values = own.site.records.values.copy()
    values[own.site.roles(study.plan.final) == TEST, :10] = 0
    changed = Site("c", own.site.schema, Records(values, own.site.records.labels))
    for site in (own.site, own.site, changed):
        wire.sites["c"] = replace(own, site=site)
        wire.federation(masked=False).deliver(delivery)
    reports = [RunFolder(path).metrics()["models"]["cnn_lstm"] for path in (own.folder / "results").iterdir()]
    assert len(reports) == 2 and reports[0]["auc"] != reports[1]["auc"]


def test_digits_add_up_to_the_sum_at_any_scale():
    generator = np.random.default_rng(0)

    def answers():
        real = generator.normal(size=(3, 50)) * 10.0 ** generator.integers(-12, 9, (3, 50))
        return {"b": {"fine": real, "coarse": real.astype("f")}, "a": {"count": generator.integers(0, 5_000_000, 7)}}

    parts = [answers() for _ in range(50)]
    total = from_digits(sum(map(to_digits, parts)), parts[0])
    assert list(total) == ["b", "a"] and total["b"]["coarse"].dtype == np.float32
    np.testing.assert_array_equal(total["a"]["count"], sum(part["a"]["count"] for part in parts))
    for name, tolerance in (("fine", 1e-13), ("coarse", 2e-7)):
        exact = sum(part["b"][name].astype(np.longdouble) for part in parts)
        np.testing.assert_allclose(total["b"][name], exact, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("value", [np.nan, np.inf, -1e10, 2**30])
def test_a_site_refuses_what_flower_would_clip(value):
    with pytest.raises(Refused):
        to_digits({"task": {"sum": np.array([0, value])}})


def test_the_secure_sum_is_right_for_tiny_and_huge_sites(tmp_path):
    wire = Wire(tmp_path, rows=(50, 20_000, 50, 300))
    study = wire.study(masked=True)
    for name, expected in wire.plain_sum(Statistics(SPLIT), {}).items():
        np.testing.assert_allclose(study.statistics[SPLIT][name], expected, rtol=1e-14, atol=0)
    trainer = Trainer(study.training(SPLIT))
    task, arrays = trainer._task(trainer.job(candidate(batch_size=256)), 1)
    masked, plain = trainer.federation.total(task, **arrays), wire.plain_sum(task, arrays)
    assert masked["rows"].tolist() == plain["rows"].tolist() and masked["rows"].min() > 10_000
    np.testing.assert_allclose(masked["update"] / 10_000, plain["update"] / 10_000, atol=1e-6)


def test_a_masked_reply_says_nothing_of_the_sites_size_or_sums(wire):
    federation, seen = wire.federation(masked=True), []
    wire.edit("a", seen.append)
    for _ in range(2):
        federation.total(Statistics(SPLIT))
    first, second = (bytes_to_ndarray(seen[n][RECORD_KEY_CONFIGS][Key.MASKED_PARAMETERS][1]) for n in (2, 6))
    assert (first != second).all() and 0.45 < first.mean() / 2**48 < 0.55
    assert not any(seen[2].array_records.values()) and seen[2]["fitres.num_examples"]["num_examples"] == 1


@pytest.mark.parametrize("masked", [False, True])
def test_a_diverged_candidate_is_not_malformed(wire, masked):
    candidates = [candidate(learning_rate=rate) for rate in (1e38, 1e9, 0.01)]
    trials = cross_validate(Trainer(wire.study(masked).training(SPLIT)), candidates, 1, [])
    assert [trial.may_win for trial in trials] == [False, False, True]


MALFORMED = {
    "another shape": lambda sums: sums.update(folds=Array(np.zeros((2, 2), dtype=int))),
    "another type": lambda sums: sums.update(folds=Array(np.zeros((3, 2)))),
    "a negative count": lambda sums: sums.update(folds=Array(np.full((3, 2), -1))),
    "not a number": lambda sums: sums.update({"age/moments": Array(np.array([np.nan, 0]))}),
    "a part missing": lambda sums: sums.pop("folds"),
    "a part too many": lambda sums: sums.update(more=sums["folds"]),
    "not an array": lambda sums: setattr(sums["folds"], "data", b"junk"),
}


@pytest.mark.parametrize("fault", MALFORMED)
def test_a_malformed_answer_is_refused_by_name(wire, fault):
    federation = wire.federation(masked=False)
    wire.edit("b", lambda content: MALFORMED[fault](content["statistics"]))
    with pytest.raises(UserError, match="b sent a malformed answer"):
        federation.total(Statistics(SPLIT))


@pytest.mark.parametrize(
    ("change", "message"), [(lambda v: v[:-1], "b sent a malformed"), (lambda v: v[::-1], "is not sound")]
)
def test_a_malformed_masked_vector_is_refused(wire, change, message):
    def spoil(content):
        if parts := content[RECORD_KEY_CONFIGS].get(Key.MASKED_PARAMETERS):
            parts[1] = ndarray_to_bytes(change(bytes_to_ndarray(parts[1])))

    federation = wire.federation(masked=True)
    wire.edit("b", spoil)
    with pytest.raises(UserError, match=message):
        federation.total(Statistics(SPLIT))


@pytest.mark.parametrize(("masked", "lost"), [(False, 0), *((True, stage) for stage in range(4))])
def test_a_site_that_restarts_at_any_step_is_asked_again(wire, masked, lost):
    federation, asked = wire.federation(masked), []

    def restart(site, message, reply):
        asked.append(site)
        if site == "c" and asked.count("c") == lost + 1:
            old = wire.sites["c"]
            wire.sites["c"] = responder.Responder(old.site, old.key, old.invitation, True, old.folder)
            wire.connections["c"] = "second"
            return None
        return reply

    wire.spoil = restart
    total = federation.total(Statistics(SPLIT))
    np.testing.assert_array_equal(total["folds"], wire.plain_sum(Statistics(SPLIT), {})["folds"])
    assert asked.count("c") == lost + 1 + (4 if masked else 1)


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("how", ["hangs", "dies"])
def test_a_silent_site_stops_the_run_and_is_named(wire, masked, how):
    federation = wire.federation(masked)
    federation.courier.patience = 0.3
    wire.spoil = lambda site, message, reply: None if site == "b" else reply
    if how == "dies":
        del wire.connections["b"]
    with pytest.raises(UserError, match="No answer from b within the deadline"):
        federation.total(Statistics(SPLIT))


def test_no_error_carries_a_sites_text(wire, monkeypatch, capsys):
    federation, replies = wire.federation(masked=False), []
    monkeypatch.setattr(responder, "read_tasks", lambda *_: int("MARKER"))
    wire.spoil = lambda site, message, reply: replies.append(reply) or reply
    with pytest.raises(UserError, match="a could not do its part"):
        federation.total(Statistics(SPLIT))
    assert len(replies) == 3 and not any(b"MARKER" in reply.deflate() or reply.has_content() for reply in replies)
    assert "MARKER" in capsys.readouterr().err  # at the site
    wire.spoil = lambda site, message, reply: Message(Error(2, "MARKER"), reply_to=message)
    with pytest.raises(UserError) as raised:
        federation.total(Statistics(SPLIT))
    assert "MARKER" not in str(raised.value)


def test_a_site_obeys_only_what_its_coordinator_signed_for_it(wire):
    federation, sent = wire.federation(masked=False), []
    wire.spoil = lambda site, message, reply: sent.append(message) or reply
    federation.total(Statistics(SPLIT))
    other = protocol.pack(messages.request({"statistics": (Statistics(replace(SPLIT, seed=1)), {})}))
    forgeries = [other, RecordDict({**sent[0].content, **other}), sent[1].content]
    forgeries.append(protocol.seal(other, wire.sites["b"].key, "a", wire.sites["a"].fingerprint))
    for content in forgeries:
        assert wire.sites["a"](Message(content, ord("a"), "train")).error.code == protocol.Refusal.UNSIGNED.code


def test_a_site_that_returns_with_other_records_stops_the_run(wire):
    federation, old = wire.federation(masked=True), wire.sites["b"]
    wire.sites["b"] = replace(old, site=replace(old.site, records=old.site.records[np.arange(79)], _roles={}))
    with pytest.raises(UserError, match="b has other records"):
        federation.total(Statistics(SPLIT))


def test_going_without_masking_takes_everyones_consent(tmp_path):
    wire = Wire(tmp_path, accept_unmasked=False)
    with pytest.raises(UserError, match="a does not accept masking=false"):
        wire.federation(masked=False)
    federation = wire.federation(masked=True)
    federation.masked = False  # a coordinator that announces masking and then asks plainly
    with pytest.raises(UserError, match="a does not accept masking=false"):
        federation.total(Statistics(SPLIT))
    assert {line["kind"] for line in csv_rows(tmp_path / "a" / "sent.csv")} == {"refusal", "greeting"}
    del wire.roster["c"], wire.connections["c"]
    with pytest.raises(UserError, match="Masking needs three sites"):
        wire.federation(masked=True)


def test_a_site_refuses_masked_requests_that_single_it_out(wire):
    federation = wire.federation(masked=True)
    schema = digest(wire.home.invitation.schema)
    for task in (
        Summarise(schema, SplitPlan((SPLIT,), SPLIT), ["a", "b", "c"]),
        Statistics(Split("", 0, 3, (), 0, ("b",))),
    ):
        with pytest.raises(UserError, match="told apart"):
            federation.total(task)
    unmask = {Key.STAGE: Stage.UNMASK, Key.ACTIVE_NODE_ID_LIST: [97, 98], Key.DEAD_NODE_ID_LIST: [99]}
    with pytest.raises(Refused):
        rules.check_masking(unmask)
    del wire.connections["c"], federation.courier.nodes["c"]
    with pytest.raises(UserError, match="told apart"):
        federation.totals({"two": (Statistics(SPLIT), {})}, ["a", "b"])


def test_a_site_refuses_a_split_with_a_part_under_five_rows(wire):
    with pytest.raises(UserError, match="a is too small for this split"):
        wire.federation(masked=True).total(Statistics(replace(SPLIT, shares=(0.06, 0.94))))


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("federation.participation=0.5", "masking needs federation.participation=1"),
        ("evaluation=leave_site_out", "needs masking=false"),
        ("evaluation=external evaluation.data=polish", "a coordinator has none"),
        ("data=toddler", "toddler|no setting data"),
        ("federation.clients=4", "no setting federation.clients"),
    ],
)
def test_settings_that_do_not_fit_a_real_federation_are_refused(setting, message):
    with pytest.raises(UserError, match=message):
        compose("deploy_run", DeployedRun, setting.split())


def test_the_bundle_holds_nothing_from_the_folder(tmp_path, monkeypatch):
    (tmp_path / "patients.json").write_text("MARKER")
    monkeypatch.chdir(tmp_path)
    assert sorted(zipfile.ZipFile(io.BytesIO(bundle())).namelist()) == [".info/CONTENT", "pyproject.toml"]


def test_enrolment_keeps_names_and_keys_apart(wire, tmp_path, monkeypatch):
    monkeypatch.setattr(joining.SiteNode, "run", lambda _: None)
    monkeypatch.setattr(joining, "stop_on_sigterm", lambda: None)
    table, home = saved(questionnaire(), tmp_path / "f.csv"), str(wire.home.path)

    def join(name, folder, invitation=wire.home.invitation_file):
        data = Data(name="file", root="", path=(str(table),))
        joining.join(Join(str(invitation), name, str(tmp_path / folder), False, data))
        return Enrol(home, str(tmp_path / folder / "request.json"))

    for _ in range(2):
        administration.enrol(first := join("=north", "one"))
    assert (tmp_path / "one" / "key").stat().st_mode & 0o077 == 0 and "PRIVATE" not in Path(first.request).read_text()
    other = create_home(Create(str(tmp_path / "other"), "example.org:8443", None, Reading(schema="qchat10")))
    assert (other.roster().listen, wire.home.roster().listen) == ("0.0.0.0:8443", "127.0.0.1:1")
    refused = {
        "Another site named": lambda: administration.enrol(join("=north", "two")),
        "belongs to the site =north": lambda: join("south", "one"),
        "belongs to another federation": lambda: join("=north", "one", other.invitation_file),
        "answers another invitation": lambda: administration.enrol(join("south", "three", other.invitation_file)),
        "not a fedscreen request": lambda: administration.enrol(Enrol(home, str(other.invitation_file))),
        "not a fedscreen invitation": lambda: join("south", "four", first.request),
        "is not empty": lambda: create_home(Create(home, "localhost:1", None, Reading(schema="qchat10"))),
        "No site named south": lambda: administration.revoke(Revoke(home, "south")),
        "was revoked": lambda: (administration.revoke(Revoke(home, "=north")), administration.enrol(first)),
    }
    for message, action in refused.items():
        with pytest.raises(UserError, match=message):
            action()
    assert wire.home.roster().revoked == [read_document(Path(first.request), Request)]


@pytest.mark.parametrize(
    ("frame", "message"),
    [(questionnaire(29), "too few to take part safely"), (questionnaire().drop(columns="A3"), "A3")],
)
def test_a_site_checks_its_file_before_it_makes_a_key(wire, tmp_path, frame, message):
    arguments = [f"invitation={wire.home.invitation_file}", "name=x", f"data.path={saved(frame, tmp_path / 'f.csv')}"]
    done = command("client.join", *arguments, check=False, cwd=tmp_path)
    assert done.returncode == 1 and message in done.stderr and not (tmp_path / "site").exists()


def test_a_federations_files_in_format_1_still_open():
    folder = ROOT / "tests" / "stored" / "version1" / "federation"
    invitation, request, roster = (
        read_document(folder / f"{kind.__name__.lower()}.json", kind) for kind in (Invitation, Request, Roster)
    )
    assert (invitation.code, request.code) == ("b8c3-c3c7-ea52-212b-fa3c", "61cb-1899-ed74-7f32-32dd")
    assert roster.sites["a"] == request and len(invitation.schema.items) == 10
