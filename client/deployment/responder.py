"""Turns each message from the coordinator into the site's reply. Nothing else decides what leaves a site."""

import hmac
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from flwr.app import Context, Error, Message, RecordDict
from flwr.app.message import make_message
from flwr.client.mod import secaggplus_mod
from flwr.common import Code, FitRes, Status, ndarrays_to_parameters
from flwr.common.secure_aggregation.secaggplus_constants import RECORD_KEY_CONFIGS, RECORD_KEY_STATE, Key, Stage
from flwr.compat.common.recorddict_compat import fitres_to_recorddict

from client.deployment import ledger, protocol, rules
from client.deployment.documents import Invitation, public_key
from client.deployment.keys import Key as PrivateKey
from client.deployment.masking import to_digits
from client.deployment.protocol import Delivery, Greeting, Hello, Refusal, Refused
from client.deployment.results import keep_results
from client.handlers import read_tasks
from data.site import Site
from exchange import messages
from exchange.tasks import Requests
from runs.arrays import Sums
from runs.progress import say


@dataclass(frozen=True)
class _Reply:
    content: RecordDict
    kind: str
    description: str


@dataclass
class Responder:
    site: Site
    key: PrivateKey
    invitation: Invitation
    accept_unmasked: bool
    folder: Path
    _masking: Context = field(default_factory=lambda: Context(0, 0, {}, RecordDict(), {}))

    @cached_property
    def ledger(self) -> ledger.Ledger:
        return ledger.Ledger(self.folder / "sent.csv")

    @cached_property
    def fingerprint(self) -> str:
        secret, records = str(self.key.private_numbers().private_value).encode(), self.site.records
        return hmac.new(secret, records.values.tobytes() + records.labels.tobytes(), "sha256").hexdigest()

    def __call__(self, message: Message) -> Message:
        try:
            reply = self._reply(message)
        except Refused as refused:
            refusal = refused.refusal
        except Exception as error:  # its text might quote a record, so it stays here
            refusal = Refusal.FAILED
            say(f"{type(error).__name__}: {error}")
        else:
            parcel = protocol.pack(reply.content)
            self.ledger.note(reply.kind, reply.description, len(protocol.packed_bytes(parcel)))
            return Message(parcel, reply_to=message)
        say(f"The coordinator is told that this site {refusal.explanation}")
        self.ledger.note("refusal", f"the number {refusal.code}, meaning that this site {refusal.explanation}", 1)
        return Message(Error(refusal.code, ""), reply_to=message)

    def _reply(self, message: Message) -> _Reply:
        expected = protocol.check_seal(message.content, public_key(self.invitation.signing_key), self.site.name)
        content = protocol.unpack(message.content)
        if hello := protocol.find(content, Hello):
            return self._greet(hello)
        if expected != self.fingerprint:
            raise Refused(Refusal.OTHER_DATA)
        if delivery := protocol.find(content, Delivery):
            folder = keep_results(self.site, self.fingerprint, delivery, self.folder / "results")
            say(f"The study is finished. Its model and this site's own report are in {folder}")
            return _Reply(RecordDict(), "receipt", "that the final model has arrived")
        if RECORD_KEY_CONFIGS in content:
            return self._mask(make_message(message.metadata, content))
        tasks = read_tasks(content)
        return _Reply(messages.reply([], self._answers(tasks, masked=False)), "unmasked sums", ledger.describe(tasks))

    def _greet(self, hello: Hello) -> _Reply:
        if hello.release != protocol.RELEASE:
            raise Refused(Refusal.OTHER_RELEASE)
        self._permit(hello.masking)
        say(f"A study begins, {'with' if hello.masking else 'without'} masking.")
        description = "a keyed checksum that shows only whether this site's records have changed"
        return _Reply(protocol.as_content(Greeting(self.fingerprint)), "greeting", description)

    def _permit(self, masked: bool) -> None:
        if not masked and not self.accept_unmasked:
            raise Refused(Refusal.UNMASKED)

    def _answers(self, tasks: Requests, masked: bool) -> dict[str, Sums]:
        self._permit(masked)
        for task, _ in tasks.values():
            rules.check_task(self.site, task, masked)
        return {name: task.answer([self.site], arrays) for name, (task, arrays) in tasks.items()}

    def _mask(self, message: Message) -> _Reply:
        step = message.content.config_records[RECORD_KEY_CONFIGS]
        stage = str(step[Key.STAGE])
        rules.check_masking(step)
        if stage != Stage.SETUP and RECORD_KEY_STATE not in self._masking.state:
            raise Refused(Refusal.OUT_OF_STEP)
        tasks = read_tasks(message.content) if stage == Stage.COLLECT_MASKED_VECTORS else {}

        def answer(asked: Message, _: Context) -> Message:
            digits = to_digits(self._answers(tasks, masked=True))
            # Every site claims one example, so that its size travels only inside the masked vector.
            result = FitRes(Status(Code.OK, ""), ndarrays_to_parameters([digits]), num_examples=1, metrics={})
            return Message(fitres_to_recorddict(result, keep_input=False), reply_to=asked)

        content = secaggplus_mod(message, self._masking, answer).content
        if stage == Stage.COLLECT_MASKED_VECTORS:
            return _Reply(content, "masked sums", ledger.describe(tasks))
        return _Reply(content, "masking keys", ledger.MASKING_STEPS[stage])
