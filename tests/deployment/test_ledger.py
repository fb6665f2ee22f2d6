"""The site's record of what it has sent."""

import errno
import resource
from pathlib import Path

import pytest

from client.deployment import ledger
from client.deployment.ledger import Ledger
from exchange.tasks import Statistics
from tests.deployment.consortium import SPLIT
from tests.support import csv_rows


def test_each_entry_names_its_study_and_each_study_is_summed_up(three):
    sizes = []
    three.spoil = lambda site, message, reply: (site == "a" and sizes.append(len(reply))) or reply
    three.run("one")
    three.start("a")
    three.run("two", "masking=false")
    lines, (one, two) = (csv_rows(three.root / "a" / name) for name in ("sent.csv", "studies.csv"))
    assert [int(line["bytes"]) for line in lines] == sizes
    assert {line["study"] for line in lines} == {one["study"], two["study"]}
    assert one["study"] == three.results("a", "one").name and "50 of this site's 50" in one["terms"]
    assert int(one["bytes"]) + int(two["bytes"]) == sum(sizes)
    assert one["with unmasked sums"] == two["with masked sums"] == "0" != one["with masked sums"]


def test_a_full_disk_tears_no_line(tmp_path):
    record, limits = Ledger(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    record.record("study", "kind", "first", 1)
    before = record.path.read_bytes()
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 20, limits[1]))
    try:
        with pytest.raises(OSError):
            record.record("study", "kind", "second", 2)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert record.path.read_bytes() == before
    record.path.write_bytes(before + b'{"cut by a power fail')
    Ledger(tmp_path).record("study", "kind", "third", 3)
    assert [line["content"] for line in csv_rows(record.sent)] == ["first", "third"]


def test_nothing_leaves_until_its_line_is_written(three, monkeypatch):
    federation, append, left = three.federation(), ledger.append, []

    def full(path, text):
        raise OSError(errno.ENOSPC, "No space left on device")

    def make_room():
        left.append("room")
        monkeypatch.setattr(ledger, "append", append)

    monkeypatch.setattr(ledger, "append", full)
    three.spoil, three.meanwhile = lambda site, message, reply: left.append(site) or reply, make_room
    federation.total(Statistics(SPLIT))
    assert left[:4] == ["room", "a", "b", "c"] and len(three.sent("a", "masked sums")) == 1


def test_a_spreadsheet_that_locks_or_rewrites_the_copies_loses_nothing(tmp_path, monkeypatch):
    record, open_file = Ledger(tmp_path), Path.open
    record.record("=study", "kind", "first", 1)

    def as_on_windows(path, mode="r", *more, **options):
        if path.suffix == ".csv" and "r" not in mode:
            raise PermissionError(errno.EACCES, "Permission denied")
        return open_file(path, mode, *more, **options)

    with monkeypatch.context() as locked:
        locked.setattr(Path, "open", as_on_windows)
        record.record("=study", "kind", "second", 2)
        assert len(csv_rows(record.sent)) == 1
    record.update_copies()
    assert len(csv_rows(record.sent)) == 2 and csv_rows(record.summary)[0]["bytes"] == "3"
    record.sent.write_text("time;study\n1/1/26;sorted and saved")
    record.record("=study", "kind", "third", 3)
    assert [(line["study"], line["bytes"]) for line in csv_rows(record.sent)] == [("'=study", n) for n in "123"]
