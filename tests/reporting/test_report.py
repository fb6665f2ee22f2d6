"""Each kind of report in a browser: on a desktop, on a phone and on paper."""

import shutil
from dataclasses import replace
from functools import partial

import pytest

from client.validation import validate
from conf.validate import Validate
from data.cohort import build_cohort
from evaluation.intervals import Estimate
from evaluation.metrics import Deployment, read_metrics
from exchange.federation import LocalFederation
from learners.scoring import score_at_sites
from reporting.disclosure import withhold_small_counts
from reporting.paper import write_report
from reporting.sweep import compare_runs
from runs.command import compose
from runs.folder import RunFolder
from server.study import FederatedStudy
from tests.reporting.browsing import DESKTOP, PHONE, assert_fits, assert_prints_whole, opened
from tests.support import ALONE, csv_rows, from_file, questionnaire, saved, settings, simulate

HOSTILE = "<script>document.title='run'</script>"
TINY = [*ALONE, "search.population=1", "search.iterations=1", "federation.rounds=2", "data.rows=400", "data.sites=3"]
TINY_FILE = TINY[:-2]


def study(*overrides):
    return lambda out, demo: simulate(out, *TINY, *overrides)


def external(out, demo):
    other = saved(questionnaire(200), out.parent / "other.csv")
    test_set = [
        "evaluation=external",
        "evaluation.data=file",
        f"evaluation.path='{other}'",
        "evaluation.schema=qchat10",
    ]
    simulate(out, *TINY, *test_set)


def masked(out, demo):
    own = settings(*TINY)
    cohort = build_cohort(own)
    federation = LocalFederation(cohort.sites)
    federation.masked = True
    run = FederatedStudy(federation, own, cohort.dataset.schema)
    run.fit(folder := RunFolder(out))
    metrics = run.results(folder, sums := score_at_sites(federation, run.score_task))
    metrics = withhold_small_counts(metrics, run.schema, run.summary, sums, run.statistics[run.plan.final])
    write_report(replace(metrics, deployment=Deployment(federation.sites, masked=True)), out)


def validation(out, demo):
    clinic = saved(questionnaire(300).assign(site=["North", "South", "Łódź"] * 100), out.parent / "clinic.csv")
    validate(
        compose("validate", Validate, [f"model='{demo}'", f"input='{clinic}'", f"out='{out}'", "recalibrate=true"])
    )


def sweep(out, demo):
    for number, change in enumerate(["seed=0", "threshold.risk=0.5", "seed=1"]):
        simulate(out / str(number), *TINY, change)
    (out / "3").mkdir()
    shutil.copy(out / "0" / "config.yaml", out / "3")
    compare_runs(out)


def with_verdict(verdict, difference, out, demo):
    metrics = read_metrics(RunFolder(demo).metrics())
    rule = replace(metrics.main.versus["score_rule"], auc=Estimate(difference, difference - 0.02, difference + 0.02))
    main = replace(metrics.main, versus={"score_rule": replace(rule, verdict=verdict)})
    write_report(replace(metrics, verdict=verdict, models=metrics.models | {"chosen": main}), out)


def cutoff_label(out, demo):
    frame = questionnaire(203)
    frame["class"] = (frame.iloc[:, 1:11].sum(axis=1) >= 3).astype(int)
    frame["site"] = [HOSTILE, "=cmd()"] * 100 + ["tiny"] * 3
    frame["id"] = "=" + frame["id"]
    simulate(out, *from_file(saved(frame, out.parent / "f.csv")), "federation.partition=column", *TINY_FILE)
    for name, column in (("predictions.csv", "site"), ("tables/sites.csv", "\ufeffSite")):
        assert "'=cmd()" in {row[column] for row in csv_rows(out / name)}
    assert all(row["id"].startswith("'=c") for row in csv_rows(out / "predictions.csv"))


KINDS = {
    "nested": (study("evaluation=nested", "evaluation.outer_folds=2"), ["2-fold nested", "fold 2"], ["test_share"]),
    "leave_site_out": (
        study("evaluation=leave_site_out", "federation.partition=source"),
        ["At a new site like these, expect", "Forest plot of AUC", "without synthetic site 3"],
        ["also helped to train", "artificial"],
    ),
    "external": (external, ["tested on other.csv", "Test, positive", "Training, negative"], ["rows aside"]),
    "masked": (masked, ["sent only masked sums", "Characteristics by outcome", "Points to use"], ["By site", "Forest"]),
    "private": (study("data.rows=3000", "privacy.epsilon=3"), ["Private screening study", "budget"], ["By site"]),
    "validation": (validation, ["the adjusted copy", "without training", "Łódź"], ["Training and search", "FedAvg"]),
    "sweep": (sweep, ["differ in seed and threshold.risk", "share their test rows", "unfinished", "synthetic"], []),
    "better": (
        partial(with_verdict, "better", 0.05),
        ["These data support a change", "+0.050 (+0.030"],
        ["does not clearly rank"],
    ),
    "worse": (
        partial(with_verdict, "worse", -0.05),
        ["Keep the questionnaire", "−0.050 (−0.070"],
        ["support a change"],
    ),
    "holdout_that_cannot_tell": (
        partial(with_verdict, "cannot_tell", 0.01),
        ["do not support a change", "test rows like these", "20% of the rows aside", "prevalence of 2%", "GSO-ELM"],
        ["nested cross"],
    ),
    "no_verdict": (cutoff_label, ["No verdict", HOSTILE, "tiny\t< 5\t–"], ["Decision curve", "large enough"]),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_report_reads_on_a_desktop_a_phone_and_paper(browser, demo_run, tmp_path, kind):
    make, present, absent = KINDS[kind]
    (out := tmp_path / "run").mkdir()
    make(out, demo_run[0])
    with opened(browser, (out / "report.html").as_uri()) as page:
        for width in (PHONE, DESKTOP):
            assert_fits(page, width)
            text = page.inner_text("body")
            assert not [own for own in present if own not in text] + [own for own in absent if own in text]
            if kind not in ("private", "sweep"):
                picture = page.locator("#figure-mistakes img").bounding_box()
                assert picture["y"] + picture["height"] < 800
        sections = page.locator("section").evaluate_all("all => all.map(section => '#' + section.id)")
        links = page.locator("nav a").evaluate_all("all => all.map(link => link.hash)")
        assert links == sections or kind == "sweep"
        assert_prints_whole(page, tmp_path / "printed.pdf")
