"""A site's part in a study that all sites have agreed to: what it answers, and what it refuses."""

import hashlib
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from client.deployment.limits import MemoryLimit
from client.deployment.selection import FEWEST_PEOPLE, Selection
from conf.bounds import Device
from data.split_plans import plan_splits
from exchange import messages
from exchange.agreement import FEWEST_MASKED, Agreement, Proposal, Question
from exchange.fixed_point import to_words
from exchange.flower_internals import to_bytes
from exchange.masks import Masks
from exchange.private_tasks import PrivateTask
from exchange.refusals import Refusal, Refused
from exchange.tasks import Requests, Task
from runs.arrays import Sums


@dataclass(frozen=True)
class Machine:
    """What a site lets a study use."""

    memory: MemoryLimit
    device: Device


class Session(ABC):
    """Lasts from one exchange of keys to the next. Its keys are not stored, so a restart means new ones."""

    def __init__(
        self, name: str, proposal: Proposal, agreement: Agreement, key: X25519PrivateKey, machine: Machine
    ) -> None:
        self.id, self.machine, self._counter = agreement.session, machine, 0
        if proposal.settings.masking and len(agreement.training) < FEWEST_MASKED:
            raise Refused(Refusal.SINGLED_OUT)
        partners = [given for given in agreement.acceptances if given.trains and given.site != name]
        keys = {given.site: bytes.fromhex(given.mask_key) for given in partners}
        self.masks = Masks(name, key, keys, self.id.encode()) if proposal.settings.masking else None

    @abstractmethod
    def _answer(self, task: Task, arrays: Sums, held: int) -> Sums:
        """One task's answer before masking, given the bytes that the request already holds."""

    def answer(self, question: Question, tasks: Requests, request: bytes) -> bytes:
        """The answers to the tasks in `request`, as they are sent."""
        if question.session != self.id:
            raise Refused(Refusal.NO_SESSION)
        if question.counter <= self._counter:
            raise Refused(Refusal.COUNTER_REUSED)
        self._counter = question.counter
        answers: dict[str, Sums] = {}
        held = len(request)
        for name, (task, arrays) in tasks.items():
            answers[name] = self._answer(task, arrays, held)
            held += sum(array.nbytes for array in answers[name].values())
        if self.masks is None:
            return to_bytes(messages.reply([], answers))
        self.masks.apply(words := to_words(answers), hashlib.sha256(request).digest())
        return words.tobytes()


class PlainSession(Session):
    """Gives exact sums, for the splits and the named sites that were agreed."""

    def __init__(
        self, proposal: Proposal, agreement: Agreement, key: X25519PrivateKey, rows: Selection, machine: Machine
    ) -> None:
        super().__init__(rows.used.name, proposal, agreement, key, machine)
        settings, training = proposal.settings, agreement.training
        self.rows, self.site, self._named = rows, rows.used, agreement.named(settings.masking)
        self._splits = plan_splits(settings.evaluation, settings.seed, training).trained
        for split in self._splits:
            # Leaving a site out shows its totals by subtraction, and the others' once each has had its turn.
            if split.test_sites and self._named != training:
                raise Refused(Refusal.SINGLED_OUT)
            roles, people = rows.eligible.roles(split), rows.eligible.records.person
            if min(len(np.unique(people[roles == role])) for role in np.unique(roles)) < FEWEST_PEOPLE:
                raise Refused(Refusal.TOO_SMALL)

    def _answer(self, task: Task, arrays: Sums, held: int) -> Sums:
        if task.named_sites not in ([], self._named):
            raise Refused(Refusal.SINGLED_OUT)
        if isinstance(task, PrivateTask) or not all(split in self._splits for split in task.splits):
            raise Refused(Refusal.NOT_PROPOSED)
        self.machine.memory.check_task(task, arrays, self.site, held)
        return messages.on_device(task, self.machine.device).answer([self.site], arrays)
