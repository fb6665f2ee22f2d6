"""A site's say: which studies it joins, whose totals are seen, and how much memory a study takes."""

import re
from dataclasses import replace

import pytest

from client.deployment.approval import approve
from conf.deployment import Approve
from exchange import messages, wire
from exchange.agreement import Acceptance, Agreement, Question, Start
from exchange.refusals import Refusal
from learners.cnn_lstm.rounds import Trainer
from learners.cnn_lstm.tasks import Train
from runs.errors import UserError
from server.deployment.federation import DeployedFederation
from tests.deployment.consortium import SPLIT
from tests.support import candidate, questionnaire


def manager(sites, capsys, answer):
    """Answers at site a with the command that the site shows. Gives the texts that were answered."""
    folder, seen = str(sites.root / "a"), []

    def look():
        capsys.readouterr()
        approve(Approve(folder, None, None))
        if code := re.search(r"accept=(\S+)", text := capsys.readouterr().out):
            seen.append(text)
            approve(Approve(folder, **{"accept": None, "refuse": None, answer: code[1]}))

    sites.meanwhile = look
    return seen


def test_a_manager_is_asked_once_for_each_list_of_sites(consortium, capsys):
    sites = consortium()
    sites.start("a", approve="ask")
    with pytest.raises(UserError, match="No answer from a"):
        sites.federation(patience=0.1)
    assert not (sites.root / "a" / "ledger.jsonl").read_text()
    seen = manager(sites, capsys, "accept")
    sites.federation()
    for text in ("study-", "federation.rounds=1", "GB of memory", *(s.request.code for s in sites.sites.values())):
        assert text in seen[0]
    sites.start("a")
    sites.federation("seed=1")
    assert len(seen) == 1
    sites.add("d", questionnaire())
    seen = manager(sites, capsys, "refuse")
    for _ in range(2):
        with pytest.raises(UserError, match="a has declined this study"):
            sites.federation()
    assert len(seen) == 2 and len(sites.sent("a", "acceptance")) == 2


def test_with_approve_each_a_study_is_accepted_once_even_if_the_site_restarts(consortium, capsys):
    sites = consortium()
    sites.start("a", approve="each")
    seen = manager(sites, capsys, "accept")
    for overrides, asked in (([], 1), ([], 1), (["seed=1"], 2)):
        sites.federation(*overrides)
        sites.start("a")
        assert len(seen) == asked
    sites.run("study")
    assert len(seen) == 2
    sites.federation()
    assert len(seen) == 3


def test_an_answer_counts_only_for_the_proposal_that_was_shown(consortium, capsys):
    sites = consortium()
    sites.start("a", approve="ask")
    site, key = sites.sites["a"], sites.remote()._signing_key
    shown, swapped = (replace(sites.proposal(), title=title) for title in ("one", "two\n  fake site"))
    first, second = (wire.signed(wire.encode(Start(proposal, "")), key) for proposal in (shown, swapped))
    site.approval.hear("yes")
    assert site(first) is None
    code = re.search(r"accept=(\S+)", capsys.readouterr().err)[1]
    assert site(second) is None and "\n  fake" not in capsys.readouterr().err
    with pytest.raises(UserError, match="No study with the code"):
        approve(Approve(str(site.folder), code, None))
    for typed in ("yes", "perhaps"):
        site.approval.hear(typed)
        assert site(second) is None
    site.approval.hear("Yes\n")
    assert wire.Decoded.of(site(second)).header(Acceptance).trains


def test_a_site_refuses_a_list_without_itself_or_with_a_site_twice(three):
    proposal, key = three.proposal(), three.remote()._signing_key
    a, b, c = proposal.sites
    for listed in ([b, c], [a, b, b], [a, b, replace(b, name="x")], [replace(a, key=c.key), b]):
        message = wire.signed(wire.encode(Start(replace(proposal, sites=listed), "")), key)
        assert three.sites["a"](message) == Refusal.WRONG_SITES.code


def test_a_site_refuses_to_mask_with_only_one_other(three, monkeypatch):
    monkeypatch.setattr("server.deployment.federation.require_enough", lambda *_: None)
    proposal = three.proposal()
    with pytest.raises(UserError, match="a refused a request that would show"):
        DeployedFederation(three.remote(), replace(proposal, sites=proposal.sites[:2]))


@pytest.mark.parametrize(
    ("sharing", "named"), [("", ""), ("b", "b"), ("bd", "bd"), ("bde", "bd"), ("abde", "ab"), ("abcde", "abcde")]
)
def test_the_unnamed_sites_are_none_or_at_least_three(sharing, named):
    agreement = Agreement([Acceptance(site, "", site != "f", site in sharing) for site in "abcdef"])
    assert agreement.named(masked=True) == list(named)


def test_results_by_site_come_only_from_sites_that_share(consortium, monkeypatch):
    sites = consortium(rows=(200, 60, 70, 300))
    sites.start("d", share_totals=True)
    by_site = sites.run("shared")["data"]["sites"]
    assert list(by_site) == ["d"] and by_site["d"]["rows"] == 300
    with pytest.raises(UserError, match="These have not: a, b, c"):
        sites.federation("evaluation=leave_site_out")

    # The sites enforce this, whatever the coordinator thinks.
    study = sites.study()
    for named in (["a"], ["a", "d"], ["b"]):
        with pytest.raises(UserError, match="a refused a request that would show"):
            study.federation.total(replace(study.summary_task, sites=named))
    start = Start(sites.proposal("evaluation=leave_site_out"), "")
    remote = sites.remote()
    replies = remote.retrying("abcd", lambda: remote.ask(dict.fromkeys("abcd", wire.encode(start))))
    agreement = wire.encode(Agreement([wire.Decoded.of(reply).header(Acceptance) for reply in replies.values()]))
    refusals = {site(wire.signed(agreement, remote._signing_key)) for site in sites.sites.values()}
    assert refusals == {Refusal.SINGLED_OUT.code}


def test_leaving_a_site_out_is_the_same_with_masks_when_all_share(consortium):
    sites = consortium(share_totals=True, accept_unmasked=True)
    masked, plain = (sites.run(flag, "evaluation=leave_site_out", f"masking={flag}") for flag in ("true", "false"))
    assert list(masked["data"]["sites"]) == ["a", "b", "c"] and masked["data"] == plain["data"]
    assert masked["models"]["logistic"]["auc"] == pytest.approx(plain["models"]["logistic"]["auc"], abs=1e-4)


def test_a_site_limits_memory_by_the_settings_and_by_what_is_really_asked(three):
    with pytest.raises(UserError, match="a does not give a study this much memory"):
        three.federation("model.hidden=1024", "model.filters=1024", "model.conv_layers=8")
    trainer = Trainer(three.study().training(SPLIT))
    task, arrays = trainer._task(trainer.job(candidate()), 1)
    greedy = replace(task, candidate=candidate(hidden=1024, filters=1024, conv_layers=8, kernel=31))
    question = wire.encode(Question(trainer.federation.agreement.session, 99), messages.request({"": (greedy, arrays)}))
    for message in (wire.signed(question, trainer.federation.remote._signing_key), None):
        assert three.sites["a"](message) == Refusal.TOO_MUCH_MEMORY.code


def test_a_site_trains_on_its_own_device(three, monkeypatch):
    devices, answer = [], Train.answer
    monkeypatch.setattr(Train, "answer", lambda task, *call: devices.append(task.device) or answer(task, *call))
    trainer = Trainer(three.study("device=cuda").training(SPLIT))
    trainer.advance([trainer.job(candidate())], 1)
    assert devices == ["cpu"] * 4
