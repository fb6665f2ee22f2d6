"""Assigns the rows of a data set to simulated sites."""

import numpy as np
import pandas as pd

from conf.bounds import MAX_SITES
from conf.settings import FederationSettings
from data.loading import Dataset
from data.spelling import is_missing, tidy
from data.splitting import deal, equal_shares
from runs.arrays import Array
from runs.errors import UserError
from runs.seeds import stream

DIRICHLET_DRAWS = 20


def _rows_by_code(codes: Array, count: int) -> list[Array]:
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes, minlength=count))[:-1])


def _named(cells: Array) -> dict[str, Array]:
    codes, distinct = pd.factorize(cells)
    if len(distinct) > MAX_SITES:
        raise UserError(f"The site column has more than the limit of {MAX_SITES:,} different values.")
    first_spelling: dict[str, str] = {}
    names = [
        "(no site)" if is_missing(cell) else first_spelling.setdefault(" ".join(tidy(cell).split()), cell.strip())
        for cell in distinct
    ]
    merged, sites = pd.factorize(np.array(names, dtype=object))
    return dict(sorted(zip(sites, _rows_by_code(merged[codes], len(sites)), strict=True)))


def _artificial(dataset: Dataset, federation: FederationSettings, seed: int) -> dict[str, Array]:
    clients = federation.clients
    generator = stream(seed, "partition")
    for _ in range(DIRICHLET_DRAWS if federation.partition == "dirichlet" else 1):
        shares = equal_shares(clients)
        if federation.partition == "dirichlet":
            shares = generator.dirichlet(np.full(clients, federation.concentration), size=2)
        rows = _rows_by_code(deal(dataset.records, shares, generator), clients)
        if all(map(len, rows)):
            return {f"site {number:0{len(str(clients))}}": held for number, held in enumerate(rows, start=1)}
    raise UserError(
        f"{len(dataset.records):,} rows leave some of {clients} clients with none. Lower federation.clients"
        + (" or raise federation.concentration." if federation.partition == "dirichlet" else ".")
    )


def partition(dataset: Dataset, federation: FederationSettings, seed: int) -> dict[str, Array]:
    """Each site's rows, by name. An artificial site gets all repeats of a row, so none can cross a split."""
    if federation.partition in ("iid", "dirichlet"):
        return _artificial(dataset, federation, seed)
    return _named(dataset.sources if federation.partition == "source" or dataset.sites is None else dataset.sites)
