"""The settings of a real federation: the coordinator's and a site's."""

import re
from dataclasses import dataclass
from typing import Annotated

from pydantic import AfterValidator

from conf.bounds import Checked, Positive
from conf.reading import Data, Reading
from conf.settings import FederatedRun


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
    folder: str


@dataclass(frozen=True)
class Create(Coordinator):
    address: Address
    listen: Address | None
    data: Reading


@dataclass(frozen=True)
class Enrol(Coordinator):
    request: str


@dataclass(frozen=True)
class Revoke(Coordinator):
    site: str


@dataclass(frozen=True)
class DeployedRun(FederatedRun, Coordinator):
    masking: bool
    deadline: Positive

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.evaluation.name == "external":
            raise ValueError("evaluation=external needs a file, and a coordinator has none")
        if self.masking and self.federation.participation < 1:
            raise ValueError("masking needs federation.participation=1: changing groups would give a site's sums away")
        if self.masking and self.evaluation.name == "leave_site_out":
            raise ValueError("evaluation=leave_site_out shows each site's own results, so it needs masking=false")


@dataclass(frozen=True)
class Join(Checked):
    invitation: str
    name: SiteName
    folder: str
    accept_unmasked: bool
    data: Data

    def __post_init__(self) -> None:
        if self.data.name != "file" or self.data.schema is not None:
            raise ValueError("name this site's file with data.path=; its schema comes with the invitation")
