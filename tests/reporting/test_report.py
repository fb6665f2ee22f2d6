import shutil

import pytest
from playwright.sync_api import sync_playwright

from reporting.pages import run_page
from reporting.sweep import compare_runs
from runs.folder import RunFolder
from tests.support import ALONE, ROOT, csv_rows, from_file, questionnaire, saved, simulate

HOSTILE = "<script>document.title='run'</script>"


@pytest.fixture(scope="module")
def browser(needs):
    needs(shutil.which("chromium"), "needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def opened(browser, path, width=1200):
    page = browser.new_context(offline=True, viewport={"width": width, "height": 800}).new_page()
    trouble = []
    page.on("request", lambda request: request.url.startswith(("data:", path.as_uri())) or trouble.append(request.url))
    page.on("console", lambda message: trouble.append(message.text))
    page.goto(path.as_uri())
    assert not trouble
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0 && image.alt)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    return page


@pytest.mark.parametrize("width", [360, 1200])
def test_the_page_opens_with_the_answers_and_shows_the_runs_figures(browser, demo_run, width):
    out, metrics = demo_run
    page = opened(browser, out / "report.html", width)
    assert len(page.locator(".answers h3").all()) == 3 and "artificial" in page.inner_text(".answers")
    assert page.locator("img").count() == 8
    text = page.inner_text("body")
    for entry in metrics["models"].values():
        assert "{:.3f} to {:.3f}".format(*entry["intervals"]["auc"]) in text
    for words in ("synthetic", "prevalence of 2%", "TRIPOD+AI", "evaluation=nested", "torch 2.", "female", "months"):
        assert words in text
    assert not {"nan", "None"} & set(text.split())


def test_users_text_stays_text_and_a_cutoff_label_gets_no_verdict(browser, tmp_path):
    frame = questionnaire(203)
    frame["class"] = (frame.iloc[:, 1:11].sum(axis=1) >= 3).astype(int)
    frame["site"] = [HOSTILE, "=cmd()"] * 100 + ["tiny"] * 3
    frame["id"] = "=" + frame["id"]
    arguments = [*from_file(saved(frame, tmp_path / "f.csv")), "federation.partition=column", *ALONE]
    metrics = simulate(tmp_path / "run", *arguments)
    page = opened(browser, tmp_path / "run" / "report.html")
    text = page.inner_text("body")
    assert HOSTILE in text and page.locator("script").count() == 0
    assert "tiny\t< 5\t–" in text
    assert metrics["verdict"] is None and "No verdict" in text and "Decision curve" not in text
    rows = csv_rows(tmp_path / "run" / "predictions.csv")
    assert all(row["id"].startswith("'=c") for row in rows) and "'=cmd()" in {row["site"] for row in rows}


def test_a_sweeps_page_compares_its_runs(browser, demo_run, tmp_path):
    shutil.copytree(demo_run[0], tmp_path / "0")
    simulate(tmp_path / "1", *ALONE, "seed=1")
    (tmp_path / "2").mkdir()
    shutil.copy(tmp_path / "1" / "config.yaml", tmp_path / "2")
    compare_runs(tmp_path)
    page = opened(browser, tmp_path / "report.html", 360)
    assert page.locator("tbody tr").count() == 3 and "unfinished" in page.inner_text("tbody")
    assert "seed" in page.inner_text("thead") and "synthetic" in page.inner_text("body")


@pytest.mark.parametrize("kind", ["cnn_lstm", "gso_elm"])
def test_run_folders_stored_in_format_1_still_make_a_page(kind):
    metrics = RunFolder(ROOT / "tests" / "stored" / "version1" / kind).metrics()
    assert f"{metrics['models'][kind]['auc']:.3f}" in run_page(metrics)
