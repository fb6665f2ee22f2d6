"""The two files that people pass on to set up a federation. Neither holds a secret."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from cryptography import x509
from pydantic import TypeAdapter

from conf.deployment import Address, SiteName
from data.schema import Schema
from exchange.keys import public_key
from runs.errors import UserError, checked
from runs.files import write_json
from runs.folder import read_versioned

FORMAT_VERSION = 1

T = TypeVar("T")


def check_code(*parts: str) -> str:
    """A checksum that is short enough to read out on the phone."""
    return hashlib.sha256("\0".join(parts).encode()).digest()[:10].hex("-", 2)


@dataclass(frozen=True)
class Invitation:
    """How a site reaches and recognises the coordinator, and which schema its file must follow."""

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
    """Saves a dataclass as JSON, with its kind and a format version."""
    content = TypeAdapter(type(document)).dump_python(document, mode="json")
    write_json(path, {"format_version": FORMAT_VERSION, "kind": type(document).__name__.lower(), **content})


def read_document(path: Path, kind: type[T]) -> T:
    """The inverse of `write_document`."""
    name = kind.__name__.lower()
    if not path.is_file():
        raise UserError(f"There is no {name} file {path}.")
    content = read_versioned(path, FORMAT_VERSION)
    if content.get("kind") != name:
        raise UserError(f"{path} is not a fedscreen {name}.")
    return checked(kind, content, f"{path} is damaged: ")
