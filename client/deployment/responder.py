"""Turns each message from the coordinator into the site's reply. Nothing else decides what leaves a site."""

from dataclasses import dataclass
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from client.deployment import approval, ledger
from client.deployment.limits import MemoryLimit, expected_cost
from client.deployment.privacy_budget import SiteBudget
from client.deployment.private_session import PrivateSession
from client.deployment.results import Delivery, PrivateResults, keep_private_results, keep_results
from client.deployment.selection import History, Selection, Selector, describe_selection, people_at
from client.deployment.session import Machine, PlainSession
from client.deployment.site_file import SiteFile
from client.handlers import read_tasks
from conf.deployment import Join
from data.loading import Dataset
from exchange import wire
from exchange.agreement import Acceptance, Agreement, Proposal, Question, Ready, Start, digest_of
from exchange.documents import Invitation, Request
from exchange.flower_internals import Reply
from exchange.keys import Key, public_pem
from exchange.messages import site_without_rows
from exchange.refusals import Refusal, Refused
from runs.progress import say

FEWEST_TO_TRAIN = 30  # people; leaves five in each fold and test set of the default splits


@dataclass(frozen=True)
class _Outgoing:
    """A reply, and how the ledger lists it."""

    reply: Reply
    kind: str
    content: str


@dataclass(frozen=True)
class _Accepted:
    """A study that the site has accepted, while it waits for the other sites' keys."""

    start: Start
    acceptance: Acceptance
    mask_key: X25519PrivateKey


