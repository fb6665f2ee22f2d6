"""Times `data.check` and `client.predict` as whole commands, on synthetic files of growing size."""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from conf.settings import Data
from data.loading import load


def write_synthetic(rows, path):
    dataset = load(Data(name="demo", root="", rows=rows))
    columns = {"id": [f"child-{number}" for number in dataset.ids]}
    for (name, spec), values in zip(dataset.schema.fields.items(), dataset.records.values.T, strict=True):
        whole = np.nan_to_num(values, nan=-1).astype(int)
        columns[name] = pd.Categorical.from_codes(whole, list(spec.categories) or range(whole.max() + 1))
    pd.DataFrame(columns | {"site": dataset.sources, "class": dataset.records.labels}).to_csv(path, index=False)


def measure(*arguments):
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return f"{time.perf_counter() - started:.1f} s, {usage.ru_maxrss / 1e6:.2f} GB"


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        measure("server.simulate", "search=none", "engine=local", f"out={folder / 'run'}")
        for rows in (100, 100_000, 1_000_000):
            table = folder / f"{rows}.csv"
            # In a process of its own, or the children's peak memory would include this one's.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(write_synthetic, rows, table).result()
            checked = measure("data.check", "data=file", f"data.path={table}", "data.schema=qchat10")
            scored = measure("client.predict", f"model={folder / 'run'}", f"input={table}", f"output={table}.csv")
            print(f"{rows:>9,} rows: data.check {checked}; client.predict {scored}", flush=True)


if __name__ == "__main__":
    main()
