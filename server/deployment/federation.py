"""Real sites, whose answers are masked unless all agree otherwise, and are checked before use."""

import secrets
from collections.abc import Mapping
from itertools import count
from typing import TypeVar

import numpy as np
from flwr.app import RecordDict

from exchange import messages, wire
from exchange.agreement import FEWEST_MASKED, Acceptance, Agreement, Proposal, Question, Ready, Start, digest_of
from exchange.federation import Federation
from exchange.fixed_point import WORD, from_words, word_count
from exchange.flower_internals import from_bytes
from exchange.refusals import Refusal
from exchange.tasks import LARGEST_SUM, Requests
from runs.arrays import Sums, add_up
from runs.errors import UserError
from server.deployment.sites import RemoteSites, reading_reply_of

T = TypeVar("T")

UNSOUND = "The masked sum is not sound, so some site sent a malformed answer. Masking hides which."


def _is_sound(answers: dict[str, Sums], form: dict[str, Sums], sites: int) -> bool:
    def layout(of: dict[str, Sums]) -> dict[tuple[str, str], object]:
        return {(task, name): (a.shape, a.dtype) for task, sums in of.items() for name, a in sums.items()}

    return layout(answers) == layout(form) and all(
        ((array >= (-sites * LARGEST_SUM if array.dtype.kind == "f" else 0)) & (array <= sites * LARGEST_SUM)).all()
        for sums in answers.values()
        for array in sums.values()
    )


def _masked_total(replies: Mapping[str, bytes], form: dict[str, Sums]) -> dict[str, Sums]:
    words = np.zeros(word_count(form), WORD)
    for site, reply in replies.items():
        with reading_reply_of(site):
            words += np.frombuffer(reply, WORD).reshape(words.shape)
    if words[-1] or not _is_sound(totals := from_words(words, form), form, len(replies)):
        raise UserError(UNSOUND)
    return totals


def _plain_total(replies: Mapping[str, bytes], form: dict[str, Sums]) -> dict[str, Sums]:
    answers = []
    for site, reply in replies.items():
        with reading_reply_of(site):
            answers.append(messages.read_arrays(from_bytes(reply)))
            if not _is_sound(answers[-1], form, 1):
                raise ValueError
    return {name: add_up(answer[name] for answer in answers) for name in form}


def require_enough(sites: list[str], masked: bool, which: str = "") -> None:
    """Refuses a study of too few sites."""
    have = f"This one has {len(sites)}{which}: {', '.join(sites) or 'none'}."
    if len(sites) < 2:
        raise UserError(f"A study needs at least two sites. {have}")
    if masked and len(sites) < FEWEST_MASKED:
        raise UserError(
            f"Masking needs three sites. {have} Two can run with masking=false, which shows you each site's own "
            "sums, if both join with accept_unmasked=true."
        )


class DeployedFederation(Federation):
    """The sites that have accepted a proposal and are large enough to train."""

    def __init__(self, remote: RemoteSites, proposal: Proposal) -> None:
        self.remote, self.masked = remote, proposal.settings.masking
        self._start, self._counter = Start(proposal, secrets.token_hex(16)), count(1)
        self._requests = {site.name: site for site in proposal.sites}
        self._acceptances: dict[str, Acceptance] = {}
        self.fingerprints: dict[str, str] = {}
        self.agreement = remote.retrying(self._requests, lambda: self._agree(list(self._requests)))
        self.sites, self._in_session = self.agreement.training, True
        self._nobody = messages.site_without_rows(self.sites[0], remote.folder.invitation.schema)

    @property
    def named_in_results(self) -> list[str]:
        return self.agreement.named(self.masked)

    def _ask_for(self, kind: type[T], sites: list[str], header: object) -> dict[str, T]:
        answers = {}
        for site, reply in self.remote.ask(dict.fromkeys(sites, wire.encode(header)), kind is Acceptance).items():
            with reading_reply_of(site):
                answers[site] = wire.Decoded.of(reply).header(kind)
        return answers

    def _agree(self, asked: list[str]) -> Agreement:
        """Opens a session: these sites make new keys, and each that trains gets all the keys."""
        start = digest_of(self._start)
        for site, acceptance in self._ask_for(Acceptance, asked, self._start).items():
            with reading_reply_of(site):
                if not acceptance.is_from(self._requests[site], start):
                    raise ValueError
            if acceptance.trains != (earlier := self._acceptances.get(site, acceptance)).trains:
                raise UserError(f"{site} {Refusal.OTHER_DATA.explanation}")
            if acceptance.shares_totals != earlier.shares_totals:
                raise UserError(f"{site} has changed share_totals. The same command with the same out= resumes.")
            self._acceptances[site] = acceptance
        agreement = Agreement(list(self._acceptances.values()))
        require_enough(agreement.training, self.masked, " large enough to train")
        private = [site for site in agreement.training if site not in agreement.sharing]
        if self.masked and private and self._start.proposal.settings.evaluation.name == "leave_site_out":
            raise UserError(
                "evaluation=leave_site_out shows each site's own results, so under masking all must join with "
                f"share_totals=true. These have not: {', '.join(private)}."
            )
        for site, ready in self._ask_for(Ready, agreement.training, agreement).items():
            if self.fingerprints.setdefault(site, ready.fingerprint) != ready.fingerprint:
                raise UserError(f"{site} {Refusal.OTHER_DATA.explanation}")
        return agreement

    def _ask(self, request: RecordDict, sites: list[str]) -> dict[str, bytes]:
        if not self._in_session:
            self.agreement = self._agree(self.sites)
        self._in_session = False  # until all have answered: whoever drops off may have lost its keys
        question = wire.encode(Question(self.agreement.session, next(self._counter)), request)
        replies = self.remote.ask(dict.fromkeys(sites, question))
        self._in_session = True
        return replies

    def _add_up(self, tasks: Requests, sites: list[str]) -> dict[str, Sums]:
        if self.masked:
            # Masks cancel only over all sites. One that a split leaves out has no training rows, and adds zeros.
            others = set(self.sites) - set(sites)
            if not all(others <= set(split.test_sites) for task, _ in tasks.values() for split in task.splits):
                raise UserError("A masked sum must be over all of the study's sites.")
            sites = self.sites
        form = {
            name: messages.on_device(t, "cpu").answer([self._nobody], arrays) for name, (t, arrays) in tasks.items()
        }
        request = messages.request(tasks)
        replies = self.remote.retrying(self.sites, lambda: self._ask(request, sites))
        return _masked_total(replies, form) if self.masked else _plain_total(replies, form)
