"""Divides a data set into simulated sites: its real ones, or artificial ones dealt at random."""

from dataclasses import replace

import numpy as np
import pandas as pd

from conf.bounds import MAX_SITES
from conf.settings import FederationSettings
from data.follow_up import share_out
from data.loading import Dataset
from data.site import Site
from data.spelling import is_missing, tidy
from data.splitting import deal, equal_shares
from runs.arrays import Array
from runs.errors import UserError
from runs.seeds import stream

DIRICHLET_DRAWS = 20
USUAL_CLIENTS = 5


def _rows_by_code(codes: Array, count: int) -> list[Array]:
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes, minlength=count))[:-1])


def real_sites(dataset: Dataset, by_file: bool) -> tuple[list[str], Array, Array]:
    """The sites' names, and the position there of each labelled and each unlabelled row."""
    parts = [dataset, *([dataset.unlabelled] if dataset.unlabelled else [])]
    cells = np.concatenate([part.sources if by_file or part.sites is None else part.sites for part in parts])
    codes, distinct = pd.factorize(cells)
    first_spelling: dict[str, str] = {}
    names = [
        "(no site)" if is_missing(cell) else first_spelling.setdefault(" ".join(tidy(cell).split()), cell.strip())
        for cell in distinct
    ]
    merged, sites = pd.factorize(np.array(names, dtype=object))
    labelled, unlabelled = np.split(merged[codes], [len(dataset.records)])
    return list(sites), labelled, unlabelled


def settle(federation: FederationSettings, dataset: Dataset, has_real_sites: bool) -> FederationSettings:
    """Fills in the partition where none was named: the data's own sites if it has several, else five at random."""
    kind = federation.partition
    if kind is None and has_real_sites and federation.clients is None:
        several = {name: real_sites(dataset, name == "source")[1].any() for name in ("column", "source")}
        declared = any("site" in file.matched for file in dataset.files)
        kind = "column" if declared and several["column"] else "source" if several["source"] else None
    if kind in ("column", "source"):
        return replace(federation, partition=kind)
    return replace(federation, partition=kind or "iid", clients=federation.clients or USUAL_CLIENTS)


def own_sites(dataset: Dataset, by_file: bool) -> dict[Site, Array]:
    """The sites that the data names, each with the positions of its rows."""
    names, labelled, unlabelled = real_sites(dataset, by_file)
    if len(names) > MAX_SITES:
        raise UserError(f"The site column has more than the limit of {MAX_SITES:,} different values.")
    sites = {}
    for name, rows, others in zip(names, *(_rows_by_code(c, len(names)) for c in (labelled, unlabelled)), strict=True):
        if len(rows):
            own = replace(dataset[rows], unlabelled=dataset.unlabelled and dataset.unlabelled[others])
            sites[Site.from_dataset(name, own)] = rows
    return sites


def _artificial(dataset: Dataset, federation: FederationSettings, seed: int) -> dict[Site, Array]:
    clients, generator = federation.clients or USUAL_CLIENTS, stream(seed, "partition")
    everyone = Site.from_dataset("everyone", dataset, list(real_sites(dataset, by_file=False)[1:]))
    for _ in range(DIRICHLET_DRAWS if federation.partition == "dirichlet" else 1):
        shares = equal_shares(clients)
        if federation.partition == "dirichlet":
            shares = generator.dirichlet(np.full(clients, federation.concentration), size=2)
        rows = _rows_by_code(deal(everyone.records, shares, generator), clients)
        if all(map(len, rows)):
            records = [everyone.records[own] for own in rows]
            unlabelled = share_out(dataset.schema, everyone.unlabelled, list(map(everyone.referral_scores, records)))
            names = [f"site {number:0{len(str(clients))}}" for number in range(1, clients + 1)]
            return {
                Site(names[n], dataset.schema, records[n], unlabelled[n], everyone.labels_by_person): rows[n]
                for n in range(clients)
            }
    raise UserError(
        f"{len(dataset.records):,} rows leave some of {clients} clients with none. Lower federation.clients"
        + (" or raise federation.concentration." if federation.partition == "dirichlet" else ".")
    )


def partition(dataset: Dataset, federation: FederationSettings, seed: int) -> dict[Site, Array]:
    """Each site, with the positions of its rows in the data set. Rows that must stay together go to one site."""
    if federation.partition in ("source", "column"):
        return own_sites(dataset, by_file=federation.partition == "source")
    return _artificial(dataset, federation, seed)
