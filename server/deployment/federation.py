"""Real sites, whose answers are masked unless all agree otherwise, and are checked before use."""

import numpy as np

from client.deployment import protocol
from client.deployment.masking import FEWEST_SITES, from_digits, to_digits
from client.deployment.protocol import Delivery, Greeting, Hello
from data.records import Records
from data.schema import Schema
from data.site import Site
from exchange import messages
from exchange.federation import Federation
from exchange.tasks import LARGEST_SUM, Requests
from runs.arrays import Sums, add_up
from runs.errors import UserError
from server.deployment.courier import Courier, reading_reply_of
from server.deployment.secure_sum import UNSOUND, secure_sum


def _is_sound(answers: dict[str, Sums], form: dict[str, Sums], sites: int) -> bool:
    def layout(of: dict[str, Sums]) -> dict[tuple[str, str], object]:
        return {(task, name): (a.shape, a.dtype) for task, sums in of.items() for name, a in sums.items()}

    return layout(answers) == layout(form) and all(
        ((array >= (-sites * LARGEST_SUM if array.dtype.kind == "f" else 0)) & (array <= sites * LARGEST_SUM)).all()
        for sums in answers.values()
        for array in sums.values()
    )


class DeployedFederation(Federation):
    def __init__(self, courier: Courier, schema: Schema, masked: bool) -> None:
        self.courier, self.sites, self.masked = courier, sorted(courier.roster), masked
        if len(self.sites) < 2:
            raise UserError(f"A study needs at least two enrolled sites, and there are {len(self.sites)}.")
        if masked and len(self.sites) < FEWEST_SITES:
            raise UserError(
                "Masking needs three sites. Two can run with masking=false, which shows you each site's own "
                "sums, if both join with accept_unmasked=true."
            )
        self._nobody = Site(self.sites[0], schema, Records(np.empty((0, len(schema.fields))), np.empty(0, np.int8)))
        for site, content in courier.ask(self.sites, protocol.as_content(Hello(protocol.RELEASE, masked))).items():
            with reading_reply_of(site):
                if (greeting := protocol.find(content, Greeting)) is None:
                    raise ValueError
                courier.fingerprints[site] = bytes.fromhex(greeting.fingerprint).hex()

    def _add_up(self, tasks: Requests, sites: list[str]) -> dict[str, Sums]:
        # What a site without rows would answer has the names, shapes and types of every true answer.
        form = {name: task.answer([self._nobody], arrays) for name, (task, arrays) in tasks.items()}
        request = messages.request(tasks)
        if self.masked:
            length = len(to_digits(form))
            totals = from_digits(self.courier.insist(sites, lambda: secure_sum(self.courier, request, length)), form)
            if not _is_sound(totals, form, len(sites)):
                raise UserError(UNSOUND)
            return totals
        answers = []
        for site, content in self.courier.ask(sites, request).items():
            with reading_reply_of(site):
                answers.append(messages.read_arrays(content))
                if not _is_sound(answers[-1], form, 1):
                    raise ValueError
        return {name: add_up(answer[name] for answer in answers) for name in tasks}

    def deliver(self, delivery: Delivery) -> None:
        self.courier.ask(self.sites, protocol.as_content(delivery))
