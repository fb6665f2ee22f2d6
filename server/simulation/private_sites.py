"""Simulated sites for a private study. Their noise comes from the seed, so nothing that they give is private."""

import numpy as np

from conf.settings import FederatedRun
from data.loading import Dataset
from data.one_row_each import one_row_each
from data.partition import real_sites
from exchange.agreement import FEWEST_MASKED
from exchange.federation import Federation
from exchange.noise import noise_portion
from exchange.private_tasks import PrivateSite, sites_by_side
from exchange.tasks import Requests
from runs.arrays import Array, Sums
from runs.seeds import stream


class SimulatedPrivateFederation(Federation):
    """Only totals are seen, so one site stands for all: it holds everyone, and adds the noise of them all."""

    def __init__(self, dataset: Dataset, sites: list[str], settings: FederatedRun) -> None:
        self.sites, self.masked, self._seed = sites, len(sites) >= FEWEST_MASKED, settings.seed
        names, *codes = real_sites(dataset, by_file=settings.federation.partition == "source")
        origins = np.array(names, dtype=object)[np.concatenate(codes)]
        sides = one_row_each(dataset, origins, settings.seed, settings.evaluation.test_share)
        self.everyone = PrivateSite(
            sites_by_side(dataset.schema, sides),
            settings.privacy,
            len(sites) * noise_portion(len(sites), self.masked),
            self._with_seeded_noise,
        )

    def _with_seeded_noise(self, totals: Array, deviation: float) -> Array:
        return np.asarray(totals + np.rint(self._generator.normal(0, deviation, len(totals))))

    def _add_up(self, tasks: Requests, sites: list[str]) -> dict[str, Sums]:
        answers = {}
        for name, (task, arrays) in tasks.items():
            self._generator = stream(self._seed, "noise", task.kind, getattr(task, "step", 0))
            answers[name] = self.everyone.answer(task, arrays)
        return answers
