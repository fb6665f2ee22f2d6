"""Prints the table of docs/performance.md: every command, timed whole, beside other software where there is any."""

import argparse
import json
import tempfile
import time
from pathlib import Path

import pandas as pd

from benchmarks import replay
from benchmarks.plain import plain_fedavg, time_on_all_cores
from benchmarks.synthetic import write_items, write_questionnaires
from benchmarks.timing import time_command, time_simulation
from reporting.pages import run_page

EQUAL_WORK = ["search.stop_early=false", "training=paper"]
SMALL_SEARCH = ["search.population=4", "search.iterations=1", "federation.rounds=2", "federation.local_epochs=1"]
SMALLEST, LARGEST = ["model.filters=8", "model.hidden=8"], ["model.filters=32", "model.hidden=64"]
COMMANDS = ["server.simulate", "elm.run", "server.reproduce", "server.flower", "server.deploy run", "client.join"]
COMMANDS += ["client.predict", "data.check", "data.fetch"]
HEADERS = ["Case", "Whole command", "Memory", "Its search", "Baseline", "Against the whole", "Against the search"]


def show(*cells):
    print("|", " | ".join([*cells, *[""] * (len(HEADERS) - len(cells))]), "|", flush=True)


def seconds(value):
    return f"{value:.2f} s" if value < 1 else f"{value:.1f} s" if value < 100 else f"{value:.0f} s"


def ours(timing):
    return [seconds(timing.seconds), f"{max(timing.memory.values()):.2f} GB"]


def against(name, taken, timing):
    ratios = (taken / timing.seconds, taken / timing.search_seconds)
    return [
        f"{name} {seconds(taken)}",
        *(f"{r:.2f}×" if r < 1 else f"{r:.1f}×" if r < 50 else f"{r:.0f}×" for r in ratios),
    ]


def searched(title, out, *arguments, sample=None):
    timing = time_simulation(*arguments, *EQUAL_WORK, f"out={out}")
    trials = pd.read_csv(out / "trials.csv")
    trainings = replay.trainings_of(arguments, trials)
    chosen, scale = replay.sample_of(trainings, sample or len(trainings))
    taken, loss = time_on_all_cores(plain_fedavg, chosen)
    name = "plain loop" + " (sampled)" * (scale > 1)
    show(title, *ours(timing), seconds(timing.search_seconds), *against(name, taken * scale, timing))
    return timing, trainings, {"fedscreen": trials.loss.median(), "plain loop": loss}


def default_search(folder):
    timing, trainings, losses = searched("Default search on `toddler`", folder / "default", "data=toddler")
    for name, time_it, count in (("pfl-research", replay.time_pfl, 100), ("stock Flower", replay.time_flower, 6)):
        chosen, scale = replay.sample_of(trainings, count)
        taken, losses[name] = time_it(chosen)
        show("", "", "", "", *against(f"{name} (sampled)", taken * scale, timing))
    rate, peak = sum(map(replay.operations, trainings)) / timing.search_seconds, replay.peak_operations_a_second()
    show(
        "Its share of the matrix-multiply rate",
        "",
        "",
        f"{rate / 1e9:.0f} of {peak / 1e9:.0f} GFLOP/s, {rate / peak:.0%}",
    )
    show("Median validation loss", "", "", "", ", ".join(f"{name} {loss:.4f}" for name, loss in losses.items()))
    for title, size in (("The same, smallest network", SMALLEST), ("The same, largest network", LARGEST)):
        searched(title, folder / title.split()[2], "data=toddler", *size, sample=60)


def rows(folder):
    for count in (300, 10_000, 100_000, 1_000_000):
        # The sample is one fold of each candidate.
        searched(f"{count:,} rows", folder / str(count), f"data.rows={count}", *SMALL_SEARCH, sample=4 * (count > 1e5))


def clients(folder):
    for count in (2, 13, 100, 1000):
        arguments = ["data.rows=20000", f"federation.clients={count}", *SMALL_SEARCH]
        searched(f"{count} clients", folder / str(count), *arguments)
    metrics, started = json.loads((folder / "1000" / "metrics.json").read_text()), time.perf_counter()
    run_page(metrics)
    show("The report of those 1000 clients", seconds(time.perf_counter() - started))
    unequal = write_items(folder, 20_000, 30, [0.5**site for site in range(13)])
    searched(
        "13 clients, each half the last", folder / "unequal", *unequal, "federation.partition=column", *SMALL_SEARCH
    )


def shapes(folder):
    for inputs in (10, 200):
        data = write_items(folder, 10_000, inputs)
        for name, size in (("smallest", SMALLEST), ("largest", LARGEST)):
            searched(f"{inputs} inputs, {name} network", folder / f"{inputs}{name}", *data, *size, *SMALL_SEARCH)
    searched("Nested, 10,000 rows", folder / "nested", "data.rows=10000", "evaluation=nested", *SMALL_SEARCH)


def sweep(folder):
    timing = time_command("server.simulate", "-m", "seed=range(50)", "data.rows=300", *SMALL_SEARCH, f"out={folder}")
    fifths = [[gb for at, gb in timing.memory.items() if int(5 * at / timing.seconds) == n] for n in range(5)]
    memory = ", ".join(f"{max(fifth):.2f}" for fifth in fifths)
    show("Sweep of 50 runs of 300 rows", seconds(timing.seconds), f"{memory} GB, by fifths")


def elm(folder):
    for count in (100, 1000, 10_000, 100_000):
        show(
            f"`elm.run`, {count:,} rows", *ours(time_command("elm.run", f"data.rows={count}", f"out={folder}/{count}"))
        )


def files(folder):
    time_command("server.simulate", "search=none", "engine=local", f"out={folder / 'run'}")
    for count in (100, 100_000, 1_000_000):
        table = write_questionnaires(folder / f"{count}.csv", count)
        checked = time_command("data.check", "data=file", f"data.path={table}", "data.schema=qchat10")
        show(f"`data.check`, {count:,} rows", *ours(checked))
        scored = time_command("client.predict", f"model={folder / 'run'}", f"input={table}", f"output={table}.csv")
        show(f"`client.predict`, {count:,} rows", *ours(scored))


def start_up(_):
    for title, argument, status in (("`--help`", "--help", 0), ("A wrong setting", "wrong=1", 1)):
        taken = [time_command(*command.split(), argument, status=status).seconds for command in COMMANDS]
        show(f"{title}, over {len(taken)} commands", f"{seconds(min(taken))} to {seconds(max(taken))}")


PARTS = {part.__name__: part for part in (default_search, rows, clients, shapes, sweep, elm, files, start_up)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=PARTS, action="append", help="all by default")
    chosen = parser.parse_args().part or PARTS
    show(*HEADERS)
    show(*["---"] * len(HEADERS))
    for name in chosen:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[name](Path(scratch))
