"""A private study at real sites: their noise, their budgets, and what they refuse."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from client.deployment import private_session
from client.deployment.approval import PENDING
from exchange.noise import noise_multiplier
from exchange.private_tasks import STEPS, TOTAL
from exchange.tasks import Statistics
from learners.private.screening import CountScreened
from learners.saved import read_model
from runs.errors import UserError
from server.deployment.federation import DeployedFederation
from server.simulation.private_sites import SimulatedPrivateFederation
from tests.deployment.consortium import SPLIT, Consortium
from tests.support import csv_rows, from_file, questionnaire, saved, simulate


@pytest.fixture(autouse=True)
def few_steps(monkeypatch):
    monkeypatch.setattr("learners.private.regression.STEPS", 8)
    monkeypatch.setattr("learners.private.network.STEPS", 2)


@pytest.fixture
def draws(monkeypatch):
    """The standard deviation, in units of the bound, of each draw of noise that a site would make. It adds none."""
    made = []

    def noting(totals, deviation):
        made.append(deviation / STEPS)
        return totals

    monkeypatch.setattr(private_session, "with_secure_noise", noting)
    return made


def test_real_sites_and_a_simulation_differ_only_in_their_noise(tmp_path, monkeypatch, draws):
    sites = Consortium(tmp_path, monkeypatch, rows=(3, 200, 300))
    asked = ["privacy.epsilon=5", "deliver=cnn_lstm"]
    real = sites.run("real", *asked)
    monkeypatch.setattr(SimulatedPrivateFederation, "_with_seeded_noise", lambda self, totals, deviation: totals)
    pooled = pd.concat(pd.read_csv(tmp_path / f"{name}.csv").assign(site=name) for name in sites.sites)
    data = [*from_file(saved(pooled, tmp_path / "all.csv")), "federation.clients=null"]
    simulated = simulate(tmp_path / "simulated", *data, *asked)
    assert real["models"] == simulated["models"] and real["models"]["chosen"]["auc"] > 0.7
    assert real["privacy"] == simulated["privacy"] | {"seeded": False}
    assert real["deployment"]["sites"] == ["a", "b", "c"]  # the site of three people too


def test_each_site_gets_the_model_and_the_noise_is_new_each_time(tmp_path, monkeypatch):
    sites = Consortium(tmp_path, monkeypatch)
    first, second = (sites.run(out, "privacy.epsilon=1") for out in ("first", "second"))
    assert first["models"]["chosen"]["threshold"] != second["models"]["chosen"]["threshold"]
    kept = sites.results("a", "first")
    assert json.loads((kept / "metrics.json").read_text()) == first
    assert read_model(kept).fitted.decision == read_model(tmp_path / "first").fitted.decision
    assert "NOT private" not in (tmp_path / "first" / "report.html").read_text(encoding="utf-8")
    kinds = {line["kind"] for line in csv_rows(tmp_path / "a" / "sent.csv")}
    assert kinds == {"acceptance", "checksum", "masked sums with noise", "receipt"}
    assert sites.sites["a"].budget.spent == 2


@pytest.mark.parametrize(("rows", "masking", "others"), [((5,) * 3, True, 2), ((5,) * 5, True, 4), ((5, 5), False, 1)])
def test_the_noise_is_whole_without_any_one_sites_part(tmp_path, monkeypatch, draws, rows, masking, others):
    sites = Consortium(tmp_path, monkeypatch, rows, accept_unmasked=True)
    sites.federation("privacy.epsilon=1", f"masking={masking}").total(CountScreened(share=0.25))
    assert len(draws) == len(rows)
    assert np.linalg.norm(draws[:others]) == pytest.approx(2 * noise_multiplier(1, 1e-6))


def test_a_budget_holds_across_studies_and_restarts(tmp_path, monkeypatch):
    sites = Consortium(tmp_path, monkeypatch)
    sites.start("b", max_epsilon=1.5)
    with pytest.raises(UserError, match="b takes part only in private studies"):
        sites.run("plain")
    sites.federation("privacy.epsilon=1.5")  # agreed, but never asked anything
    sites.federation("privacy.epsilon=1").total(CountScreened(share=0.1))
    sites.start("b", max_epsilon=None)
    for greedy in (["privacy.epsilon=0.6"], ["privacy.epsilon=0.5", "privacy.delta=1e-3"]):
        with pytest.raises(UserError, match="b has too little of its privacy budget"):
            sites.federation(*greedy)
    with pytest.raises(UserError, match="only in private studies"):
        sites.federation()
    sites.run("last", "privacy.epsilon=0.5")
    assert sites.sites["b"].budget.spent == 1.5 and not sites.sent("b", "masked sums")
    sites.start("b", max_epsilon="unlimited")
    assert sites.federation().total(Statistics(SPLIT))["folds"].sum() > 0


def test_a_resumed_study_spends_nothing_twice(tmp_path, monkeypatch, draws):
    sites = Consortium(tmp_path, monkeypatch, max_epsilon=1)

    def stop_before_the_fifth_answer_arrives(site, message, reply):
        if len(draws) == 15:
            raise KeyboardInterrupt
        return reply

    sites.spoil = stop_before_the_fifth_answer_arrives
    with pytest.raises(KeyboardInterrupt):
        sites.run("out", "privacy.epsilon=1")
    sites.spoil = lambda site, message, reply: reply
    sites.write("a", questionnaire(49))
    for name in sites.sites:
        sites.start(name)
    privacy = sites.run("out", "privacy.epsilon=1")["privacy"]
    assert len(draws) == 3 * sum(own["answers"] for own in privacy["spending"])
    assert [site.budget.spent for site in sites.sites.values()] == [1, 1, 1]


def test_asking_again_gives_the_same_noise_and_asking_more_is_refused(tmp_path, monkeypatch):
    sites = Consortium(tmp_path, monkeypatch, rows=(20,) * 4, max_epsilon=1)
    proposal, task = sites.proposal("privacy.epsilon=1"), CountScreened(share=0.6)
    first = DeployedFederation(sites.remote(), proposal).total(task)[TOTAL]
    sites.start("a")
    assert (DeployedFederation(sites.remote(), proposal).total(task)[TOTAL] == first).all()
    for more, cause in ((replace(task, step=1), "too little of its privacy"), (Statistics(SPLIT), "does not state")):
        with pytest.raises(UserError, match=cause):
            DeployedFederation(sites.remote(), proposal).total(more)
    # Under the same id but without one site, subtraction would give that site's answer with a part of the noise.
    with pytest.raises(UserError, match="too little of its privacy"):
        DeployedFederation(sites.remote(), replace(proposal, sites=proposal.sites[:3]))


def test_a_plain_study_gets_no_private_task_without_noise(tmp_path, monkeypatch):
    with pytest.raises(UserError, match="not part of the study"):
        Consortium(tmp_path, monkeypatch).federation().total(CountScreened(share=1))


def test_a_person_who_withdraws_is_dropped_without_a_sign(tmp_path, monkeypatch, draws):
    sites = Consortium(tmp_path, monkeypatch)
    federation = sites.federation("privacy.epsilon=1", "evaluation.test_share=0.001")
    before = federation.total(CountScreened(share=0.5))[TOTAL]
    sites.write("a", questionnaire(50)[1:])
    change = before - federation.total(CountScreened(share=0.5, step=1))[TOTAL]
    assert np.count_nonzero(change) == 1 and set(federation.fingerprints.values()) == {""}


def test_a_yes_to_a_private_study_is_no_yes_to_a_less_private_one(tmp_path, monkeypatch):
    sites = Consortium(tmp_path, monkeypatch, approve="ask")
    approval, private = sites.sites["a"].approval, sites.proposal("privacy.epsilon=1")
    assert approval.decide(private, "") is None and (tmp_path / "a" / PENDING).exists()
    approval.hear("yes")
    assert approval.decide(private, "") and approval.decide(sites.proposal("privacy.epsilon=1", "seed=1"), "")
    assert approval.decide(sites.proposal("privacy.epsilon=9"), "") is approval.decide(sites.proposal(), "") is None
