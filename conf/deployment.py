"""The settings of a real federation: the coordinator's and a site's."""

import re
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import AfterValidator

from conf.bounds import Checked, Choices, Device, NotNegative, Positive
from conf.reading import Data, Reading
from conf.settings import FederatedRun

MAX_ENROLLED = 50


def _address(text: str) -> str:
    found = re.fullmatch(r"(?:[A-Za-z0-9][A-Za-z0-9.-]*|\[[0-9A-Fa-f:]+\]):([0-9]{1,5})", text)
    if not found or not 0 < int(found[1]) < 2**16:
        raise ValueError("write HOST:PORT, such as study.example.org:8443")
    return text


def _site_name(text: str) -> str:
    if not 0 < len(text) <= 64 or not text.isprintable() or text != text.strip():
        raise ValueError("a site's name has 1 to 64 printable characters, and no space at either end")
    return text


Address = Annotated[str, AfterValidator(_address)]
SiteName = Annotated[str, AfterValidator(_site_name)]


@dataclass(frozen=True)
class Coordinator(Checked):
    """What every action of `server.deploy` takes."""

    folder: str


@dataclass(frozen=True)
class Create(Coordinator):
    """The settings of `server.deploy create`."""

    address: Address
    listen: Address | None
    data: Reading


@dataclass(frozen=True)
class Enrol(Coordinator):
    """The settings of `server.deploy enrol`."""

    request: str


@dataclass(frozen=True)
class Revoke(Coordinator):
    """The settings of `server.deploy revoke`."""

    site: str


@dataclass(frozen=True)
class Deliver(Coordinator):
    """The settings of `server.deploy deliver`."""

    out: str
    sites: Choices[SiteName] | None
    deadline: Positive


@dataclass(frozen=True)
class DeployedRun(FederatedRun, Coordinator):
    """The settings of `server.deploy run`."""

    masking: bool
    deadline: Positive
    sites: Choices[SiteName] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.evaluation.name == "external":
            raise ValueError("evaluation=external needs a file, and a coordinator has none")
        if self.masking and self.federation.participation < 1:
            raise ValueError("masking needs federation.participation=1: changing groups would give a site's sums away")


@dataclass(frozen=True)
class Join(Checked):
    """The settings of `client.join`."""

    invitation: str
    name: SiteName
    folder: str
    accept_unmasked: bool
    data: Data
    approve: Literal["ask", "each", "all"]
    share_totals: bool
    max_memory: Positive
    device: Device
    max_epsilon: NotNegative | Literal["unlimited"] | None = None

    def __post_init__(self) -> None:
        if self.data.name != "file" or self.data.schema is not None:
            raise ValueError("name this site's file with data.path=; its schema comes with the invitation")


@dataclass(frozen=True)
class Approve(Checked):
    """The settings of `client.approve`."""

    folder: str
    accept: str | None
    refuse: str | None

    def __post_init__(self) -> None:
        if self.accept and self.refuse:
            raise ValueError("give accept= or refuse=, not both")
