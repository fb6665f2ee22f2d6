"""A simulated private study as a user meets it: its folder, its model, its intervals and its words."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from benchmarks.cohorts import Screening
from benchmarks.privacy_cases import Case
from benchmarks.validity import fresh_sample, true_measures
from conf.reading import Data
from conf.settings import Privacy, Threshold
from data.loading import load, load_table
from data.table import from_frame
from evaluation.noisy_counts import Noisy
from evaluation.noisy_measures import NoisyTest, placement_terms
from exchange.federation import LocalFederation
from learners import registry
from learners.registry import calibrated_log_odds
from learners.saved import read_model
from reporting import privacy_words
from runs.errors import UserError
from server.private_study import PrivateStudy
from server.simulation.private_sites import SimulatedPrivateFederation
from server.study import FederatedStudy
from tests.support import ROOT, questionnaire, read, saved, settings, simulate


def study_of(dataset, epsilon, **changes):
    own = replace(settings(), privacy=Privacy(epsilon), **changes)
    return PrivateStudy(SimulatedPrivateFederation(dataset, list("abc"), own), own, dataset.schema, None, True)


def cohort(case, people, folder, spoil=lambda table: table):
    schema = load(settings(*case.write(case.table(50, 0), folder)).data).schema
    return load_table(from_frame(spoil(case.table(people, 1)), "cohort"), schema, Data(name="file", root=""))


def words(study):
    return " ".join(privacy_words.paragraphs(study.metrics, study.metrics.privacy))


@pytest.mark.parametrize(("deliver", "kind"), [("best", "logistic"), ("cnn_lstm", "cnn_lstm")])
def test_a_simulation_gives_a_model_and_says_that_it_is_not_private(tmp_path, deliver, kind):
    metrics = simulate(tmp_path, "privacy.epsilon=3", "data.rows=1200", f"deliver={deliver}")
    privacy, page = metrics["privacy"], (tmp_path / "report.html").read_text(encoding="utf-8")
    assert metrics["delivered"] == read_model(tmp_path).fitted.kind == kind
    assert privacy["untrained"] == ["cnn_lstm"] * (kind == "logistic") and 2.99 < privacy["epsilon_spent"] <= 3
    for side in ("training", "test"):
        assert sum(own["share"] for own in privacy["spending"] if own["side"] == side) == pytest.approx(1)
    assert "NOT private" in page and "95.3% of the time" in page and "Calibration and the threshold" in page
    assert not {"predictions.csv", "trials.csv"} & {file.name for file in tmp_path.iterdir()}
    assert not metrics["data"]["sites"] and metrics["data"]["rows"] != 1200
    assert all(not own["groups"] and not own["confusion"] for own in metrics["models"].values())
    assert "inner folds" not in json.dumps(metrics["models"])


def test_at_epsilon_1_the_model_beats_the_score_and_nears_the_plain_one():
    case = Case.of("demo", 0)
    assert case.private_auc(1) > max(case.plain_auc() - 0.015, case.score_auc() + 0.01)


@pytest.mark.parametrize("rows", [2, 40])
def test_with_too_few_people_the_model_falls_back_on_the_score_and_says_so(tmp_path, rows):
    study = study_of(read(saved(questionnaire(rows), tmp_path / "few.csv")), 0.3)
    fresh = read(saved(questionnaire(500, 1), tmp_path / "fresh.csv")).records
    by_score = roc_auc_score(fresh.labels, fresh.values[:, :10].sum(axis=1))
    assert roc_auc_score(fresh.labels, calibrated_log_odds(study.model.fitted, fresh.values)) > by_score - 0.01
    assert study.metrics.main.auc is study.metrics.main.recall is None and study.metrics.verdict == "cannot_tell"
    assert "mostly noise" in words(study) and "could be hidden" in words(study)


@pytest.mark.parametrize("visits", [False, True])
def test_partial_follow_up_is_corrected_and_the_model_is_calibrated(tmp_path, visits):
    case = Screening(10, 0.2, True, visits=visits, follow_up=True)
    study = study_of(cohort(case, 20_000, tmp_path), 10, threshold=Threshold(sensitivity=0.85))
    values, risks = fresh_sample(case, study.schema, 0)
    odds = calibrated_log_odds(model := study.model.fitted, values)
    auc, recall, specificity = true_measures(odds, odds >= model.decision.threshold, risks)
    main = study.metrics.main
    assert [main.auc, main.recall, main.specificity] == pytest.approx([auc, recall, specificity], abs=0.035)
    assert recall == pytest.approx(0.85, abs=0.04) and study.metrics.data.prevalence == pytest.approx(0.2, abs=0.015)
    assert np.mean(1 / (1 + np.exp(-odds))) == pytest.approx(0.2, abs=0.015) and "Follow-up was partial" in words(study)


def test_where_no_screen_negative_was_assessed_no_sensitivity_is_given(tmp_path):
    case = Screening(10, 0.2)

    def only_screen_positives(table):
        return table.assign(label=table.label.where(table[case.names].sum(axis=1) >= case.cutoff))

    study = study_of(cohort(case, 4000, tmp_path, only_screen_positives), 1)
    assert study.metrics.main.recall is study.metrics.verdict is study.metrics.data.prevalence is None
    assert f"scores of 0 to {case.cutoff - 1}" in words(study)


def test_a_backwards_score_and_a_cut_off_label_are_pointed_out(tmp_path):
    case = Screening(10, 0.5)
    backwards = study_of(cohort(case, 3000, tmp_path, lambda table: table.assign(label=1 - table.label)), 3)
    assert backwards.metrics.verdict is None and "coded backwards" in words(backwards)
    added = cohort(
        case, 3000, tmp_path, lambda table: table.assign(label=1 * (table[case.names].sum(axis=1) >= case.cutoff))
    )
    assert "may be just the questionnaire" in words(study := study_of(added, 3)) and study.metrics.verdict != "better"


@pytest.mark.parametrize("noise", [0.1, 6.0])
def test_intervals_cover_whether_the_sample_or_the_noise_matters_more(noise):
    generator, covered = np.random.default_rng(0), []
    chances = np.array([0.45, 0.1, 0.05, 0.1, 0.04, 0.02, 0.06, 0.18])  # by label, the model's flag and the rule's
    for _ in range(200):
        cells = generator.multinomial(600, chances)
        # The placements' means are 0.8 for the model and 0.76 for the rule.
        placements = [generator.beta(4, 1, (own.sum(), 1)) * [1, 0.95] for own in cells.reshape(2, 4)]
        sums = np.array([placement_terms(own).sum(axis=0) for own in placements])
        noisy = [Noisy(own + generator.normal(0, noise, own.shape), noise) for own in (cells, sums)]
        test = NoisyTest(*noisy, np.array([0.8, 0.76]), np.ones(8))
        model, versus = test.results(0, (0, 0), 0.3, True), test.versus_rule((0, 0), True)
        estimates = [*map(model.estimate, ("auc", "recall", "specificity")), versus.auc, versus.recall]
        truths = [0.8, 0.8, 0.55 / 0.7, 0.04, 0.04 / 0.3]
        covered.append([own.low <= truth <= own.high for own, truth in zip(estimates, truths, strict=True)])
    assert np.mean(covered, axis=0).min() >= 0.91 and np.mean(covered) < 0.985


def test_what_cannot_be_private_is_refused(tmp_path, monkeypatch):
    for wrong, cause in (("evaluation=nested", "needs evaluation=holdout"), ("privacy.delta=0.1", "privacy.delta")):
        with pytest.raises(UserError, match=cause):
            settings("privacy.epsilon=1", wrong)
    with pytest.raises(UserError, match="adds no noise"):
        FederatedStudy(LocalFederation([]), settings("privacy.epsilon=1"), None)
    monkeypatch.setitem(registry.FAMILIES, "toy", registry.FAMILIES["logistic"])
    with pytest.raises(UserError, match="no private way to train 'toy'"):
        simulate(tmp_path, "privacy.epsilon=1", "deliver=toy")
    assert study_of(load(settings().data), 1).metrics.privacy.untrained == ["cnn_lstm", "toy"]


def test_a_plain_study_does_not_load_the_privacy_library():
    code = "import sys, server.simulation.run, client.handlers; sys.exit('opendp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=False).returncode == 0
