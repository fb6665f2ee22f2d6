"""`server.run_study`, against the command that it stands for."""

import pytest

import server
from tests.support import ALONE, SMALL, from_file, questionnaire, saved, simulate

SETTINGS = dict(text.split("=") for text in [*SMALL, *ALONE]) | {"search.iterations": 1}


def test_a_data_frame_gives_the_study_of_its_file_and_shows_itself(browser, tmp_path):
    frame = questionnaire(200).rename(columns={"class": "Wynik"}).replace({"sex": {"f": 2, "m": 1}})
    reading = {"columns": {"label": "Wynik"}, "values": {"sex": {1: "male", 2: "female"}}, "missing": [-999]}
    own = {"evaluation": {"name": "nested", "outer_folds": 2}, "threshold": {"sensitivity": 0.8, "risk": None}}
    result = server.run_study(frame, "qchat10", out=tmp_path / "a, b", data=reading, **own, **SETTINGS)
    typed = ["evaluation=nested", "evaluation.outer_folds=2", "threshold.sensitivity=0.8", "search.iterations=1"]
    expected = simulate(tmp_path / "file", *from_file(saved(questionnaire(200), tmp_path / "f.csv")), *ALONE, *typed)
    assert result.metrics["models"] == expected["models"]
    assert result.report == tmp_path / "a, b" / "report.html" and "the model missed" in repr(result)
    assert result.model.predict(questionnaire(5)).probability.between(0, 1).all()
    with browser.new_page() as page:
        page.set_content(f"<h1>A notebook</h1>{result._repr_html_()}")
        report = page.frame_locator("iframe")
        report.get_by_role("link", name="Methods").click()
        assert report.locator("h1").inner_text() == "Screening study: the data frame"


def test_a_path_works_too_and_bad_arguments_get_a_message(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = server.run_study(saved(questionnaire(120), tmp_path / "my file.csv"), "qchat10", **SETTINGS)
    assert result.metrics["data"]["rows"] == 120 and result.report.parents[1] == tmp_path / "outputs"
    for problem, table, settings in [
        ("no setting rounds", questionnaire(), {"rounds": 3}),
        ("must be a pandas DataFrame", questionnaire().to_numpy(), {}),
        ("table that was given", questionnaire(), {"data": "demo"}),
        ("A10", questionnaire().drop(columns="A10"), {}),
    ]:
        with pytest.raises(server.UserError, match=problem):
            server.run_study(table, "qchat10", **settings)
