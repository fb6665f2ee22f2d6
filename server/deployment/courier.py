"""Carries messages to real sites and back, and waits out those that drop off, up to a deadline."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar

from flwr.app import Message, MessageType, RecordDict
from flwr.common.constant import ErrorCode
from flwr.serverapp import Grid

from client.deployment import protocol
from client.deployment.documents import Request
from client.deployment.keys import Key
from client.deployment.node import UNREADABLE
from client.deployment.protocol import Refusal
from client.deployment.waiting import pause
from runs.errors import UserError
from runs.progress import duration, say

T = TypeVar("T")

ROLL_CALL_SECONDS = 1.0
REFUSALS = {refusal.code: refusal for refusal in Refusal}
PASSING_FAULTS = {ErrorCode.NODE_UNAVAILABLE, ErrorCode.MESSAGE_UNAVAILABLE, ErrorCode.REPLY_MESSAGE_UNAVAILABLE}
PASSING_FAULTS |= {Refusal.OUT_OF_STEP.code}


class _DroppedOff(Exception):
    pass


@contextmanager
def reading_reply_of(site: str) -> Iterator[None]:
    try:
        yield
    except (*UNREADABLE, EOFError) as error:
        raise UserError(f"{site} sent a malformed answer, which was refused.") from error


class Courier:
    def __init__(self, grid: Grid, key: Key, roster: Mapping[str, Request], patience: float) -> None:
        self.grid, self.key, self.roster, self.patience = grid, key, roster, patience
        self.fingerprints: dict[str, str] = {}
        self.nodes: dict[str, int] = {}
        self._connected_at: dict[str, str] = {}
        self._deadline = 0.0

    def _roll_call(self) -> dict[str, str]:
        """When each site that is online connected. A site is known by its key, never by its own word."""
        nodes = {node.public_key.decode(): node for node in self.grid.get_nodes()}
        online = {site: nodes[request.key] for site, request in self.roster.items() if request.key in nodes}
        self.nodes |= {site: node.node_id for site, node in online.items()}
        return {site: node.last_activated_at for site, node in online.items()}

    def _give_up_if_late(self, sites: Collection[str]) -> None:
        if sites and time.monotonic() > self._deadline:
            raise UserError(
                f"No answer from {', '.join(sorted(sites))} within the deadline of {duration(self.patience)}. "
                "The same command with the same out= resumes; a slow site needs a longer deadline=."
            )

    def _gather(self, sites: Collection[str]) -> None:
        since, named = time.monotonic(), set[str]()
        self._connected_at = self._roll_call()
        while absent := set(sites) - self._connected_at.keys():
            self._give_up_if_late(absent)
            if absent != named:
                say(f"Waiting for {', '.join(sorted(named := absent))} to come online.")
            pause(since)
            self._connected_at = self._roll_call()

    def insist(self, sites: Collection[str], conversation: Callable[[], T]) -> T:
        """Starts the conversation again whenever a site drops off, since that site forgets it."""
        self._deadline = time.monotonic() + self.patience
        while True:
            self._gather(sites)
            try:
                return conversation()
            except _DroppedOff as dropped:
                self._give_up_if_late(dropped.args)
                say(f"Lost touch with {', '.join(dropped.args)}. Asking again.")
                time.sleep(ROLL_CALL_SECONDS)

    def _open(self, site: str, reply: Message) -> RecordDict:
        if not reply.has_error():
            with reading_reply_of(site):
                return protocol.unpack(reply.content)
        if reply.error.code in PASSING_FAULTS:
            raise _DroppedOff(site)
        # The error's own text is the site's, so it is neither shown nor logged.
        raise UserError(f"{site} {REFUSALS.get(reply.error.code, Refusal.FAILED).explanation}")

    def exchange(self, contents: Mapping[str, RecordDict]) -> dict[str, RecordDict]:
        """One message to each site and its reply, within a call of `insist`."""
        distinct = {id(content): content for content in contents.values()}
        parcels = {identity: protocol.pack(content) for identity, content in distinct.items()}
        sent = []
        for site, content in contents.items():
            sealed = protocol.seal(parcels[id(content)], self.key, site, self.fingerprints.get(site, ""))
            sent.append(Message(sealed, self.nodes[site], MessageType.TRAIN, ttl=self.patience + 60))
        ids = list(self.grid.push_messages(sent))
        if undelivered := [site for site, given in zip(contents, ids, strict=True) if not given]:
            raise _DroppedOff(*undelivered)
        pending, replies = dict(zip(ids, contents, strict=True)), {}
        since = called = time.monotonic()
        while pending:
            pause(since)
            for reply in self.grid.pull_messages(list(pending)):
                if site := pending.pop(reply.metadata.reply_to_message_id, ""):
                    replies[site] = self._open(site, reply)
            self._give_up_if_late(pending.values())
            if time.monotonic() - called > ROLL_CALL_SECONDS:
                now, called = self._roll_call(), time.monotonic()
                if gone := [site for site in pending.values() if now.get(site) != self._connected_at[site]]:
                    raise _DroppedOff(*gone)
        return {site: replies[site] for site in contents}

    def ask(self, sites: Collection[str], content: RecordDict) -> dict[str, RecordDict]:
        return self.insist(sites, lambda: self.exchange(dict.fromkeys(sites, content)))
