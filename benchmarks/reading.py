"""How long data.check takes over a large synthetic file, here and in another checkout.

    git worktree add ../before COMMIT
    python -m benchmarks.reading ../before

The checkouts take turns, and the time is the processor's, so that other work on the machine matters little.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd


def write_table(path: Path, rows: int) -> None:
    """A Q-CHAT-10 file with an id for each row, twenty sites and some blank answers."""
    generator = np.random.default_rng(0)
    points = generator.random((rows, 10)) < generator.random((rows, 1))
    answers = np.where(generator.random(points.shape) < 0.01, "", np.where(points, "1", "0"))
    frame = pd.DataFrame(answers, columns=[f"A{number}" for number in range(1, 11)])
    frame.insert(0, "id", [f"c{number}" for number in range(rows)])
    frame["site"] = generator.choice([f"clinic {number}" for number in range(20)], rows)
    frame["age"] = generator.integers(12, 37, rows)
    frame["sex"] = generator.choice(["f", "m"], rows)
    frame["label"] = np.where(points.sum(axis=1) + generator.logistic(size=rows) > 6, "yes", "no")
    frame.to_csv(path, index=False)


def processor_seconds(checkout: Path, table: Path) -> float:
    """Of one data.check, with its start-up."""
    command = [sys.executable, "-m", "data.check", "data=file", f"data.path={table}", "data.schema=qchat10"]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(
        command, cwd=checkout, env=os.environ | {"PYTHONPATH": str(checkout)}, check=True, capture_output=True
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    """Prints each checkout's times."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="a checkout to compare with")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    checkouts = {"here": Path(__file__).parents[1], "other": arguments.other.resolve()}
    with tempfile.TemporaryDirectory() as folder:
        write_table(table := Path(folder) / "synthetic.csv", arguments.rows)
        turns = [[processor_seconds(own, table) for own in checkouts.values()] for _ in range(arguments.repeats)]
    for name, seconds in zip(checkouts, np.transpose(turns), strict=True):
        print(f"{name}: median {np.median(seconds):.1f} s, from {seconds.min():.1f} to {seconds.max():.1f}")


if __name__ == "__main__":
    main()
