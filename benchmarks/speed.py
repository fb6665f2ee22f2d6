"""Prints the tables of docs/performance.md: every command, timed whole, beside other software where there is any."""

import argparse
import tempfile
import threading
from pathlib import Path
from statistics import median

import httpx
import pandas as pd

from benchmarks import earlier_release, replay
from benchmarks.plain import plain_fedavg, time_on_all_cores
from benchmarks.synthetic import write_items, write_questionnaires
from benchmarks.timing import ALONE, time_command, time_simulation, timed
from client.form_server import form_server
from conf.form import Form

EQUAL_WORK = ["search.stop_early=false", "search.patience=null", "training=paper"]
SMALL_SEARCH = ["search.population=4", "search.iterations=1", "federation.rounds=2", "federation.local_epochs=1"]
SMALLEST, LARGEST = ["model.filters=8", "model.hidden=8"], ["model.filters=32", "model.hidden=64"]
COMMANDS = ["server.simulate", "elm.run", "server.reproduce", "server.flower", "server.deploy run", "client.join"]
COMMANDS += ["client.predict", "client.validate", "client.form", "data.check", "data.fetch"]


def show(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def table(*headers):
    print()
    show(*headers)
    show(*["---"] * len(headers))


def seconds(value):
    return f"{value:.2f} s" if value < 1 else f"{value:.1f} s" if value < 100 else f"{value:.0f} s"


def times(ratio):
    return f"{ratio:.2f}×" if ratio < 1 else f"{ratio:.1f}×" if ratio < 50 else f"{ratio:.0f}×"


def ours(timing):
    return [seconds(timing.seconds), f"{max(timing.memory.values()):.2f} GB"]


def default_study(folder):
    table("Data", "Whole command", "Memory", "Release 0.1", "Faster by", "Test AUC", "Release 0.1's")
    earlier = earlier_release.check_out(folder)
    for name, title, arguments in (
        ("toddler", "`toddler`", ["data=toddler"]),
        ("waldren", "`waldren`", ["data=waldren"]),
        ("ist", "`ist`, 36 countries", ["data=ist"]),
        ("large", "100,000 synthetic rows", ["data.rows=100000"]),
    ):
        now, then, *aucs = earlier_release.both_releases(earlier, folder / name, arguments, with_sites=name == "ist")
        show(title, *ours(now), seconds(then.seconds), times(then.seconds / now.seconds), *(f"{a:.4f}" for a in aucs))
    million = write_questionnaires(folder / "million.csv", 1_000_000, site_shares=[0.87**site for site in range(50)])
    for title, *arguments in (
        ("`ist`, 464 hospitals", "data=ist", "federation.partition=column", "federation.column=HOSPNUM"),
        ("A million synthetic rows, 50 unequal sites", "data=file", f"data.path={million}", "data.schema=qchat10"),
    ):
        show(title, *ours(time_command("server.simulate", *arguments, f"out={tempfile.mkdtemp(dir=folder)}")), *"––––")
    least = ["server.simulate", "data.rows=300", *SMALL_SEARCH]
    pairs = [
        [time_command(*least, f"out={tempfile.mkdtemp(dir=folder)}", cwd=cwd) for cwd in (None, earlier)]
        for _ in range(3)
    ]
    now, then = (sorted(own, key=lambda timing: timing.seconds)[1] for own in zip(*pairs, strict=True))
    show("Fixed cost", *ours(now), seconds(then.seconds), times(then.seconds / now.seconds), *"––")


def against(name, taken, timing):
    return [f"{name} {seconds(taken)}", times(taken / timing.seconds), times(taken / timing.search_seconds)]


def searched(title, folder, *arguments, sample=None):
    out = Path(tempfile.mkdtemp(dir=folder))
    timing = time_simulation(*arguments, *EQUAL_WORK, f"out={out}")
    trials = pd.read_csv(out / "trials.csv")
    trainings = replay.trainings_of([*arguments, *EQUAL_WORK], trials)
    chosen, scale = replay.sample_of(trainings, sample or len(trainings))
    taken, loss = time_on_all_cores(plain_fedavg, chosen)
    name = "plain loop" + " (sampled)" * (scale > 1)
    show(title, seconds(timing.seconds), seconds(timing.search_seconds), *against(name, taken * scale, timing))
    return timing, trainings, {"fedscreen": trials.loss.median(), "plain loop": loss}


def equal_work(folder):
    table("Case", "Whole command", "Its search", "Baseline", "Against the whole", "Against the search")
    timing, trainings, losses = searched("100 candidates on `toddler`", folder, "data=toddler", sample=60)
    for name, time_it, count in (("pfl-research", replay.time_pfl, 60), ("stock Flower", replay.time_flower, 6)):
        chosen, scale = replay.sample_of(trainings, count)
        taken, losses[name] = time_it(chosen)
        show("", "", "", *against(f"{name} (sampled)", taken * scale, timing))
    searched("10 there, largest network", folder, "data=toddler", *LARGEST, "search.iterations=1", *ALONE)
    for title, *arguments in (
        ("300 rows", "data.rows=300"),
        ("100,000 rows", "data.rows=100000"),
        ("1000 clients", "data.rows=20000", "federation.clients=1000"),
        ("13 clients, each half the last", *write_items(folder, 20_000, 30, [0.5**site for site in range(13)])),
    ):
        searched(title, folder, *arguments, *SMALL_SEARCH, *ALONE)
    wide = [*write_items(folder, 10_000, 200), "federation.clients=5", *SMALL_SEARCH, *ALONE]
    for name, size in (("smallest", SMALLEST), ("largest", LARGEST)):
        searched(f"200 inputs, {name} network", folder, *wide, *size)
    print("\nMedian validation loss on `toddler`:", ", ".join(f"{name} {loss:.4f}" for name, loss in losses.items()))


def form_seconds(model):
    """The slowest of 20 answers, the first included, over HTTP."""
    with form_server(Form(model=str(model), prevalence=None, port=0)) as server, httpx.Client(trust_env=False) as web:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address, answers = f"http://127.0.0.1:{server.server_port}/", {f"A{n}": "1" for n in range(1, 11)}
        replies = [timed(lambda: web.post(address, data=answers).raise_for_status()) for _ in range(20)]
        server.shutdown()
    return max(taken for taken, _ in replies)


def commands(folder):
    table("Command", "Time", "Memory")
    for name, title, *more in (("run", "The default study"), ("private", "The same, private", "privacy.epsilon=1")):
        for data in ("demo", "waldren"):
            timing = time_command("server.simulate", f"data={data}", *more, f"out={folder / data / name}")
            show(f"{title}, `{data}`", *ours(timing))
    model = folder / "demo" / "run" / "models" / "logistic"
    for count in (100, 1_000_000):
        file = write_questionnaires(folder / f"{count}.csv", count, seed=1)
        for command, *arguments in (
            ("data.check", "data=file", f"data.path={file}", "data.schema=qchat10"),
            ("client.predict", f"model={model}", f"input={file}", f"output={file}.csv"),
            ("client.validate", f"model={model}", f"input={file}", f"out={file}.run"),
        ):
            show(f"`{command}`, {count:,} rows", *ours(time_command(command, *arguments)))
    show("An answer from `client.form`", seconds(form_seconds(model)), "–")
    for count in (1000, 100_000):
        timing = time_command("elm.run", f"data.rows={count}", f"out={folder / str(count)}")
        show(f"`elm.run`, {count:,} rows", *ours(timing))
    sweep = ["-m", "seed=range(10)", "data.rows=300", *SMALL_SEARCH, f"out={folder / 'sweep'}"]
    show("A sweep of ten small studies", *ours(time_command("server.simulate", *sweep)))
    for title, argument, status in (("`--help`", "--help", 0), ("A wrong setting", "wrong=1", 1)):
        taken = [time_command(*command.split(), argument, status=status).seconds for command in COMMANDS]
        show(f"{title}, over {len(taken)} commands", f"{seconds(median(taken))}, at most {seconds(max(taken))}", "–")


PARTS = {part.__name__: part for part in (default_study, equal_work, commands)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=PARTS, action="append", help="all by default")
    for name in parser.parse_args().part or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[name](Path(scratch))
