"""Kept reading settings apply when asked for, and at a site only to the files that they came with."""

import pytest

from conf.reading import Check
from data.check import check
from data.kept import keep_at_site, site_reading, with_kept
from runs.errors import UserError
from tests.data.clinic import SCHEMA, answers, as_csv, assert_read, coded, read_with, settings_from

FRAME = answers()
CODING = "data.values={items: {1: yes, 2: no}, label: {1: yes, 2: no}}"


def test_check_keeps_settings_for_the_next_file(tmp_path):
    (tmp_path / "s.yaml").write_text(SCHEMA)
    path, kept = as_csv(coded(FRAME, 1, 2), tmp_path / "f.csv"), tmp_path / "bay.yaml"
    settings = Check(settings_from(f"data.path={path}", f"data.schema={tmp_path / 's.yaml'}", CODING), None, str(kept))
    check(settings)
    with pytest.raises(UserError, match="exists already"):
        check(settings)
    later = answers(seed=1)
    path = as_csv(coded(later, 1, 2).replace({"female": "K"}), tmp_path / "g.csv")
    assert_read(dataset := read_with(path, f"data.reading={kept}", "data.values={sex: {K: female}}"), later)
    kept.write_text(kept.read_text() + "missing: [-9]\n")
    changed = read_with(path, f"data.reading={kept}", "data.values={sex: {K: female}}")
    assert changed.files[0].sha256 != dataset.files[0].sha256  # so a stopped run does not go on with other values


def test_a_site_keeps_its_settings_for_its_own_file_only(tmp_path, capsys):
    typed = settings_from(f"data.path={tmp_path / 'f.csv'}", CODING, "data.sheet=2025_26")
    keep_at_site(site_reading(typed, tmp_path), tmp_path)
    for again in (settings_from(), settings_from(f"data.path={tmp_path / 'f.csv'}")):
        assert with_kept(site_reading(again, tmp_path)) == typed
    other = settings_from(f"data.path={tmp_path / 'g.csv'}")
    assert site_reading(other, tmp_path) == other
    suggestion = capsys.readouterr().err.split()[-1].rstrip(".")
    assert (
        with_kept(site_reading(settings_from(f"data.path={other.path[0]}", suggestion), tmp_path)).values
        == typed.values
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "no kept"),
        ("- a", "does not hold"),
        ("format_version: 2", "Upgrade"),
        ("format_version: 1\nx: 1", "no such key"),
    ],
)
def test_a_wrong_file_of_settings_is_named(tmp_path, content, message):
    if content:
        (tmp_path / "k.yaml").write_text(content)
    with pytest.raises(UserError, match=message):
        with_kept(settings_from(f"data.reading={tmp_path / 'k.yaml'}"))
