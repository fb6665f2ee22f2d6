"""The site's log of everything that it sends, for its data protection officer."""

from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

from flwr.common.secure_aggregation.secaggplus_constants import Stage

from exchange.tasks import Requests
from runs.files import append_csv

MASKING_STEPS = {
    Stage.SETUP: "two one-time public keys",
    Stage.SHARE_KEYS: "shares of one-time secrets, encrypted for the other sites",
    Stage.UNMASK: "shares that open the sum over all sites",
}


def describe(tasks: Requests) -> str:
    counts = Counter(task.ledger_line for task, _ in tasks.values())
    return "; ".join(line + f" ({count} sets)" * (count > 1) for line, count in counts.items())


class Ledger:
    def __init__(self, path: Path) -> None:
        self.path = path

    def note(self, kind: str, content: str, size: int) -> None:
        """Call this before sending: if the line cannot be written, nothing leaves."""
        time = datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S")
        append_csv(self.path, {"time (UTC)": time, "kind": kind, "content": content, "bytes": size})
