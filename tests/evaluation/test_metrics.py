from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logit
from sklearn import metrics as reference
from statsmodels.stats.proportion import proportion_confint

from conf.settings import Threshold
from data.records import Records
from data.schema import load_schema
from data.score_rule import apply_rule, score_sum
from evaluation.concordance import auc_of
from evaluation.counts import BINS, crosstab, to_bins
from evaluation.intervals import area_under_curve, auc_difference, f1_score, paired_proportions, proportion
from evaluation.measures import Setting, TestSums, model_results
from evaluation.metrics import as_json
from evaluation.outcomes import Grouping, HeldOut, Outcomes, ScoredRows, Scores
from learners.calibration import fit_decision, platt_scaling
from runs.arrays import add_up

SCHEMA = load_schema("qchat10")
GROUPING = Grouping(["a", "b", "c"], (20, 28))


def cohort(seed, rows=400, noise=1.0):
    """The label depends on the score alone; the model sees the score through noise."""
    generator = np.random.default_rng(seed)
    values = np.zeros((rows, 16))
    values[:, :10] = generator.random((rows, 10)) < generator.random((rows, 1)) * 0.8
    values[:, 10], values[:, 11] = generator.integers(12, 37, rows), generator.integers(2, size=rows)
    total = values[:, :10].sum(axis=1)
    labels = (generator.random(rows) < expit(0.7 * (total - 4))).astype(int)
    odds = 0.7 * (total - 4) + noise * generator.normal(size=rows)
    return Records(values, labels), generator.integers(3, size=rows), odds, total


def from_sites(records, site, odds, fold=None, prevalence=None):
    """Both passes at each of three sites, added up."""
    fold = np.zeros(len(records), dtype=int) if fold is None else fold
    rows, scores = HeldOut(SCHEMA, records, fold, fold.max() + 1, site), Scores(odds, odds >= 0)
    parts = [ScoredRows(rows[site == index], {"m": scores[site == index]}, GROUPING) for index in range(3)]
    first = Outcomes(**add_up(part.outcomes() for part in parts))
    second = add_up(part.auc_variances(first.ranks, first.group_ranks) for part in parts)
    results = model_results(
        SCHEMA, TestSums(["m"], GROUPING, first, **second), Setting(prevalence, records.labels.mean())
    )
    return {name: as_json(entry) for name, entry in results.items()}


def delong(labels, *scores):
    """From every pair of a positive and a negative row. Two scores give their difference."""
    wins = [(np.sign(s[labels == 1][:, None] - s[labels == 0]) + 1) / 2 for s in scores]
    pairs = wins[0] - wins[1] if len(wins) == 2 else wins[0]
    return pairs.mean(), np.sqrt(sum(stats.sem(pairs.mean(axis=axis)) ** 2 for axis in (0, 1)))


@pytest.mark.parametrize("seed", range(6))
def test_sums_over_sites_give_scikit_learns_metrics(seed):
    records, site, odds, total = cohort(seed)
    odds *= [1, 0.05, 6][seed % 3]  # timid and overconfident models too
    models, y = from_sites(records, site, odds), records.labels
    for name, score, flags in (("m", odds, odds >= 0), ("score_rule", total, total >= 3)):
        entry = models[name]
        for measure in ("accuracy", "precision", "recall", "f1"):
            assert entry[measure] == pytest.approx(getattr(reference, f"{measure}_score")(y, flags))
        assert entry["specificity"] == pytest.approx(reference.recall_score(y, flags, pos_label=0))
        assert entry["auc"] == pytest.approx(reference.roc_auc_score(y, score), abs=5e-4)
        assert entry["intervals"]["accuracy"] == pytest.approx(
            proportion_confint((flags == y).sum(), len(y), method="wilson")
        )
        auc, error = delong(y, score)
        expected = expit(stats.norm.interval(0.95, logit(auc), error / (auc * (1 - auc))))
        assert entry["intervals"]["auc"] == pytest.approx(expected, abs=1e-3)
        roc = entry["curves"]["roc"]
        assert reference.auc(roc["false_positive_rate"], roc["sensitivity"]) == pytest.approx(auc, abs=2e-3)
        ages, sexes = records.values[:, 10], records.values[:, 11]
        groups = {
            ("site", "b"): site == 1,
            ("sex", "male"): sexes == 1,
            ("age", "20 to under 28 months"): (ages >= 20) & (ages < 28),
        }
        for (by, group), rows in groups.items():
            assert entry["groups"][by][group]["accuracy"] == pytest.approx((flags == y)[rows].mean())
            assert entry["groups"][by][group]["auc"] == pytest.approx(
                reference.roc_auc_score(y[rows], score[rows]), abs=2e-3 if by == "site" else 3e-3
            )
    assert models["m"]["loss"] == pytest.approx(reference.log_loss(y, expit(odds)), rel=1e-3)
    assert models["m"]["brier"] == pytest.approx(reference.brier_score_loss(y, expit(odds)))


