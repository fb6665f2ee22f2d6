"""The two files that people pass on to set up a federation. Neither holds a secret."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat, load_pem_public_key
from pydantic import TypeAdapter

from conf.deployment import Address, SiteName
from data.schema import Schema
from runs.errors import UserError, checked
from runs.files import write_json
from runs.folder import read_versioned

FORMAT_VERSION = 1

T = TypeVar("T")


def public_pem(key: ec.EllipticCurvePublicKey) -> str:
    return key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()


def public_key(pem: str) -> ec.EllipticCurvePublicKey:
    key = load_pem_public_key(pem.encode())
    if not isinstance(key, ec.EllipticCurvePublicKey) or key.curve.name != "secp384r1" or public_pem(key) != pem:
        raise ValueError("the key is not one that fedscreen made")
    return key


def check_code(*parts: str) -> str:
    """Short enough to read out on the phone."""
    return hashlib.sha256("\0".join(parts).encode()).digest()[:10].hex("-", 2)


@dataclass(frozen=True)
class Invitation:
    address: Address
    authority: str  # the certificate that vouches for the coordinator's
    signing_key: str
    schema: Schema

    def __post_init__(self) -> None:
        x509.load_pem_x509_certificate(self.authority.encode())
        public_key(self.signing_key)

    @property
    def code(self) -> str:
        return check_code(self.authority, self.signing_key)


@dataclass(frozen=True)
class Request:
    """A site's request to be enrolled."""

    name: SiteName
    key: str
    invitation_code: str

    def __post_init__(self) -> None:
        public_key(self.key)

    @property
    def code(self) -> str:
        return check_code(self.name, self.key, self.invitation_code)


def write_document(path: Path, document: object) -> None:
    content = TypeAdapter(type(document)).dump_python(document, mode="json")
    write_json(path, {"format_version": FORMAT_VERSION, "kind": type(document).__name__.lower(), **content})


def read_document(path: Path, kind: type[T]) -> T:
    name = kind.__name__.lower()
    if not path.is_file():
        raise UserError(f"There is no {name} file {path}.")
    content = read_versioned(path, FORMAT_VERSION)
    if content.get("kind") != name:
        raise UserError(f"{path} is not a fedscreen {name}.")
    return checked(kind, content, f"{path} is damaged: ")
