"""The bytes that pass between a real coordinator and a site: a typed header, any tasks, and a signature."""

from dataclasses import dataclass
from importlib.metadata import version
from typing import TypeVar

from flwr.app import ConfigRecord, RecordDict

from exchange.flower_internals import from_bytes, to_bytes
from exchange.keys import Key, is_signed, sign
from exchange.messages import codec, to_json
from exchange.refusals import Refusal, Refused

T = TypeVar("T")

RELEASE = f"fedscreen {version('fedscreen')}\n".encode()
_HEADER = "/header"


def encode(header: object, content: RecordDict | None = None) -> bytes:
    """A dataclass, and the tasks that go with it."""
    record = ConfigRecord({type(header).__name__: to_json(header)})
    return to_bytes(RecordDict({_HEADER: record, **(content or {})}))


@dataclass(frozen=True)
class Decoded:
    """The inverse of `encode`."""

    content: RecordDict

    @classmethod
    def of(cls, payload: bytes) -> "Decoded":
        return cls(from_bytes(payload))

    def holds(self, kind: type) -> bool:
        """Whether the header is of this kind."""
        return kind.__name__ in self.content[_HEADER]

    def header(self, kind: type[T]) -> T:
        """The header, checked against its type."""
        header: T = codec(kind).validate_json(self.content[_HEADER][kind.__name__])  # type: ignore[arg-type]
        return header


def signed(payload: bytes, key: Key) -> bytes:
    """A coordinator's message. The SuperLink lets any enrolled node post in its name, so sites check this."""
    signature = sign(key, statement := RELEASE + payload)
    return bytes([len(signature)]) + signature + statement


def verified(message: bytes, coordinator: str) -> bytes:
    """The inverse of `signed`, given the coordinator's public key."""
    end = 1 + int.from_bytes(message[:1])
    if not is_signed(coordinator, statement := message[end:], message[1:end]):
        raise Refused(Refusal.UNSIGNED)
    if not statement.startswith(RELEASE):
        raise Refused(Refusal.OTHER_RELEASE)
    return statement.removeprefix(RELEASE)
