"""The form against `client.predict`, by keyboard, and against pages that are not its own."""

import re
import socket
from threading import Thread
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import client
from client.form_page import Scorer, form_app
from client.form_server import form_server
from client.predict import predict
from client.questions import questions_for
from conf.form import Form
from conf.reading import Predict
from data.schema import load_schema
from reporting.wording import percent
from runs.errors import UserError
from tests.reporting.browsing import PHONE, assert_fits, opened
from tests.support import ROOT, read, saved

CHILD = {f"A{n}": "A" for n in range(1, 10)} | {"A10": "E", "A1": "D", "A4": "C", "age": "24,5", "sex": "male"}


@pytest.fixture(scope="module")
def model(demo_run):
    return client.load_model(demo_run[0] / "models" / "logistic")


@pytest.fixture
def address(model):
    with form_server(Form(str(model.folder), None, 0)) as server:
        Thread(target=server.serve_forever, args=[0.02]).start()
        assert server.socket.getsockname()[0] == "127.0.0.1"
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.mark.parametrize("family", ["logistic", "cnn_lstm", "gso_elm", "version1"])
def test_the_form_gives_what_predict_gives(demo_run, tmp_path, family):
    folder = ROOT / "tests/stored/version1/cnn_lstm" if family == "version1" else demo_run[0] / "models" / family
    scorer, generator = Scorer(client.load_model(folder), 0.02), np.random.default_rng(0)

    def answer(question):
        return "" if generator.random() < 0.12 else generator.choice([*question.choices] or ["13", "24,5", "35", "80"])

    people = [{own.name: str(answer(own)) for own in scorer.questions} for _ in range(40)]
    people[0]["age"], people[1]["age"], people[2]["A1"] = "383", "two", "F"
    table = saved(pd.DataFrame(people), tmp_path / "people.csv")
    predict(Predict(model=str(folder), input=str(table), output=str(tmp_path / "out.csv"), prevalence=0.02))
    expected = pd.read_csv(tmp_path / "out.csv")
    assert expected.flag.isna().any() and expected.flag.nunique() == 2
    for answers, row in zip(people, expected.itertuples(), strict=True):
        result = scorer.score(answers)
        for column in ("flag", "probability", "score", "score_flag"):
            ours, theirs = getattr(result, column), getattr(row, column)
            assert ours is None if pd.isna(theirs) else ours == pytest.approx(theirs, abs=1e-6)
        assert bool(result.impossible) == ("impossible" in str(row.problem))
        assert result.is_of_another_age == ("age outside" in str(row.problem))


def test_each_choice_has_the_value_that_a_file_gives_it(tmp_path):
    (schema := tmp_path / "own.yaml").write_text(
        "label: {headers: [y]}\nreversed: [q2, q4]\nitems:\n  q1..q2: {range: [1, 4]}\n"
        "  q3..q4: {answers: {0: [never], 1: [sometimes], 2: [always]}}\n"
    )
    own = load_schema(str(schema))
    questions = questions_for(own, list(own.fields))
    assert [list(q.choices) for q in questions] == [list("1234")] * 2 + [["never", "sometimes", "always"]] * 2
    answers = pd.DataFrame({q.name: np.resize(list(q.choices), 12) for q in questions})
    values = read(saved(answers.assign(y=[0, 1] * 6), tmp_path / "f.csv"), schema).records.values
    assert values.T.tolist() == [[q.value_of(text) for text in answers[q.name]] for q in questions]
    agreeing = questions_for(load_schema("aq10_child"), ["A1", "A2"])
    assert list(agreeing[0].choices) == list(agreeing[1].choices) and agreeing[0].choices != agreeing[1].choices


def test_an_answers_weight_is_how_far_it_moves_the_risk_from_the_usual_answer(model, demo_run):
    scorer = Scorer(model, None)
    result, usual = scorer.score(CHILD), float(demo_run[1]["equation"]["blanks"]["A4"])
    step = logit(result.probability) - logit(scorer.score(CHILD | {"A4": "A"}).probability)
    assert {own.question for own in result.weights[:2]} == {"A1", "A4"}
    weight = next(own for own in result.weights if own.question == "A4")
    assert np.log(weight.odds_ratio) == pytest.approx((1 - usual) * step, abs=1e-3)


def test_a_nurse_scores_a_child_by_keyboard(browser, model, address):
    with opened(browser, address) as page:
        assert_fits(page, PHONE)
        assert "not a diagnosis" in page.inner_text("body") and "synthetic" in page.inner_text("body")
        for item in range(1, 11):
            page.keyboard.press("Tab")
            for _ in range(" ABCDE".index(CHILD[f"A{item}"])):
                page.keyboard.press("ArrowRight")
        page.keyboard.press("Tab")
        page.keyboard.type("383")
        with page.expect_navigation():
            page.keyboard.press("Enter")
        page.wait_for_function("() => document.activeElement.id == 'result'")
        assert page.url == address and "Impossible, so counted as blank: age" in page.inner_text("#result")
        assert page.get_by_label("Age in months").get_attribute("aria-invalid") == "true"

        page.get_by_label("Age in months").fill("24")
        with page.expect_navigation():
            page.keyboard.press("Enter")
        (expected,) = model.predict(pd.DataFrame([CHILD | {"age": "24", "sex": ""}])).itertuples()
        assert page.inner_text("#risk") == percent(expected.probability)
        assert page.inner_text("#flag").startswith("Flagged" if expected.flag else "Not flagged")
        assert "score: 2" in page.inner_text("#score") and "sex" in page.inner_text("#blank")
        assert "A4: C raised the risk" in page.inner_text("#weights")
        assert_fits(page, PHONE)
        assert not page.context.cookies()


def test_blank_and_hostile_answers_get_a_page_and_no_score(model):
    browser = form_app(model).test_client()
    assert "Not scored" in browser.post("/").text
    page = browser.post("/", data=CHILD | dict.fromkeys(["A1", "A2", "A3", "age"], '"><b>nan')).text
    assert "Not scored" in page and "counted as blank: A1, A2, A3, age" in page and "<b>" not in page
    assert 'id="risk"' not in page and browser.post("/", data={"age": "1" * 300_000}).status_code == 413


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://localhost:9"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_the_form_answers_no_other_sites_page(model, headers):
    browser = form_app(model).test_client()
    for response in (browser.get("/", headers=headers), browser.post("/", data=CHILD, headers=headers)):
        assert response.status_code in (400, 403) and "A10" not in response.text
    own = browser.post("/", data=CHILD, headers={"Origin": "http://localhost", "Sec-Fetch-Site": "same-origin"})
    assert 'id="risk"' in own.text and own.headers["Cache-Control"] == "no-store"
    assert "frame-ancestors 'none'" in own.headers["Content-Security-Policy"]


def test_the_server_logs_and_stores_nothing(model, address, tmp_path, monkeypatch, capfd, caplog):
    monkeypatch.chdir(tmp_path)
    before = {file: file.stat().st_mtime_ns for file in model.folder.parents[1].rglob("*")}
    with build_opener(ProxyHandler({})).open(address, b"A1=C&age=31") as response:
        assert re.search(r'name="age" value="31"', response.read().decode())
    assert capfd.readouterr() == ("", "") and not caplog.records and not list(tmp_path.iterdir())
    assert before == {file: file.stat().st_mtime_ns for file in model.folder.parents[1].rglob("*")}


def test_a_port_in_use_gets_a_message(model):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(UserError, match="Choose another with port="):
        form_server(Form(str(model.folder), None, taken.getsockname()[1]))
