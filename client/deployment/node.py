"""The site's SuperNode: one lasting process that fetches messages and sends replies, and never runs a bundle."""

import platform
import time
from contextlib import suppress

import httpx

from client.deployment import network
from client.deployment.responder import Responder
from exchange.agreement import FEWEST_MASKED
from exchange.flower_internals import TRANSFER_FAILED, UNREADABLE, FleetApi
from exchange.https import https_client
from exchange.waiting import POLLS_A_SECOND, beating, pause
from runs.errors import UserError
from runs.files import write
from runs.progress import say

RETRY_SECONDS = 2, 30  # at first, and after a long absence
IDLE_SECONDS = 2
FAULTS = (httpx.HTTPError, OSError, *TRANSFER_FAILED, *UNREADABLE)


class SiteNode:
    """Keeps a site connected to its coordinator."""

    def __init__(self, responder: Responder) -> None:
        self.responder, self.invitation = responder, responder.invitation
        self.proxy = network.proxy_for(self.invitation.address)
        https = https_client(self.invitation.address, self.invitation.authority, self.proxy)
        self.api = FleetApi(https, responder.key)
        self._id_file = responder.folder / "node-id"
        self._place = f" {platform.node()} {responder.folder.resolve()}"
        self._has_connected = False
        self._said, self._last_contact = "", time.monotonic()

    def _say_once(self, news: str) -> None:
        if news != self._said:
            say(news)
        self._said = news

    def _disconnect(self) -> None:
        """Also after a crash. A copy of the folder must not end the connection of its original."""
        with suppress(httpx.HTTPError, OSError, ValueError):
            self.api.disconnect(int(self._id_file.read_bytes().decode().removesuffix(self._place)))
            self._id_file.unlink()

    def _connect(self) -> None:
        self._disconnect()
        node_id = self.api.connect()
        with suppress(OSError):  # without it, connecting after a crash only takes longer
            write(self._id_file, f"{node_id}{self._place}")
        self._has_connected = True
        self._say_once(f"Connected to {self.invitation.address}. Leave this running; Ctrl-C stops it.")

    def _answer_all(self) -> None:
        busy, unanswered = time.monotonic(), None
        while True:
            unanswered = self.api.receive(self.responder.machine.memory.largest_message) or unanswered
            self._last_contact = time.monotonic()
            if unanswered and (reply := self.responder(unanswered[1])) is not None:
                self.api.reply(unanswered[0], reply)
                busy, unanswered = time.monotonic(), None
            if time.monotonic() - busy > IDLE_SECONDS:
                self.responder.ledger.update_copies()
            pause(busy, max(self.responder.site_count, FEWEST_MASKED) / POLLS_A_SECOND)

    def _connect_and_answer(self) -> None:
        """Any fault ends in connecting anew, which is the coordinator's sign to ask again."""
        try:
            self._connect()
        except FAULTS as error:
            cause = network.explain(error, self.invitation, self.proxy, self.api)
            if network.is_certificate_fault(error) and not self._has_connected:
                raise UserError(cause) from error
            self._say_once(f"{cause} Trying again until it works.")
            pause(self._last_contact, *RETRY_SECONDS)
            return
        connected = time.monotonic()
        with suppress(*FAULTS), beating(self.api.heartbeat):
            self._answer_all()
        time.sleep(max(connected + RETRY_SECONDS[0] - time.monotonic(), 0))

    def run(self) -> None:
        """Serves until it is interrupted."""
        content = "this site's public key and a signed time; they go with every call, also while it waits for work"
        self.responder.ledger.record("", "connection", content, len(self.responder.request.key))
        try:
            while True:
                self._connect_and_answer()
        finally:
            self._disconnect()
