"""The coordinator's folder: its keys, its invitation and the roster of sites."""

import ipaddress
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from cryptography.hazmat.primitives.serialization import PrivateFormat
from filelock import FileLock

from conf.deployment import MAX_ENROLLED, Address, Create
from data.schema import load_schema
from exchange.documents import Invitation, Request, read_document, write_document
from exchange.keys import new_key, public_pem, save_key
from runs.errors import UserError
from runs.files import write
from server.deployment.certificates import issue


def host_and_port(address: str) -> tuple[str, int]:
    """The parts of HOST:PORT."""
    host, port = address.rsplit(":", 1)
    return host.strip("[]"), int(port)


@dataclass
class Roster:
    """The sites that are enrolled, and the keys that are refused for good."""

    listen: Address
    sites: dict[str, Request] = field(default_factory=dict)
    revoked: list[Request] = field(default_factory=list)

    @property
    def keys(self) -> set[str]:
        """The public keys that may connect."""
        return {site.key for site in self.sites.values()}

    def enrol(self, request: Request) -> None:
        if any(request.key == earlier.key for earlier in self.revoked):
            raise UserError("That key was revoked. The site can make a new one by joining with a new folder=.")
        if self.sites.get(request.name, request) != request:
            raise UserError(f"Another site named {request.name} is enrolled. Revoke it first, or use another name.")
        others = [site for site in self.sites.values() if site != request]
        if any(site.key == request.key for site in others):
            raise UserError("That key is enrolled under another name.")
        if len(others) >= MAX_ENROLLED:
            raise UserError(f"A federation has at most {MAX_ENROLLED} sites.")
        self.sites[request.name] = request

    def revoke(self, name: str) -> None:
        if name not in self.sites:
            raise UserError(f"No site named {name} is enrolled. The sites are: {', '.join(self.sites) or 'none'}.")
        self.revoked.append(self.sites.pop(name))


class CoordinatorFolder:
    """The files in which a coordinator keeps its federation."""

    def __init__(self, folder: str) -> None:
        self.path = path = Path(folder).absolute()
        self.invitation_file, self.roster_file = path / "invitation.json", path / "roster.json"
        self.authority, self.certificate, self.tls_key = path / "authority.pem", path / "tls.pem", path / "tls.key"
        self.signing_key, self.runtime_secret = path / "signing.key", path / "runtime.secret"
        self.port_file = path / "superlink.port"

    @cached_property
    def invitation(self) -> Invitation:
        return read_document(self.invitation_file, Invitation)

    def roster(self) -> Roster:
        return read_document(self.roster_file, Roster)

    @contextmanager
    def changing_roster(self) -> Iterator[Roster]:
        """The roster, locked against other commands, and saved afterwards."""
        with FileLock(self.path / ".roster.lock"):
            yield (roster := self.roster())
            write_document(self.roster_file, roster)


def open_folder(path: str) -> CoordinatorFolder:
    """The folder of an existing federation."""
    if not (folder := CoordinatorFolder(path)).roster_file.is_file():
        raise UserError(f"There is no federation in {path}. Make one with `create`, or name its folder=.")
    return folder


def _listening_address(address: str) -> str:
    host, port = host_and_port(address)
    with suppress(ValueError):
        if (ip := ipaddress.ip_address(host)).is_loopback:
            return address
        if ip.version == 6:
            return f"[::]:{port}"
    return f"127.0.0.1:{port}" if host.lower() == "localhost" else f"0.0.0.0:{port}"


def create_folder(settings: Create) -> CoordinatorFolder:
    """Makes a new federation's keys, certificates, invitation and empty roster."""
    folder, schema = CoordinatorFolder(settings.folder), load_schema(str(settings.data.schema))
    if any(folder.path.glob("*")):
        raise UserError(f"{settings.folder} is not empty. Choose another folder=.")
    folder.path.mkdir(parents=True, exist_ok=True)
    folder.path.chmod(0o700)
    tls_key, signing_key = new_key(), new_key()
    authority, certificate = issue(host_and_port(settings.address)[0], tls_key)
    save_key(folder.tls_key, tls_key, PrivateFormat.PKCS8)
    save_key(folder.signing_key, signing_key)
    write(folder.runtime_secret, secrets.token_hex(32), secret=True)
    write(folder.authority, authority)
    write(folder.certificate, certificate)
    invitation = Invitation(settings.address, authority, public_pem(signing_key), schema)
    write_document(folder.invitation_file, invitation)
    write_document(folder.roster_file, Roster(settings.listen or _listening_address(settings.address)))
    return folder
