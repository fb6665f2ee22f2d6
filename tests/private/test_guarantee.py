"""The guarantee itself: each person's bound, the accounting, the gradients and an audit."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
import torch
from opacus.accountants.analysis import rdp
from scipy.stats import norm

from benchmarks.privacy_audit import audit, proven_epsilon, without_noise
from conf.reading import Data
from conf.settings import Privacy
from data.loading import load_table
from data.one_row_each import one_row_each
from data.schema import load_schema
from data.table import from_frame
from exchange.noise import epsilon_of, noise_multiplier, with_secure_noise
from exchange.private_tasks import TOTAL
from exchange.refusals import Refusal, Refused
from exchange.tasks import Statistics
from learners.cnn_lstm.network import Network
from learners.private.fitting import PRIVATE_TASKS
from learners.private.network import CANDIDATE, NetworkGradient, gradients_by_person
from learners.private.regression import RegressionGradient
from learners.private.screening import CountScreened
from server.private_study import PrivateStudy
from server.simulation.private_sites import SimulatedPrivateFederation
from tests.learners.test_stack import flat, reference
from tests.support import HEADER, questionnaire, settings

SCHEMA = load_schema("qchat10")


@cache
def private_settings():
    return settings("privacy.epsilon=1", "deliver=cnn_lstm", "evaluation.test_share=0.5")


def dataset_of(frame):
    return load_table(from_frame(frame, "table"), SCHEMA, Data(name="file", root=""))


def federation_of(frame):
    return SimulatedPrivateFederation(dataset_of(frame), list("abc"), private_settings())


def clinic(with_ids):
    """It has several visits, equal rows and people without a label."""
    frame = questionnaire(90).astype(object)
    frame.loc[70:, HEADER[1:]] = [*[0] * 10, 24, "f", "no", "no"]
    frame.loc[:9, "id"], frame.loc[20:29, "class"] = ["c0", "c1"] * 5, None
    return frame if with_ids else frame.drop(columns="id")


@cache
def asked():
    """A study, with the last question of each kind that it asked."""
    federation, questions = federation_of(clinic(True)), {}
    answer = federation.everyone.answer

    def recording(task, arrays):
        questions[type(task)] = task, arrays
        return answer(task, arrays)

    federation.everyone.answer = recording
    return PrivateStudy(federation, private_settings(), SCHEMA, None, True), list(questions.values())


def newcomer(kind, generator):
    label = generator.choice(["yes", "no"])
    rows = {
        "highest": [[*[1] * 10, 120, "m", "yes", "no"]],
        "lowest": [[*[0] * 10, 6, "f", "no", "yes"]],
        "like many others": [[*[0] * 10, 24, "f", "no", label]],
        "blank": [[1, *[None] * 12, label]],
        "unlabelled": [[*[1] * 10, 120, "m", "yes", None]],
        "many visits": questionnaire(200, 1)[HEADER[1:]].to_numpy(),
    }[kind]
    return pd.DataFrame(rows, columns=HEADER[1:], dtype=object).assign(id=f"new {generator.integers(1000)}")


def hostile(arrays, generator):
    """What a coordinator might send in place of the true arrays."""
    wild = [1e6, -1e3, 1e-9, 1e300, np.nan, np.inf]
    return {name: generator.normal(size=own.shape) * generator.choice(wild) for name, own in arrays.items()}


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("with_ids", [True, False])
@pytest.mark.parametrize("kind", ["highest", "lowest", "like many others", "blank", "unlabelled", "many visits"])
def test_one_more_person_moves_no_answer_beyond_its_bound_and_only_on_one_side(kind, with_ids):
    generator, frame, questions = np.random.default_rng([len(kind), with_ids]), clinic(with_ids), asked()[1]
    assert {type(task) for task, _ in questions} == set(PRIVATE_TASKS)
    before = federation_of(frame).everyone.sides
    for _ in range(3):
        rows, place = newcomer(kind, generator)[frame.columns], generator.integers(len(frame))
        joined = pd.concat([frame[:place], rows if with_ids else rows.sample(random_state=generator), frame[place:]])
        after, moved = federation_of(joined).everyone.sides, set()
        for task, true in questions:
            for arrays in (true, hostile(true, generator)):
                old, new = (task.answer([sides[task.side]], arrays)[TOTAL] for sides in (before, after))
                assert np.linalg.norm(new - old) <= 1, task.kind
                moved |= {task.side} if (new != old).any() else set()
        assert len(moved) == 1 or (kind == "unlabelled" and not moved)


def test_only_gradients_are_cut_down_to_their_bound():
    people = federation_of(pd.concat([clinic(True), newcomer("highest", np.random.default_rng(0))])).everyone.sides
    for task, arrays in asked()[1]:
        if not isinstance(task, RegressionGradient | NetworkGradient):
            for site in people.values():
                rows = task.contributions(SCHEMA, site.records, arrays).reshape(len(site.records), -1)
                assert 0 < np.linalg.norm(rows, axis=1).max() <= task.bound(SCHEMA, arrays) + 1e-12, task.kind


@pytest.mark.parametrize("with_ids", [True, False])
def test_the_split_does_not_depend_on_the_order_of_rows_and_parts_equal_ones(with_ids):
    def tables(frame):
        sides = one_row_each(dataset_of(frame), "north", 0, 0.5)
        return [sorted(np.c_[own.values, own.labels].astype(str).tolist()) for own in (sides.training, sides.test)]

    training, test = tables(frame := clinic(with_ids))
    assert [training, test] == tables(frame.sample(frac=1, random_state=0))
    assert len(training) + len(test) == (82 if with_ids else 90)
    commonest = max(training, key=training.count)
    assert training.count(commonest) >= 4 <= test.count(commonest)


def test_a_task_without_a_bound_or_beyond_the_budget_is_refused():
    site = federation_of(clinic(True)).everyone
    site.with_noise = with_secure_noise
    site.answer(CountScreened(share=0.7), {})
    for task, reason in ((Statistics(None), Refusal.UNBOUNDED), (CountScreened(share=0.31), Refusal.OVER_BUDGET)):
        with pytest.raises(Refused) as refused:
            site.answer(task, {})
        assert refused.value.refusal is reason


@pytest.mark.parametrize(("epsilon", "delta"), [(0.3, 1e-6), (1, 1e-6), (1, 1e-9), (10, 1e-5)])
def test_a_whole_studys_epsilon_agrees_with_opacus(epsilon, delta):
    orders = np.geomspace(1.1, 1000, 400)
    for side in ("training", "test"):
        noise = [noise_multiplier(epsilon, delta, task.share) for task in asked()[0].budget.asked if task.side == side]
        losses = sum(rdp.compute_rdp(q=1, noise_multiplier=own, steps=1, orders=orders) for own in noise)
        assert rdp.get_privacy_spent(orders=orders, rdp=losses, delta=delta)[0] == pytest.approx(epsilon, rel=1e-3)
        assert 0.999 * epsilon < epsilon_of(noise, delta) <= epsilon
        # Gaussian mechanisms compose into one, whose δ is known exactly.
        shift = np.sqrt(np.sum(np.array(noise) ** -2))
        assert norm.cdf(shift / 2 - epsilon / shift) - np.exp(epsilon) * norm.cdf(-shift / 2 - epsilon / shift) < delta


@pytest.mark.parametrize("limits", [Privacy(0.01, 1e-15), Privacy(100, 1e-3)])
def test_the_furthest_settings_have_a_noise_level(limits):
    multiplier = noise_multiplier(limits.epsilon, limits.delta)
    assert epsilon_of([multiplier], limits.delta) == pytest.approx(limits.epsilon, rel=1e-4)


@pytest.mark.parametrize("steps", [1, 6, 13])
def test_each_persons_gradient_matches_autograd(steps, monkeypatch):
    monkeypatch.setattr("learners.private.network.STACKED_INPUTS", 4 * steps)
    generator, network = np.random.default_rng(steps), Network(CANDIDATE, steps)
    weights, inputs = generator.normal(0, 0.5, network.size), generator.normal(size=(9, steps))
    labels, offsets = generator.integers(2, size=9), generator.normal(size=9)
    for person, ours in enumerate(gradients_by_person(network, weights, inputs, labels, offsets)):
        model = reference(network, weights)
        logits = model(torch.tensor(inputs[[person]])) + torch.tensor([0, offsets[person]])
        torch.nn.functional.cross_entropy(logits, torch.tensor(labels[[person]])).backward()
        for parameter in model.parameters():
            parameter.data = parameter.grad if parameter.requires_grad else parameter.data
        np.testing.assert_allclose(ours, flat(model), atol=1e-11)


def test_the_regressions_gradients_match_autograd():
    ((task, arrays),) = [question for question in asked()[1] if isinstance(question[0], RegressionGradient)]
    people = federation_of(questionnaire(30)).everyone.sides["training"].records
    design = torch.tensor(np.c_[task.preprocessor.transform(people.values), np.ones(len(people))])

    def losses(coefficients):
        labels = torch.tensor(people.labels).double()
        return torch.nn.functional.binary_cross_entropy_with_logits(design @ coefficients, labels, reduction="none")

    expected = torch.autograd.functional.jacobian(losses, torch.tensor(arrays["coefficients"]))
    ours = task.contributions(SCHEMA, people, arrays | {"directions": 0 * arrays["directions"]})
    np.testing.assert_allclose(ours, expected, atol=1e-12)


def test_an_audit_of_the_secure_noise_does_no_better_than_epsilon_allows():
    # One count with the whole budget is the worst case. The limits are over five standard errors wide.
    evidence = audit(3, 400, ask=lambda federation: federation.total(CountScreened(share=1)))
    allowed = 1 / noise_multiplier(3, 1e-6)
    assert proven_epsilon(evidence) < 3
    assert np.sqrt(evidence.var(axis=1).mean()) == pytest.approx(allowed, rel=0.14)
    assert np.diff(evidence.mean(axis=1))[0] / allowed == pytest.approx(allowed, abs=0.4)


@pytest.mark.parametrize("side", ["training", "test"])
def test_the_audit_tells_whole_studies_apart_once_the_noise_is_removed(side):
    absent, present = audit(1, 1, without_noise, side)[:, 0]
    assert absent < 0 < present <= noise_multiplier(1, 1e-6) ** -2 / 2
    assert proven_epsilon(np.repeat([[absent], [present]], 30, axis=1)) > 1


def test_secure_noise_does_not_come_from_a_seed():
    draws = []
    for _ in range(2):
        np.random.seed(0)  # noqa: NPY002
        draws.append(with_secure_noise(np.zeros(20, np.int64), 1e6).tolist())
    assert draws[0] != draws[1]


def test_the_coordinator_allows_for_as_much_noise_as_the_sites_add():
    for sites, masked in ((1, False), (2, False), (3, True), (20, True)):
        federation = SimulatedPrivateFederation(
            dataset_of(clinic(True)), list(map(str, range(sites))), private_settings()
        )
        budget, site = (
            replace(asked()[0].budget, federation=federation, asked=[]),
            federation.everyone.sides["training"],
        )
        tasks = [CountScreened(share=0.025, step=step) for step in range(40)]
        noise = [budget.ask(task).values - task.answer([site], {})[TOTAL] for task in tasks]
        expected = noise_multiplier(1, 1e-6, 0.025) * np.sqrt(sites / (sites - 1) if masked else sites)
        assert budget.deviation(0.025) == pytest.approx(expected) and np.std(noise) == pytest.approx(expected, rel=0.06)
