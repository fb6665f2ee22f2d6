"""Each statistic for a paper, made from sums over sites, against a reference that sees the pooled rows."""

from dataclasses import astuple, replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from dcurves import dca
from scipy import stats
from scipy.special import expit, logit
from statsmodels.stats.meta_analysis import combine_effects
from statsmodels.stats.power import NormalIndPower
from statsmodels.stats.proportion import proportion_confint

from conf.reading import Data
from data.demo import synthetic_cohort
from data.presets import schema_of
from data.site import Site
from data.split_plans import SplitPlan
from data.splitting import Split
from evaluation.characteristics import describe_characteristics
from evaluation.findings import SCORE
from evaluation.heterogeneity import across_sites, random_effects
from evaluation.intervals import Estimate, Z
from evaluation.measures import Setting, TestSums, model_results
from evaluation.metrics import Comparison
from evaluation.outcomes import Grouping, HeldOut, Outcomes, ScoredRows, Scores
from evaluation.sample_size import development_size, r_squared_from_auc, size_for_a_verdict, size_to_learn
from evaluation.summary import summarise
from runs.arrays import add_up

SCHEMA = schema_of(Data(name="demo", root=""))
EVERYONE = Split("all", 0, 2, shares=(1.0,))
NAMES = list("abcde")


def cohort(rows, centre=-1.0, slope=0.7, shift=0.3, visits=1, seed=0):
    """A table of log-odds that are miscalibrated in a known way, and its records. A person's visits share a label."""
    generator = np.random.default_rng(seed)
    records, site = synthetic_cohort(SCHEMA, rows, len(NAMES), seed)
    odds = generator.normal(centre, 1.8, rows)
    labels = (generator.random(rows) < expit(slope * odds + shift + 0.2 * (site - 2))).astype(np.int8)
    person = np.arange(rows).repeat(visits)
    odds = odds[person] + generator.normal(0, 0.3, len(person)) * (visits > 1)
    table = pd.DataFrame({"odds": odds, "label": labels[person], "site": site[person], "person": person})
    return table, replace(records, labels=labels)[person]


def from_sums(table, records):
    """Each site answers both passes on its own rows."""
    grouping, parts = Grouping(NAMES, ()), []
    for index, own in table.groupby("site"):
        rows = HeldOut.of([Site(NAMES[index], SCHEMA, records[own.index.to_numpy()])], (EVERYONE,), NAMES)
        parts.append(ScoredRows(rows, {"m": Scores(own.odds.to_numpy(), own.odds.to_numpy() > 0)}, grouping))
    outcomes = Outcomes(**add_up(part.outcomes() for part in parts))
    variances = add_up(part.auc_variances(outcomes.ranks, outcomes.group_ranks) for part in parts)
    return model_results(SCHEMA, TestSums(["m"], grouping, outcomes, **variances), Setting(None, None))


def last_of(fit):
    return [fit.params.iloc[-1], *fit.conf_int().iloc[-1]]


def ratio_reference(table):
    model = sm.GLM(table.label, table[[]].assign(one=1), sm.families.Poisson(), offset=np.log(expit(table.odds)))
    return np.exp(last_of(model.fit(cov_type="cluster", cov_kwds={"groups": table.person, "use_correction": False})))


def line_references(table, **covariance):
    line, family = sm.add_constant(table.odds), sm.families.Binomial()
    slope = sm.GLM(table.label, line, family).fit(**covariance)
    return last_of(slope), last_of(sm.GLM(table.label, line[["const"]], family, offset=table.odds).fit(**covariance))


@pytest.mark.parametrize(("centre", "slope", "shift"), [(-1, 0.7, 0.3), (-5.3, 1, 0), (4, 1.5, -6)])
def test_calibration_matches_statsmodels(centre, slope, shift):
    table, records = cohort(3000, centre, slope, shift)
    ours = from_sums(table, records)["m"]
    slope, intercept = line_references(table)
    assert astuple(ours.calibration.slope) == pytest.approx(slope, abs=2e-3)
    assert astuple(ours.calibration.intercept) == pytest.approx(intercept, abs=2e-3)
    assert astuple(ours.calibration.observed_expected) == pytest.approx(ratio_reference(table), rel=1e-5)
    assert ours.site_ratios
    for name, ratio in ours.site_ratios.items():
        assert astuple(ratio) == pytest.approx(ratio_reference(table[table.site == NAMES.index(name)]), rel=1e-5)