@pytest.mark.parametrize("seed", range(4))
def test_paired_differences_match_brute_force(seed):
    records, site, odds, total = cohort(seed)
    y, versus = records.labels, from_sites(records, site, odds)["m"]["versus"]["score_rule"]
    difference, error = delong(y, odds, total)
    assert list(versus["auc"].values()) == pytest.approx(
        [difference, *stats.norm.interval(0.95, difference, error)], abs=5e-4
    )
    for measure, rows in (("accuracy", y >= 0), ("recall", y == 1), ("specificity", y == 0)):
        gains = (((odds >= 0) == y).astype(int) - ((total >= 3) == y))[rows]
        expected = [gains.mean(), *stats.norm.interval(0.95, gains.mean(), stats.sem(gains))]
        assert list(versus[measure].values()) == pytest.approx(expected, abs=5e-3)


@pytest.mark.parametrize("seed", range(3))
def test_auc_ranks_only_pairs_that_one_folds_model_scored(seed):
    records, site, _, total = cohort(seed)
    fold, y = np.arange(400) % 4, records.labels
    # Each fold's model ranks as the score does, at a level of its own.
    models = from_sites(records, site, (total - 4 + 1.5 * fold) / 2, fold)
    pairs = [y[fold == k].sum() * (1 - y[fold == k]).sum() for k in range(4)]
    expected = np.average([reference.roc_auc_score(y[fold == k], total[fold == k]) for k in range(4)], weights=pairs)
    assert models["m"]["auc"] == pytest.approx(expected) == models["score_rule"]["auc"]
    assert reference.roc_auc_score(y, total + 1.5 * fold) < expected - 0.01


@pytest.mark.parametrize("seed", range(3))
def test_weighted_measures_are_scikit_learns(seed):
    records, site, odds, total = cohort(seed)
    y, weights = records.labels, np.where(total >= 3, 1.1, 4.0 + site)
    entry = from_sites(replace(records, weights=weights), site, odds)["m"]
    for measure in ("accuracy", "precision", "recall", "f1"):
        assert entry[measure] == pytest.approx(
            getattr(reference, f"{measure}_score")(y, odds >= 0, sample_weight=weights)
        )
    assert entry["auc"] == pytest.approx(reference.roc_auc_score(y, odds, sample_weight=weights), abs=5e-4)
    assert (entry["n"], entry["confusion"]["tp"]) == (400, (y * (odds >= 0)).sum())


def test_intervals_count_people_and_not_their_rows():
    records, site, odds, _ = cohort(0)
    thrice = np.arange(400).repeat(3)
    once, copied = from_sites(records, site, odds)["m"], from_sites(records[thrice], site[thrice], odds[thrice])["m"]
    assert copied["n"] == 1200
    for measure, interval in once["intervals"].items():
        assert copied["intervals"][measure] == pytest.approx(interval)
    for measure in ("auc", "recall", "specificity"):
        assert copied["versus"]["score_rule"][measure] == pytest.approx(once["versus"]["score_rule"][measure])


def test_two_scores_that_agree_on_every_row_are_not_known_to_be_equal():
    estimate, reach = auc_difference(0.0, 0.0, 12), proportion_confint(0, 12, method="wilson")[1]
    assert [estimate.value, estimate.low, estimate.high] == pytest.approx([0, -reach, reach])


def test_the_decision_curve_is_drawn_at_the_prevalence_that_was_set():
    records, site, odds, total = cohort(0, rows=3000)
    y, models = records.labels, from_sites(records, site, odds, prevalence=0.02)
    weights, risk = np.where(y == 1, 0.02 / y.sum(), 0.98 / (1 - y).sum()), expit(odds + logit(0.02) - logit(y.mean()))
    for name, referred in (("m", lambda t: risk >= t), ("score_rule", lambda _: total >= 3)):
        curve = models[name]["curves"]["decision"]
        for t in (0.01, 0.04, 0.1):
            expected = weights @ (referred(t) * (y - (1 - y) * t / (1 - t)))
            assert curve["net_benefit"][curve["threshold"].index(t)] == pytest.approx(expected, abs=1e-4)


