"""Making a federation, and joining it."""

import io
import zipfile
from pathlib import Path

import pytest

from client.deployment import joining
from conf.deployment import Create, Enrol, Join, Revoke
from conf.reading import Data, Reading
from exchange.documents import Invitation, Request, read_document
from runs.errors import UserError
from server.deployment import administration
from server.deployment.control import empty_bundle
from server.deployment.folder import Roster, create_folder
from tests.support import ROOT, command, questionnaire, saved


@pytest.fixture
def federation(tmp_path):
    return create_folder(Create(str(tmp_path / "federation"), "localhost:1", None, Reading(schema="qchat10")))


def test_the_bundle_holds_nothing_from_the_folder(tmp_path, monkeypatch):
    (tmp_path / "patients.json").write_text("MARKER")
    monkeypatch.chdir(tmp_path)
    assert sorted(zipfile.ZipFile(io.BytesIO(empty_bundle())).namelist()) == [".info/CONTENT", "pyproject.toml"]


def test_enrolment_keeps_names_and_keys_apart(federation, tmp_path, monkeypatch):
    monkeypatch.setattr(joining.SiteNode, "run", lambda _: None)
    monkeypatch.setattr(joining, "stop_on_sigterm", lambda: None)
    table, own = saved(questionnaire(), tmp_path / "f.csv"), str(federation.path)

    def join(name, folder, invitation=federation.invitation_file):
        data = Data(name="file", root="", path=(str(table),))
        joining.join(Join(str(invitation), name, str(tmp_path / folder), False, data, "all", False, 1.0, "cpu"))
        return Enrol(own, str(tmp_path / folder / "request.json"))

    for _ in range(2):
        administration.enrol(first := join("=north", "one"))
    assert (tmp_path / "one" / "key").stat().st_mode & 0o077 == 0 and "PRIVATE" not in Path(first.request).read_text()
    other = create_folder(Create(str(tmp_path / "other"), "example.org:8443", None, Reading(schema="qchat10")))
    assert (other.roster().listen, federation.roster().listen) == ("0.0.0.0:8443", "127.0.0.1:1")
    (tmp_path / "sent.csv").write_text("someone's own")
    refused = {
        "Another site named": lambda: administration.enrol(join("=north", "two")),
        "belongs to the site =north": lambda: join("south", "one"),
        "belongs to another federation": lambda: join("=north", "one", other.invitation_file),
        "answers another invitation": lambda: administration.enrol(join("south", "three", other.invitation_file)),
        "not a fedscreen request": lambda: administration.enrol(Enrol(own, str(other.invitation_file))),
        "not a fedscreen invitation": lambda: join("south", "four", first.request),
        "already has a sent.csv": lambda: join("south", "."),
        "is not empty": lambda: create_folder(Create(own, "localhost:1", None, Reading(schema="qchat10"))),
        "No site named south": lambda: administration.revoke(Revoke(own, "south")),
        "was revoked": lambda: (administration.revoke(Revoke(own, "=north")), administration.enrol(first)),
    }
    for message, action in refused.items():
        with pytest.raises(UserError, match=message):
            action()
    assert federation.roster().revoked == [read_document(Path(first.request), Request)]


def test_a_site_checks_its_file_before_it_makes_a_key(federation, tmp_path):
    frame = questionnaire().drop(columns="A3")
    arguments = [f"invitation={federation.invitation_file}", "name=x", f"data.path={saved(frame, tmp_path / 'f.csv')}"]
    done = command("client.join", *arguments, check=False, cwd=tmp_path)
    assert done.returncode == 1 and "A3" in done.stderr and not (tmp_path / "site").exists()


def test_a_federations_files_in_format_1_still_open():
    folder = ROOT / "tests" / "stored" / "version1" / "federation"
    invitation, request, roster = (
        read_document(folder / f"{kind.__name__.lower()}.json", kind) for kind in (Invitation, Request, Roster)
    )
    assert (invitation.code, request.code) == ("b8c3-c3c7-ea52-212b-fa3c", "61cb-1899-ed74-7f32-32dd")
    assert roster.sites["a"] == request and len(invitation.schema.items) == 10
