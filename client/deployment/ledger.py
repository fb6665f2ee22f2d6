"""The site's log of everything that it sends, for its data protection officer."""

from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

from flwr.common.secure_aggregation.secaggplus_constants import Stage

from client.messages import Requests
from runs.files import append_csv

ANSWERS = {
    "census": "counts of rows by label, split, missing field and questionnaire score",
    "statistics": "histograms and sums of each field over training rows",
    "train": "changes to a network's weights, and the number of rows behind them",
    "validate": "a model's loss and counts of its results on training rows",
    "newton": "gradient and curvature sums for a logistic regression",
    "score": "counts of test rows by label, score bin, sex and age band, and sums of losses",
}
MASKING_STEPS = {
    Stage.SETUP: "two one-time public keys",
    Stage.SHARE_KEYS: "shares of one-time secrets, encrypted for the other sites",
    Stage.UNMASK: "shares that open the sum over all sites",
}


def describe(tasks: Requests) -> str:
    counts = Counter(task.kind for task, _ in tasks.values())
    return "; ".join(ANSWERS[kind] + f" ({count} sets)" * (count > 1) for kind, count in counts.items())


class Ledger:
    def __init__(self, path: Path) -> None:
        self.path = path

    def note(self, kind: str, content: str, size: int) -> None:
        """Call this before sending: if the line cannot be written, nothing leaves."""
        time = datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S")
        append_csv(self.path, {"time (UTC)": time, "kind": kind, "content": content, "bytes": size})