def test_curves_and_predictive_values_match_the_rows():
    records, site, odds, _ = cohort(0, rows=3000)
    entry, y, p = from_sites(records, site, odds)["m"], records.labels, expit(odds)
    benefit = [((p >= t) * (y - (1 - y) * t / (1 - t))).mean() for t in (0.1, 0.3, 0.5)]
    assert [entry["curves"]["decision"]["net_benefit"][i] for i in (4, 14, 24)] == pytest.approx(benefit, abs=0.002)
    precision, recall, _ = reference.precision_recall_curve(y, odds)
    curve = entry["curves"]["precision_recall"]
    assert np.interp(0.8, curve["sensitivity"], curve["precision"]) == pytest.approx(
        precision[recall >= 0.8][-1], abs=0.01
    )
    weights = np.where(y == 1, 0.02 / y.sum(), 0.98 / (1 - y).sum())
    entry = from_sites(records, site, odds, prevalence=0.02)["m"]
    for name, label in (("positive", 1), ("negative", 0)):
        expected = reference.precision_score(y, odds >= 0, pos_label=label, sample_weight=weights)
        assert entry["predictive_values"][name]["value"] == pytest.approx(expected)


def test_intervals_at_the_edges():
    assert proportion(0, 0) is None and paired_proportions(0, 0, 0) is None
    assert (proportion(0, 9).low, proportion(145, 145).high) == (0, 1)
    assert area_under_curve(1.0, 0.0, 20).low == pytest.approx(proportion_confint(20, 20, method="wilson")[0])
    assert auc_difference(np.nan, 0.0, 0) is None


def test_the_f1_interval_covers_the_truth():
    counts = np.random.default_rng(0).multinomial(100, [0.3, 0.15, 0.55], size=2000)
    covered = [(e := f1_score(proportion(tp, tp + errors))).low <= 0.6 / 0.75 <= e.high for tp, errors, _ in counts]
    assert 0.93 < np.mean(covered) < 0.97


def test_the_verdict_follows_the_interval():
    def of(odds, rows=slice(None)):
        return from_sites(records[rows], site[rows], odds[rows])["m"]["versus"]["score_rule"]["verdict"]

    records, site, noisy, total = cohort(0, noise=3)
    assert of(noisy) == "worse" and of(total - 4.0) == "cannot_tell" and of(2.0 * records.labels - 1) == "better"
    assert of(2.0 * records.labels - 1, np.arange(18)) == "cannot_tell"


@pytest.mark.parametrize("seed", range(5))
def test_the_rule_decides_only_what_every_completion_would(seed):
    values = cohort(seed, 60)[0].values
    values[:, :10][np.random.default_rng(seed).random((60, 10)) < 0.2] = np.nan
    scores = apply_rule(SCHEMA, SCHEMA.score, values)
    for row, answers in enumerate(values[:, :10]):
        possible = {np.nansum(answers) + extra >= 3 for extra in range(np.isnan(answers).sum() + 1)}
        assert scores.decided[row] == (len(possible) == 1)
        assert scores.flagged[row] == (possible == {True})
        prorated = score_sum(SCHEMA).prorated(values)[row]
        assert prorated == np.floor(10 * np.nanmean(answers) + 0.5 + 1e-9) and (prorated >= 3) in possible


def test_calibration_recovers_a_known_distortion_and_the_wanted_sensitivity():
    generator = np.random.default_rng(0)
    raw = generator.normal(0, 4, 50_000)
    labels = generator.random(50_000) < expit(0.4 * raw - 1)
    decision = fit_decision(counts := crosstab((2, BINS), labels, to_bins(raw)), counts, Threshold(sensitivity=0.9))
    assert (decision.slope, decision.intercept) == pytest.approx((0.4, -1), abs=0.03)
    assert 0.9 <= (decision.calibrate(raw[labels]) >= decision.threshold).mean() < 0.902


def test_calibration_of_separated_classes_is_finite_and_keeps_them_apart():
    raw = np.array([-9.0, -1, 2, 30] * 50)
    decision = platt_scaling(crosstab((2, BINS), raw > 0, to_bins(raw)))
    assert ((decision.calibrate(raw) >= 0) == (raw > 0)).all() and decision.slope < 20


def test_a_perfect_ranking_has_an_auc_of_exactly_one():
    for negatives in range(1, 60):
        labels = np.arange(negatives + 7) >= negatives
        assert auc_of(np.array([~labels, labels]).astype(int)) == 1


def test_a_difference_over_several_folds_has_twice_the_variance():
    one, several = (auc_difference(0.01, 1e-4, 100, folds) for folds in (1, 5))
    assert several.high - 0.01 == pytest.approx(np.sqrt(2) * (one.high - 0.01))
