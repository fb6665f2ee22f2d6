"""A site's part in a differentially private study. What it sends, or refuses, never turns on who is in its file."""

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from client.deployment.privacy_budget import SiteBudget
from client.deployment.session import Machine, Session
from data.loading import Dataset
from data.one_row_each import one_row_each
from exchange.agreement import Agreement, Proposal, digest_of
from exchange.messages import site_without_rows
from exchange.noise import noise_portion, with_secure_noise
from exchange.private_tasks import TOTAL, PrivateSite, sites_by_side
from exchange.refusals import Refusal, Refused
from exchange.tasks import Task
from runs.arrays import Sums


class PrivateSession(Session):
    """Adds this site's part of the noise to every answer, and charges it to the site's budget."""

    def __init__(
        self,
        name: str,
        proposal: Proposal,
        agreement: Agreement,
        key: X25519PrivateKey,
        machine: Machine,
        budget: SiteBudget,
    ) -> None:
        super().__init__(name, proposal, agreement, key, machine)
        if len(agreement.training) != len(proposal.sites):  # each of them owes a part of the noise
            raise Refused(Refusal.WRONG_SITES)
        self.name, self.proposal, self.budget = name, proposal, budget

    def use(self, dataset: Dataset) -> None:
        """Goes on with the file as it now is. Stopping would tell the coordinator that someone had come or gone."""
        settings = self.proposal.settings
        self._sides = sites_by_side(
            dataset.schema, one_row_each(dataset, self.name, settings.seed, settings.evaluation.test_share)
        )
        self._nobody = site_without_rows(self.name, dataset.schema)

    def _answer(self, task: Task, arrays: Sums, held: int) -> Sums:
        self.machine.memory.check_task(task, arrays, self._nobody, held)
        settings, charge = self.proposal.settings, self.budget.charge_of(self.proposal)
        question = digest_of(task.kind, task, {name: array.tolist() for name, array in arrays.items()}).hex()
        if question not in charge.answers:
            portion = noise_portion(len(self.proposal.sites), settings.masking)
            site = PrivateSite(self._sides, settings.privacy, portion, with_secure_noise, charge.spent)
            charge.answers[question] = site.answer(task, arrays)[TOTAL]
            self.budget.save(self.proposal, charge)
        return {TOTAL: charge.answers[question]}
