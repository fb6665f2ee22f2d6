"""A study from its proposal to its delivery, when sites are absent, small, late or revoked."""

import json
import shutil

import pytest

from client import load_model
from conf.deployment import Coordinator, Deliver, Revoke
from exchange import wire
from exchange.documents import read_document
from exchange.refusals import Refusal
from runs.errors import UserError
from server.deployment import administration, control, delivery, run
from server.study import FederatedStudy
from tests.support import assert_same_model, csv_rows, questionnaire


def test_a_study_does_without_an_absent_site_and_a_small_one_still_gets_its_report(consortium):
    sites = consortium(rows=(50, 80, 120, 12, 60))
    del sites.connections["e"]
    with pytest.raises(UserError, match="No site named x"):
        sites.run("study", "sites=[a,b,x]")
    with pytest.raises(UserError, match="has 2 large enough to train: a, b"):
        sites.run("study", "sites=[a,b,d]")
    metrics = sites.run("study", "sites=[d,c,b,a]")
    assert metrics["data"]["rows"] == 250 and metrics["deployment"]["sites"] == ["a", "b", "c"]
    own = sites.results("d", "study")
    assert_same_model(own, sites.root / "study", 0)
    report = json.loads((own / "metrics.json").read_text())
    assert report["models"]["chosen"]["n"] == len(load_model(own).predict(questionnaire(12, 3))) == 12
    assert {line["kind"] for line in csv_rows(sites.root / "d" / "sent.csv")} == {"acceptance", "receipt"}


def after_the_test(monkeypatch, action):
    results = FederatedStudy.results
    monkeypatch.setattr(FederatedStudy, "results", lambda *call: (results(*call), action())[0])


def test_the_report_does_not_wait_for_delivery_which_can_be_repeated(three, monkeypatch, capsys):
    after_the_test(monkeypatch, lambda: [three.connections.pop(name) for name in "bc"])
    metrics, again = three.run("study"), Deliver(str(three.folder.path), str(three.root / "study"), None, 9)
    assert "has not reached b, which is offline" in capsys.readouterr().err and not (three.root / "b/results").exists()
    with monkeypatch.context() as stopped:
        stopped.setattr(run, "flower_run", control.flower_run)
        assert three.run("study") == metrics and "service is not running" in capsys.readouterr().err
        administration.status(Coordinator(again.folder))
        assert capsys.readouterr().out.count("offline") == 3

    three.start("b")
    three.run("study")
    assert (three.results("b", "study") / "report.html").exists() and len(three.sent("a", "receipt")) == 1
    with pytest.raises(UserError, match="Not delivered to c"):
        delivery.deliver_again(again)
    three.write("c", questionnaire(120, 2).iloc[1:])
    three.start("c")
    delivery.deliver_again(again)
    assert_same_model(three.results("c", "study"), three.root / "study", 0)
    assert not (three.results("c", "study") / "report.html").exists()  # its test rows can no longer be told


class Killed(BaseException):
    pass


def kill():
    raise Killed


def test_a_run_resumes_with_its_own_sites_though_their_sums_round_differently(three, monkeypatch):
    whole = three.run("whole")
    with monkeypatch.context() as once, pytest.raises(Killed):
        after_the_test(once, kill)
        three.run("study")
    three.add("d", questionnaire())
    with pytest.raises(UserError, match="holds a run with seed=0"):
        three.run("study", "seed=1")
    three.write("b", questionnaire(80, 1).iloc[1:])
    with pytest.raises(UserError, match="b has other records"):
        three.run("study")
    three.write("b", questionnaire(80, 1))
    start = FederatedStudy.__init__

    def rounding_otherwise(study, *arguments):
        start(study, *arguments)
        for sums in study.statistics.values():
            sums["age/moments"] *= 1 + 1e-15

    monkeypatch.setattr(FederatedStudy, "__init__", rounding_otherwise)
    assert three.run("study") == whole
    assert [line["state"] for line in csv_rows(three.root / "a" / "studies.csv")] == ["model received"] * 2


def test_revoking_a_site_ends_its_study_at_once(three):
    def revoke_in_place_of_an_answer(site, message, reply):
        if site != "b" or len(three.sent("b", "masked sums")) < 4:
            return reply
        return administration.revoke(Revoke(str(three.folder.path), "b"))

    three.spoil = revoke_in_place_of_an_answer
    with pytest.raises(UserError, match="b was revoked, which ends this study"):
        three.run("study")


def test_fifty_sites_complete_a_study(consortium):
    sites = consortium(rows=[40] * 50)
    assert sites.run("study")["data"]["rows"] == 2000
    assert len(list(sites.root.glob("site */results/*/model/model.json"))) == 50


def test_a_delivery_cannot_write_outside_the_sites_results(three):
    three.run("study")
    payload = read_document(three.root / "study" / delivery.FILE, delivery.Deliveries).payload("a")
    assert payload.count(b'"models":{"logistic"') == 1
    shutil.rmtree(three.root / "a" / "results")
    forged = wire.signed(payload.replace(b'"models":{"logistic"', b'"models":{"../../xy"'), three.remote()._signing_key)
    assert three.sites["a"](forged) == Refusal.FAILED.code and not (three.root / "a" / "results").exists()
