"""Sends messages to a study's sites and collects their replies, waiting out those that drop off."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar

from exchange import wire
from exchange.documents import Request
from exchange.flower_internals import LOST_ON_THE_WAY, UNREADABLE, Connection, Reply, RuntimeApi
from exchange.keys import read_key
from exchange.refusals import Refusal
from exchange.waiting import POLLS_A_SECOND, pause
from runs.errors import UserError
from runs.progress import duration, say
from server.deployment.folder import CoordinatorFolder

T = TypeVar("T")

ROLL_CALL_SECONDS = 1.0
QUIET_SECONDS = 5.0  # before saying who is being waited for
LOST = Refusal.NO_SESSION.code
LOSSES = (LOST, *LOST_ON_THE_WAY)


class DroppedOff(Exception):
    """These sites went offline or restarted, and so have lost the message or their keys."""


@contextmanager
def reading_reply_of(site: str) -> Iterator[None]:
    """Blames that site for anything that cannot be parsed."""
    try:
        yield
    except (*UNREADABLE, EOFError) as error:
        raise UserError(f"{site} sent a malformed answer, which was refused.") from error


def _explanation(code: int) -> str:
    return next((refusal for refusal in Refusal if refusal.code == code), Refusal.FAILED).explanation


class RemoteSites:
    """The coordinator's line to some enrolled sites. `patience` is the deadline for one answer, in seconds."""

    def __init__(self, api: RuntimeApi, folder: CoordinatorFolder, sites: list[Request], patience: float) -> None:
        self.api, self.folder, self.patience = api, folder, patience
        self._keys, self._signing_key = {site.name: site.key for site in sites}, read_key(folder.signing_key)
        self._connections: dict[str, Connection] = {}
        self._roster, self._deadline = b"", 0.0

    def _stop_if_revoked(self) -> None:
        if (roster := self.folder.roster_file.read_bytes()) != self._roster:
            enrolled = self.folder.roster().keys
            if revoked := [site for site, key in self._keys.items() if key not in enrolled]:
                raise UserError(
                    f"{', '.join(revoked)} was revoked, which ends this study. Start anew with another out=."
                )
            self._roster = roster

    def online(self) -> dict[str, Connection]:
        """A site is known by its key, never by its own word."""
        connections = self.api.online()
        self._stop_if_revoked()
        return {site: connections[key] for site, key in self._keys.items() if key in connections}

    def _give_up_if_late(self, sites: Collection[str], advice: str = "") -> None:
        if sites and time.monotonic() > self._deadline:
            raise UserError(
                f"No answer from {', '.join(sorted(sites))} within the deadline of {duration(self.patience)}. "
                f"The same command with the same out= resumes. {advice or 'A slow site needs a longer deadline=.'}"
            )

    def _wait_until_online(self, sites: Collection[str]) -> None:
        since, named = time.monotonic(), set[str]()
        self._connections = self.online()
        while absent := set(sites) - self._connections.keys():
            self._give_up_if_late(absent, "A new study can do without a site: name the others with sites=.")
            if absent != named:
                say(f"Waiting for {', '.join(sorted(named := absent))} to come online.")
            pause(since, 0.05, ROLL_CALL_SECONDS)
            self._connections = self.online()

    def retrying(self, sites: Collection[str], conversation: Callable[[], T]) -> T:
        """Starts the conversation again whenever a site drops off, until the deadline."""
        self._deadline = time.monotonic() + self.patience
        while True:
            self._wait_until_online(sites)
            try:
                return conversation()
            except DroppedOff as dropped:
                self._give_up_if_late(dropped.args)
                say(f"Lost touch with {', '.join(dropped.args)}. Asking again.")
                time.sleep(ROLL_CALL_SECONDS)

    def _replies(self, payloads: Mapping[str, bytes], awaited: str = "") -> Iterator[tuple[str, Reply]]:
        """Sends each site its message, and gives each reply or loss as it comes. Ends at the deadline."""
        signed = {payload: wire.signed(payload, self._signing_key) for payload in set(payloads.values())}
        by_node = {self._connections[site].node_id: signed[payload] for site, payload in payloads.items()}
        ids = dict(zip(payloads, self.api.send(by_node, self.patience + 60), strict=True))
        yield from ((site, LOST) for site, given in ids.items() if not given)
        pending = {given: site for site, given in ids.items() if given}
        since = called = time.monotonic()
        while pending:
            pause(since, max(len(pending) / POLLS_A_SECOND / 3, 0.05), ROLL_CALL_SECONDS)
            arrived = self.api.replies(pending)
            self._stop_if_revoked()
            yield from sorted((pending.pop(asked), reply) for asked, reply in arrived.items())
            if time.monotonic() > self._deadline:
                return
            if pending and awaited and time.monotonic() - since > QUIET_SECONDS:
                say(f"Waiting for {', '.join(sorted(pending.values()))} to {awaited}.")
                awaited = ""
            if pending and time.monotonic() - called > ROLL_CALL_SECONDS:
                now, called = self.online(), time.monotonic()
                gone = [asked for asked, site in pending.items() if now.get(site) != self._connections[site]]
                yield from ((pending.pop(asked), LOST) for asked in gone)

    def ask(self, payloads: Mapping[str, bytes], needs_approval: bool = False) -> dict[str, bytes]:
        """One message to each site, and their answers in the same order. Call it within `retrying`."""
        answers = {}
        for site, reply in self._replies(payloads, "accept the study" * needs_approval):
            if reply in LOSSES:
                raise DroppedOff(site)
            if isinstance(reply, int):
                raise UserError(f"{site} {_explanation(reply)}")
            answers[site] = reply
        self._give_up_if_late(payloads.keys() - answers, "A manager can still accept meanwhile." * needs_approval)
        return {site: answers[site] for site in payloads}

    def tell(self, payloads: Mapping[str, bytes]) -> dict[str, str]:
        """One try at each site that is online. Gives those that did not confirm, each with the cause."""
        self._deadline, self._connections = time.monotonic() + self.patience, self.online()
        present = {site: payload for site, payload in payloads.items() if site in self._connections}
        failures = {site: "did not answer in time." if site in present else "is offline." for site in payloads}
        for site, reply in self._replies(present) if present else ():
            if isinstance(reply, bytes):
                del failures[site]
            else:
                failures[site] = "dropped off." if reply in LOSSES else _explanation(reply)
        return failures