def test_calibration_intervals_count_people():
    table, records = cohort(1500, slope=0.9, shift=0, visits=3)
    ours = from_sums(table, records)["m"].calibration
    references = line_references(table, cov_type="cluster", cov_kwds={"groups": table.person})
    for estimate, (_, low, high) in zip((ours.slope, ours.intercept), references, strict=True):
        assert estimate.high - estimate.low == pytest.approx(high - low, rel=0.1)
    assert astuple(ours.observed_expected) == pytest.approx(ratio_reference(table), rel=1e-5)


def test_labels_that_a_threshold_parts_have_no_slope():
    table, records = cohort(300)
    table["label"] = (table.odds > 0).astype(np.int8)
    ours = from_sums(table, replace(records, labels=table.label.to_numpy()))["m"].calibration
    assert ours.slope is None and ours.intercept is not None


def test_the_calibration_curve_spreads_a_rare_conditions_cases_over_its_points():
    table, records = cohort(5000, -5.3, 1, 0)
    assert 0.015 < table.label.mean() < 0.025
    curve = from_sums(table, records)["m"].curves["calibration"]
    assert len(curve["rows"]) >= 8 and max(curve["positives"]) < 0.25 * table.label.sum()
    ordered = table.sort_values("odds").assign(point=np.arange(len(curve["rows"])).repeat(np.int_(curve["rows"])))
    points = ordered.assign(risk=expit(ordered.odds)).groupby("point")
    assert curve["observed"] == pytest.approx(points.label.mean().tolist(), abs=1e-5)
    assert curve["predicted"] == pytest.approx(points.risk.mean().tolist(), rel=5e-3)
    low, _ = proportion_confint(points.label.sum(), points.size(), method="wilson")
    assert curve["low"] == pytest.approx(low.tolist(), abs=1e-5)


def test_the_decision_curve_matches_dcurves():
    table, records = cohort(3000)
    curve = from_sums(table, records)["m"].curves["decision"]
    theirs = dca(table.assign(risk=expit(table.odds)), "label", ["risk"], thresholds=curve["threshold"])
    assert curve["net_benefit"] == pytest.approx(theirs[theirs.model == "risk"].net_benefit.tolist(), abs=4e-3)


@pytest.mark.parametrize("seed", range(8))
def test_random_effects_match_statsmodels(seed):
    generator = np.random.default_rng(seed)
    variances = generator.uniform(0.01, 0.2, sites := 3 + 2 * seed)
    values = generator.normal(1, np.sqrt(variances + 0.3 * (seed % 2)))
    ours, theirs = random_effects(values, variances, np.asarray), combine_effects(values, variances, "pm", use_t=True)
    assert astuple(ours.mean) == pytest.approx([theirs.mean_effect_re, *theirs.conf_int()[1]], abs=1e-4)
    assert (ours.tau**2, ours.i_squared) == pytest.approx((theirs.tau2, max(theirs.i2, 0)), abs=1e-4)
    spread = np.sqrt(theirs.tau2 + theirs.var_eff_w_re)
    assert ours.new_site == pytest.approx(stats.t.interval(0.95, sites - 2, theirs.mean_effect_re, spread), abs=1e-3)


def test_the_summary_over_sites_pools_each_sites_delong_auc():
    table, records = cohort(3000)
    logits, variances = [], []
    for _, own in table.groupby("site"):
        pairs = own.odds[own.label == 1].to_numpy()[:, None] > own.odds[own.label == 0].to_numpy()
        auc, variance = pairs.mean(), sum(p.var(ddof=1) / len(p) for p in (pairs.mean(0), pairs.mean(1)))
        logits.append(logit(auc))
        variances.append(variance / (auc * (1 - auc)) ** 2)
    theirs = combine_effects(np.array(logits), np.array(variances), "pm", use_t=True)
    ours = across_sites(from_sums(table, records)["m"], None).auc
    assert astuple(ours.mean) == pytest.approx(expit([theirs.mean_effect_re, *theirs.conf_int()[1]]), abs=5e-4)


