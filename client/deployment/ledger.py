"""The site's record of everything that it sends, for its data protection officer.

ledger.jsonl is the record. sent.csv and studies.csv are copies for a spreadsheet, which may lock
or rewrite them: they catch up when they can, and never hold up the site.
"""

import csv
import json
import shutil
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from exchange.tasks import Requests
from runs.errors import UserError, checked
from runs.files import append, append_csv, as_columns, write, write_csv

FORMAT_VERSION = 1
EARLIER_STUDIES = "before the upgrade"  # an earlier release's sent.csv named no study
SUMS = ("masked sums", "unmasked sums")
NOISY = " with noise"  # ends the kind of a private study's sums
HEADERS = ("time (UTC)", "study", "kind", "content", "bytes")


@dataclass(frozen=True)
class Entry:
    """One message that left the site."""

    time: str
    study: str
    kind: str
    content: str
    size: int

    @property
    def line(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}) + "\n"

    @property
    def row(self) -> dict[str, object]:
        return dict(zip(HEADERS, asdict(self).values(), strict=True))


@dataclass
class _StudyTotals:
    first: Entry
    last: Entry
    size: int = 0
    kinds: Counter[str] = field(default_factory=Counter)
    terms: dict[str, str] = field(default_factory=dict)

    def add(self, entry: Entry) -> None:
        self.last, self.size = entry, self.size + entry.size
        self.kinds[entry.kind] += 1
        if entry.kind in ("acceptance", "checksum"):
            self.terms[entry.kind] = entry.content

    @property
    def row(self) -> dict[str, object]:
        ending = {"receipt": "model received", "refusal": f"refused: {self.last.content}"}
        return {
            "study": self.first.study,
            "from (UTC)": self.first.time,
            "to (UTC)": self.last.time,
            "state": ending.get(self.last.kind, "no model received"),
            "messages": self.kinds.total(),
            "with masked sums": self.kinds["masked sums"] + self.kinds["masked sums" + NOISY],
            "with unmasked sums": self.kinds["unmasked sums"] + self.kinds["unmasked sums" + NOISY],
            "bytes": self.size,
            "terms": "; ".join(self.terms.values()),
        }


def describe(tasks: Requests) -> str:
    """What the answers to these tasks hold."""
    counts = Counter(task.ledger_line for task, _ in tasks.values())
    return "; ".join(line + f" ({count} sets)" * (count > 1) for line, count in counts.items())


class Ledger:
    """The record in a site's folder."""

    def __init__(self, folder: Path) -> None:
        self.path, self.sent, self.summary = folder / "ledger.jsonl", folder / "sent.csv", folder / "studies.csv"
        if not self.path.exists():
            write(self.path, "".join(entry.line for entry in self._earlier_entries()))
        with self.path.open("rb+") as file:
            file.truncate(file.read().rfind(b"\n") + 1)  # a line cut by a power failure was never sent
        self._studies: dict[str, _StudyTotals] = {}
        self._copies: dict[Path, tuple[int, int]] = {}  # the size and time of each copy that is up to date
        for entry in self.entries():
            self._count(entry)

    def _earlier_entries(self) -> list[Entry]:
        """The lines of a sent.csv from before ledger.jsonl, which is also kept as it was."""
        if not self.sent.exists():
            return []
        shutil.copy(self.sent, self.sent.with_name(f"sent-{datetime.now(UTC):%Y-%m-%d-%H%M%S}.csv"))
        with self.sent.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            rows = [[row.get(header) or "" for header in HEADERS] for row in csv.DictReader(file)]
        return [
            Entry(time, study or EARLIER_STUDIES, kind, content, int(size) if size.isdecimal() else 0)
            for time, study, kind, content, size in rows
        ]

    def entries(self) -> list[Entry]:
        """Everything that was ever sent from this folder."""
        try:
            lines = [json.loads(line) for line in self.path.read_bytes().splitlines()]
        except ValueError as error:
            raise UserError(f"{self.path} is damaged. Restore it from a backup.") from error
        return [checked(Entry, line, f"{self.path} is damaged: ") for line in lines]

    @property
    def has_sent_sums(self) -> bool:
        """Whether any study has had exact sums of this site's rows. A line that cannot be read may have."""
        return any(study.kinds[kind] for study in self._studies.values() for kind in (*SUMS, ""))

    def _count(self, entry: Entry) -> None:
        if entry.study:
            self._studies.setdefault(entry.study, _StudyTotals(entry, entry)).add(entry)

    def _is_current(self, copy: Path) -> bool:
        return copy.exists() and self._copies.get(copy) == (copy.stat().st_size, copy.stat().st_mtime_ns)

    def _mark_current(self, copy: Path) -> None:
        self._copies[copy] = copy.stat().st_size, copy.stat().st_mtime_ns

    def record(self, study: str, kind: str, content: str, size: int) -> None:
        """Call this before sending: if it raises, nothing may leave."""
        entry = Entry(f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S}", study, kind, content, size)
        append(self.path, entry.line)
        self._count(entry)
        with suppress(OSError):
            was_current, self._copies = self._is_current(self.sent), {}
            if was_current:
                append_csv(self.sent, entry.row)
                self._mark_current(self.sent)
                if kind in SUMS:  # a round need not wait for the summary
                    return
        self.update_copies()

    def update_copies(self) -> None:
        """Rewrites a copy that is behind or was changed, unless a spreadsheet still holds it."""
        rows: dict[Path, Callable[[], list[dict[str, object]]]] = {
            self.sent: lambda: [entry.row for entry in self.entries()],
            self.summary: lambda: [study.row for study in self._studies.values()],
        }
        for copy, make in rows.items():
            with suppress(OSError):
                if not self._is_current(copy):
                    copy.open("a").close()  # finds a lock before the work is done
                    if made := make():
                        write_csv(copy, as_columns(made))
                    self._mark_current(copy)