class Responder:
    """A site, apart from its connection."""

    def __init__(self, settings: Join, invitation: Invitation, key: Key) -> None:
        self.settings, self.invitation, self.key, self.folder = settings, invitation, key, Path(settings.folder)
        self.request = Request(settings.name, public_pem(key), invitation.code)
        self.machine = Machine(MemoryLimit(settings.max_memory), settings.device)
        self.ledger, self.approval = ledger.Ledger(self.folder), approval.Approval(self.folder, settings.approve)
        self.file, self.selector = SiteFile(settings.data, invitation.schema), Selector(settings.name, key, self.folder)
        if self.ledger.has_sent_sums and not self.selector.path.exists():
            self.selector.save(History(first="unknown"))
        self.budget = SiteBudget(self.folder, settings.max_epsilon)
        self._study = ""
        self._read: tuple[Start, Dataset] | None = None  # the file as it was at that start
        self._accepted: _Accepted | None = None
        self._session: PlainSession | PrivateSession | None = None
        self._unsaved: History | None = None
        self._unsent: tuple[bytes | None, _Outgoing] | None = None

    def __call__(self, message: bytes | None) -> Reply | None:
        """The reply to a message, or to None for one that was too large.

        While the manager, a readable file or room for the ledger is awaited, there is none: call again.
        """
        unsent, self._unsent = self._unsent, None
        if (outgoing := unsent[1] if unsent and unsent[0] is message else self._reply_or_refuse(message)) is None:
            return None
        size = 1 if isinstance(outgoing.reply, int) else len(outgoing.reply)
        try:
            self.ledger.record(self._study, outgoing.kind, outgoing.content, size)
        except OSError as error:
            if unsent is None:
                say(f"Cannot write {self.ledger.path}: {error.strerror}. Nothing is sent until that is mended.")
            self._unsent = message, outgoing
            return None
        return outgoing.reply

    @property
    def site_count(self) -> int:
        """The number of sites in the latest study."""
        return len(self._accepted.start.proposal.sites) if self._accepted else 0

    def _reply_or_refuse(self, message: bytes | None) -> _Outgoing | None:
        try:
            if message is None:
                raise Refused(Refusal.TOO_MUCH_MEMORY)
            return self._reply(wire.verified(message, self.invitation.signing_key))
        except Refused as refused:
            refusal = refused.refusal
        except Exception as error:  # its text might quote a record, so it stays here
            refusal = Refusal.FAILED
            say(f"{type(error).__name__}: {error}")
        say(f"The coordinator is told that this site {refusal.explanation}")
        return _Outgoing(refusal.code, "refusal", f"the number {refusal.code}: this site {refusal.explanation}")

    def _reply(self, payload: bytes) -> _Outgoing | None:
        message = wire.Decoded.of(payload)
        if message.holds(Start):
            return self._accept(message.header(Start))
        if message.holds(Agreement):
            return self._open_session(message.header(Agreement))
        if message.holds(Delivery):
            return self._keep(message.header(Delivery))
        return self._answer(message, payload)

    def _answer(self, message: wire.Decoded, payload: bytes) -> _Outgoing | None:
        if (session := self._session) is None:
            raise Refused(Refusal.NO_SESSION)
        if self.file.has_changed:
            try:
                dataset = self.file.read()
            except Refused:  # it may be half saved
                return None
            if isinstance(session, PrivateSession):
                session.use(dataset)
            elif not self.selector.is_still_in(dataset, session.rows):
                self._session = self._accepted = self._read = None
                raise Refused(Refusal.OTHER_DATA)
        tasks = read_tasks(message.content)
        answers = session.answer(message.header(Question), tasks, payload)
        if self._unsaved:
            self.selector.save(self._unsaved)
            self._unsaved = None
        kind = ("masked sums" if session.masks else "unmasked sums") + ledger.NOISY * isinstance(
            session, PrivateSession
        )
        return _Outgoing(answers, kind, ledger.describe(tasks))

    def _select(self, dataset: Dataset, proposal: Proposal, training: list[str]) -> Selection:
        return self.selector.select(dataset, [s.code for s in proposal.sites if s.name in training], proposal.id)

    def _turn_to(self, proposal: Proposal) -> None:
        """Ends any session, and checks that the list of sites has this one, and none twice."""
        self._study, self._session = proposal.label, None
        sites = proposal.sites
        distinct = len({site.name for site in sites}) == len({site.key for site in sites}) == len(sites)
        if self.request not in sites or not distinct or any(s.invitation_code != self.invitation.code for s in sites):
            raise Refused(Refusal.WRONG_SITES)

    def _accept(self, start: Start) -> _Outgoing | None:
        proposal, self._accepted = start.proposal, None
        self._turn_to(proposal)
        if not proposal.settings.masking and not self.settings.accept_unmasked:
            raise Refused(Refusal.UNMASKED)
        self.budget.admit(proposal)
        nobody = site_without_rows(self.request.name, self.invitation.schema)  # the file is read later
        self.machine.memory.check_study(proposal, nobody)
        description = approval.describe(proposal, self.request.name, expected_cost(proposal, nobody))
        if (accepted := self.approval.decide(proposal, description)) is None:
            return None
        if not accepted:
            raise Refused(Refusal.DECLINED)
        if self._read is None or self._read[0] != start:
            self._read = None
            self._read = start, self.file.read()
            say(f"This site takes part in {proposal.label}, and has read its file anew.")
        # In a private study the noise protects a small site's people, and its size must not show.
        is_private = proposal.settings.privacy.epsilon is not None
        trains = is_private or people_at(self._select(self._read[1], proposal, []).eligible) >= FEWEST_TO_TRAIN
        key, shares = X25519PrivateKey.generate(), self.settings.share_totals and not is_private
        acceptance = Acceptance(self.request.name, key.public_key().public_bytes_raw().hex(), trains, shares)
        self._accepted = _Accepted(start, acceptance.signed(self.key, digest_of(start)), key)
        part = f"trains and {'shares' if shares else 'hides'} its totals" if trains else "is too small to train"
        sites = ", ".join(f"{site.name} ({site.code})" for site in proposal.sites)
        content = f"a one-time public key, and that this site {part}, in a study of {sites}"
        return _Outgoing(wire.encode(self._accepted.acceptance), "acceptance", content)

    def _open_session(self, agreement: Agreement) -> _Outgoing:
        if (accepted := self._accepted) is None or self._read is None:
            raise Refused(Refusal.NO_SESSION)
        if self._session is not None:  # opening it again would set the counter back
            raise Refused(Refusal.COUNTER_REUSED)
        agreement.verify(accepted.start)
        if accepted.acceptance not in agreement.acceptances or not accepted.acceptance.trains:
            raise Refused(Refusal.WRONG_SITES)
        proposal, dataset = accepted.start.proposal, self._read[1]
        if proposal.settings.privacy.epsilon:
            self._session = PrivateSession(
                self.request.name, proposal, agreement, accepted.mask_key, self.machine, self.budget
            )
            self._session.use(dataset)
            self._unsaved = None
            say(cost := f"The study costs ε = {self.budget.charge_of(proposal).epsilon:.4g}, however often it resumes.")
            return _Outgoing(wire.encode(Ready("")), "checksum", f"an empty checksum. {cost}")
        rows = self._select(dataset, proposal, agreement.training)
        self._session = PlainSession(proposal, agreement, accepted.mask_key, rows, self.machine)
        self._unsaved = rows.history
        say(used := describe_selection(rows))
        content = f"a keyed checksum that shows only whether this site's rows change. Not sent: {used}"
        return _Outgoing(wire.encode(Ready(rows.fingerprint)), "checksum", content)

    def _keep(self, delivery: Delivery) -> _Outgoing:
        proposal, rows = delivery.proposal, self._session.rows if isinstance(self._session, PlainSession) else None
        self._accepted = self._read = None
        self._turn_to(proposal)
        if not self.approval.knows_sites(proposal):
            raise Refused(Refusal.WRONG_SITES)
        self.machine.memory.check_models(delivery.results.fitted)
        path = self.folder / "results" / proposal.label
        if isinstance(delivery.results, PrivateResults):
            say(f"{keep_private_results(delivery.results, path)}\nThis site has now spent {self.budget}.")
            self.budget.close(proposal)
        else:
            if rows is None or rows.fingerprint != delivery.fingerprint:
                try:
                    rows = self._select(self.file.read(), proposal, delivery.training)
                except Refused:
                    rows = None
            say(keep_results(delivery, delivery.results, rows, path))
        self.approval.finish(proposal)
        return _Outgoing(b"received", "receipt", "that the final model has arrived")