def test_a_site_with_a_perfect_auc_stays_in_the_summary_and_a_tiny_one_does_not():
    table, records = cohort(600)
    table.loc[table.site == 0, "label"] = (table.odds > -1).astype(np.int8)
    table.loc[table.site == 1, "label"] = 0
    table.loc[table.index[table.site == 1][:4], "label"] = 1
    results = from_sums(table, replace(records, labels=table.label.to_numpy()))["m"]
    assert results.groups["site"]["a"].auc == 1
    assert across_sites(results, None).auc.sites == 4 and "b" not in results.site_ratios


def test_characteristics_match_pandas():
    table, records = cohort(800)
    sites = [Site(NAMES[index], SCHEMA, records[own.index.to_numpy()]) for index, own in table.groupby("site")]
    summary = add_up(summarise([site], SplitPlan((EVERYONE,), EVERYONE), NAMES[:3]) for site in sites)
    ours, rows = (
        describe_characteristics(SCHEMA, summary, NAMES[:3]),
        pd.DataFrame(records.values, columns=[*SCHEMA.fields]),
    )
    assert list(ours.by_site) == NAMES[:3] and not ours.external
    for profile, own in [
        (ours.by_label["positive"], rows[table.label == 1]),
        (ours.by_site["c"], rows[table.site == 2]),
    ]:
        assert (profile.rows, profile.incomplete) == (len(own), len(own) - len(own.dropna()))
        assert profile.missing == own.isna().sum().loc[lambda blanks: blanks > 0].to_dict()
        assert profile.counts["sex"] == {"female": (own.sex == 0).sum(), "male": (own.sex == 1).sum()}
        scores = np.floor(10 * own[list(SCHEMA.items)].mean(axis=1) + 0.5)
        for name, column in (("age", own.age), (SCORE, scores)):
            assert profile.means[name] == pytest.approx((column.mean(), column.std()), abs=1e-4)
    assert ours.by_label["negative"].counts["A3"]["1"] == rows.A3[table.label == 0].sum()
    dummies = pd.get_dummies(rows, columns=["ethnicity", "respondent"], drop_first=True)
    assert size_to_learn(SCHEMA, summary, None).parameters == dummies.shape[1]


def test_the_rows_to_learn_from_match_pmsampsize():
    """The expected values are from pmsampsize 0.1.0 for Python, which finds R² from an AUC by simulation."""
    size = development_size(24, 0.174, 0.288)
    assert (size.for_shrinkage, size.for_optimism, size.for_prevalence, size.needed) == (623, 662, 221, 662)
    for auc, prevalence, parameters, r_squared, needed in [
        (0.89, 0.174, 24, 0.2908, 660),
        (0.83, 0.018, 30, 0.031, 8559),
        (0.7, 0.5, 10, 0.1206, 696),
        (0.95, 0.4, 3, 0.5455, 369),
    ]:
        ours = development_size(parameters, prevalence, r_squared_from_auc(auc, prevalence))
        assert (ours.r_squared, ours.needed) == pytest.approx((r_squared, needed), rel=0.02)


def test_the_rows_for_a_verdict_match_statsmodels_power():
    rows, error = 252, 0.012
    size = size_for_a_verdict(
        Comparison(n=rows, positives=135, auc=Estimate(*(-0.011 + Z * error * np.array([0, -1, 1]))))
    )
    for difference, ours in ((0.02, size.for_worthwhile), (0.011, size.for_observed)):
        theirs = NormalIndPower().solve_power(difference / (error * rows**0.5), alpha=0.05, power=0.8, ratio=0)
        assert ours == pytest.approx(theirs, abs=1)
