"""What a coordinator and a site say to each other besides tasks, and how a site knows who is speaking."""

from dataclasses import dataclass
from enum import Enum
from importlib.metadata import version
from typing import Any, TypeVar

from cryptography.hazmat.primitives.asymmetric import ec
from flwr.app import ConfigRecord, RecordDict
from flwr.common.serde import recorddict_from_proto, recorddict_to_proto
from flwr.proto.recorddict_pb2 import RecordDict as RecordDictProto
from flwr.supercore.primitives.asymmetric import sign_message, verify_signature
from pydantic import TypeAdapter

from conf.deployment import DeployedRun
from exchange.tasks import Summarise
from learners.saved import SavedModel
from learners.scoring import Score

T = TypeVar("T")

RELEASE = version("fedscreen")
PIECE_BYTES = 4 * 2**20  # each piece is one HTTP request, and nginx limits their size
SEAL = "seal"


class Refusal(Enum):
    """A site sends the number alone, so no error can carry anything from its file. Flower's end below 100."""

    FAILED = 100, "could not do its part. Its terminal says why."
    UNSIGNED = 101, "did not recognise the coordinator's signature. It needs this federation's invitation."
    OTHER_DATA = 102, "has other records than when the run began. Restore its file and resume, or use a new out=."
    UNMASKED = 103, "does not accept masking=false. It can join again with accept_unmasked=true."
    WEAK_MASKING = 104, "refused a request that would let its own sums be told apart under masking."
    TOO_SMALL = 105, "is too small for this split: a fold or its test set has under five rows. Use fewer folds."
    OUT_OF_RANGE = 106, "has a sum that is too large to be masked."
    OUT_OF_STEP = 107, "lost track of a masked sum."
    OTHER_RELEASE = 108, "runs another release of fedscreen than the coordinator."

    def __init__(self, code: int, explanation: str) -> None:
        self.code, self.explanation = code, explanation


class Refused(Exception):
    def __init__(self, refusal: Refusal) -> None:
        self.refusal = refusal


@dataclass(frozen=True)
class Hello:
    release: str
    masking: bool


@dataclass(frozen=True)
class Greeting:
    fingerprint: str  # of the site's records, under a key that only the site has


@dataclass(frozen=True)
class Delivery:
    """The final model, and what a site needs to work out its own results."""

    title: str
    sites: list[str]
    model: SavedModel
    settings: DeployedRun
    summary: Summarise
    score: Score
    searches: dict[str, Any]


def as_content(note: object) -> RecordDict:
    return RecordDict({type(note).__name__: ConfigRecord({"json": TypeAdapter(type(note)).dump_json(note)})})


def find(content: RecordDict, kind: type[T]) -> T | None:
    record = content.config_records.get(kind.__name__)
    return None if record is None else TypeAdapter(kind).validate_json(bytes_in(record, "json"))


def bytes_in(record: ConfigRecord, key: str) -> bytes:
    if not isinstance(value := record[key], bytes):
        raise ValueError(f"{key} is not bytes")
    return value


def pack(content: RecordDict) -> RecordDict:
    """Flower makes a request for every record and array, so a few large pieces travel far faster."""
    whole = recorddict_to_proto(content).SerializeToString()
    starts = range(0, len(whole), PIECE_BYTES)
    return RecordDict({str(n): ConfigRecord({"piece": whole[at : at + PIECE_BYTES]}) for n, at in enumerate(starts)})


def packed_bytes(parcel: RecordDict) -> bytes:
    return b"".join(bytes_in(parcel.config_records[str(n)], "piece") for n in range(len(parcel.keys() - {SEAL})))


def unpack(parcel: RecordDict) -> RecordDict:
    return recorddict_from_proto(RecordDictProto.FromString(packed_bytes(parcel)))


def _signed_part(parcel: RecordDict, site: str, fingerprint: bytes) -> bytes:
    return b"\0".join([site.encode(), fingerprint, packed_bytes(parcel)])


def seal(parcel: RecordDict, key: ec.EllipticCurvePrivateKey, site: str, fingerprint: str) -> RecordDict:
    """The SuperLink lets an enrolled node post a message in the coordinator's name, so sites check this."""
    signature = sign_message(key, _signed_part(parcel, site, fingerprint.encode()))
    return RecordDict({**parcel, SEAL: ConfigRecord({"fingerprint": fingerprint.encode(), "signature": signature})})


def check_seal(parcel: RecordDict, key: ec.EllipticCurvePublicKey, site: str) -> str:
    """Gives the fingerprint that the coordinator expects of the site's records."""
    try:
        fingerprint, signature = (bytes_in(parcel.config_records[SEAL], k) for k in ("fingerprint", "signature"))
        if verify_signature(key, _signed_part(parcel, site, fingerprint), signature):
            return fingerprint.decode()
    except (KeyError, ValueError):
        pass
    raise Refused(Refusal.UNSIGNED)
