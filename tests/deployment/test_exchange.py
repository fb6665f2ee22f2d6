"""Sums between the coordinator and its sites: exact, checked, and asked again when a site drops off."""

from dataclasses import replace

import numpy as np
import pytest
from flwr.app import Array

from client.deployment import responder
from conf.deployment import DeployedRun
from exchange import messages, wire
from exchange.agreement import Question
from exchange.fixed_point import WORD, from_words, to_words
from exchange.flower_internals import from_bytes, to_bytes
from exchange.refusals import Refusal, Refused
from exchange.tasks import LARGEST_SUM, Statistics
from learners.cnn_lstm.rounds import Trainer
from learners.cnn_lstm.search import cross_validate
from runs.command import compose
from runs.errors import UserError
from tests.deployment.consortium import SPLIT
from tests.support import candidate

BOTH = pytest.mark.parametrize("masking", ["masking=true", "masking=false"])


def test_words_add_up_to_the_sum_at_any_scale():
    generator = np.random.default_rng(0)

    def answers():
        real = generator.normal(size=(3, 50)) * 10.0 ** generator.integers(-12, 9, (3, 50))
        real[0, :2] = LARGEST_SUM, -LARGEST_SUM
        return {"b": {"fine": real, "coarse": real.astype("f")}, "a": {"count": generator.integers(0, 5_000_000, 7)}}

    parts = [answers() for _ in range(50)]
    total = from_words(sum(map(to_words, parts)), parts[0])
    assert list(total) == ["b", "a"] and total["b"]["coarse"].dtype == np.float32
    np.testing.assert_array_equal(total["a"]["count"], sum(part["a"]["count"] for part in parts))
    for name, tolerance in (("fine", 1e-15), ("coarse", 2e-7)):
        exact = sum(part["b"][name].astype(np.longdouble) for part in parts)
        np.testing.assert_allclose(total["b"][name], exact, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("value", [np.nan, np.inf, -1e10, 2**33])
def test_a_site_refuses_what_would_overflow(value):
    with pytest.raises(Refused):
        to_words({"task": {"sum": np.array([0, value])}})


def test_the_masked_sum_is_right_for_tiny_and_huge_sites(consortium):
    sites = consortium(rows=(50, 20_000, 50, 300))
    study = sites.study()
    for name, expected in sites.plain_sum(Statistics(SPLIT), {}).items():
        np.testing.assert_allclose(study.statistics[SPLIT][name], expected, rtol=1e-14, atol=0)
    trainer = Trainer(study.training(SPLIT))
    task, arrays = trainer._task(trainer.job(candidate(batch_size=256)), 1)
    masked, plain = trainer.federation.total(task, **arrays), sites.plain_sum(task, arrays)
    assert masked["rows"].tolist() == plain["rows"].tolist() and masked["rows"].min() > 10_000
    np.testing.assert_allclose(masked["update"] / 10_000, plain["update"] / 10_000, atol=1e-6)


@BOTH
def test_a_diverged_candidate_is_not_malformed(three, masking):
    candidates = [candidate(learning_rate=rate) for rate in (1e38, 1e9, 0.01)]
    trials = cross_validate(Trainer(three.study(masking, "federation.rounds=2").training(SPLIT)), candidates, 1, [])
    assert [trial.may_win for trial in trials] == [False, False, True]


MALFORMED = {
    "another shape": lambda sums: sums.update(folds=Array(np.zeros((2, 2), dtype=int))),
    "another type": lambda sums: sums.update(folds=Array(np.zeros((3, 2), dtype="f"))),
    "a negative count": lambda sums: sums.update(folds=Array(-1 - sums["folds"].numpy())),
    "not a number": lambda sums: sums.update({"age/moments": Array(np.array([np.nan, 0]))}),
    "a part missing": lambda sums: sums.pop("folds"),
    "a part too many": lambda sums: sums.update(more=sums["folds"]),
    "not an array": lambda sums: setattr(sums["folds"], "data", b"junk"),
}


def test_a_malformed_answer_is_refused_by_name(three):
    federation = three.federation("masking=false")
    for change in MALFORMED.values():

        def spoil(site, message, reply, change=change):
            if site != "b" or "statistics" not in (content := from_bytes(reply)):
                return reply
            change(content["statistics"])
            return to_bytes(content)

        three.spoil = spoil
        with pytest.raises(UserError, match="b sent a malformed answer"):
            federation.total(Statistics(SPLIT))


@pytest.mark.parametrize(
    ("change", "message"), [(lambda v: v[:-1], "b sent a malformed"), (lambda v: v[::-1], "is not sound")]
)
def test_a_malformed_masked_vector_is_refused(three, change, message):
    federation = three.federation()
    three.spoil = lambda site, _, reply: change(np.frombuffer(reply, WORD)).tobytes() if site == "b" else reply
    with pytest.raises(UserError, match=message):
        federation.total(Statistics(SPLIT))


@BOTH
@pytest.mark.parametrize("step", ["acceptance", "keys", "sums"])
@pytest.mark.parametrize("answered", [False, True])
def test_a_site_that_restarts_at_any_step_is_asked_again(three, masking, step, answered):
    asked = []

    def restart(site, message, reply):
        asked.append(site)
        if site == "c" and asked.count("c") == ["acceptance", "keys", "sums"].index(step) + 1:
            three.start("c")
            return reply if answered else None
        return reply

    three.spoil = restart
    federation = three.federation(masking)
    for _ in range(2):
        total = federation.total(Statistics(SPLIT))
    np.testing.assert_array_equal(total["folds"], three.plain_sum(Statistics(SPLIT), {})["folds"])
    assert asked.count("c") > 4


@pytest.mark.parametrize("how", ["hangs", "dies"])
def test_a_silent_site_stops_the_run_and_is_named(three, how):
    federation = three.federation()
    federation.remote.patience = 0.1
    three.spoil = lambda site, message, reply: None if site == "b" else reply
    if how == "dies":
        del three.connections["b"]
    with pytest.raises(UserError, match="No answer from b within the deadline"):
        federation.total(Statistics(SPLIT))


def test_no_error_carries_a_sites_text(three, monkeypatch, capsys):
    federation, replies = three.federation(), []
    monkeypatch.setattr(responder, "read_tasks", lambda *_: int("MARKER"))
    three.spoil = lambda site, message, reply: replies.append(reply) or reply
    with pytest.raises(UserError, match="a could not do its part"):
        federation.total(Statistics(SPLIT))
    assert replies == [Refusal.FAILED.code] * 3 and "MARKER" in capsys.readouterr().err  # at the site


def test_a_site_obeys_only_its_coordinator_and_its_own_release(three, monkeypatch):
    federation = three.federation()
    question = wire.encode(Question(federation.agreement.session, 1), messages.request({"s": (Statistics(SPLIT), {})}))
    genuine = wire.signed(question, federation.remote._signing_key)
    for forged in (b"", question, genuine[:-1] + b"?", wire.signed(question, three.sites["b"].key)):
        assert three.sites["a"](forged) == Refusal.UNSIGNED.code
    assert isinstance(three.sites["a"](genuine), bytes)
    monkeypatch.setattr(wire, "RELEASE", b"fedscreen 99\n")
    assert three.sites["b"](genuine) == Refusal.OTHER_RELEASE.code


def test_going_without_masking_takes_everyones_consent(consortium):
    sites = consortium(accept_unmasked=True)
    sites.start("c", accept_unmasked=False)
    with pytest.raises(UserError, match="c does not accept masking=false"):
        sites.federation("masking=false")
    question = wire.encode(Question("", 1), messages.request({"s": (Statistics(SPLIT), {})}))
    assert sites.sites["a"](wire.signed(question, sites.remote()._signing_key)) == Refusal.NO_SESSION.code
    with pytest.raises(UserError, match="Masking needs three sites"):
        sites.run("two", "sites=[a,b]")


def test_a_site_answers_only_for_the_splits_that_it_accepted(three):
    with pytest.raises(UserError, match="a refused a request that is not part of the study"):
        three.federation().total(Statistics(replace(SPLIT, shares=(0.21, 0.79))))
    with pytest.raises(UserError, match="a is too small for this split"):
        three.federation("evaluation.test_share=0.06")


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("federation.participation=0.5", "masking needs federation.participation=1"),
        ("evaluation=external evaluation.data=polish", "a coordinator has none"),
        ("data=toddler", "toddler|no setting data"),
        ("federation.clients=4", "no setting federation.clients"),
    ],
)
def test_settings_that_do_not_fit_a_real_federation_are_refused(setting, message):
    with pytest.raises(UserError, match=message):
        compose("deploy_run", DeployedRun, setting.split())
