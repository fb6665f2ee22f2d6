"""How a study is agreed: the coordinator proposes it, each site signs its acceptance, and all see all of them."""

import hashlib
import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated

from pydantic import Field

from conf.deployment import MAX_ENROLLED, DeployedRun
from exchange.documents import Request
from exchange.keys import Key, is_signed, sign
from exchange.messages import to_json
from exchange.refusals import Refusal, Refused

FEWEST_MASKED = 3  # of two sites, each could take its own part from their sum

Hex = Annotated[str, Field(pattern=r"^([0-9a-f]{2})*$", max_length=256)]


def digest_of(*parts: object) -> bytes:
    """SHA-256 of values as JSON."""
    return hashlib.sha256(b"\n".join(map(to_json, parts))).digest()


@dataclass(frozen=True)
class Proposal:
    """A study, as a site's manager is asked to accept it."""

    id: Hex  # random, and kept when the run resumes
    title: Annotated[str, Field(max_length=255)]
    settings: DeployedRun
    sites: Annotated[list[Request], Field(max_length=MAX_ENROLLED)]

    @property
    def label(self) -> str:
        """Names the study in a site's ledger and results. The title is the coordinator's, so it steers no path."""
        return "-".join([*re.findall(r"\w+", self.title[:50]), self.id[:8]])


@dataclass(frozen=True)
class Start:
    """Asks a site to accept a study and make a new key. A new `attempt` also makes it read its file again."""

    proposal: Proposal
    attempt: Hex


@dataclass(frozen=True)
class Acceptance:
    """A site's part in a study. The signature lets the other sites rely on it, though the coordinator passes it on."""

    site: str
    mask_key: Hex  # X25519, for this session only
    trains: bool  # a site that is too small only receives the model
    shares_totals: bool
    signature: Hex = ""

    def _statement(self, start: bytes) -> bytes:
        return b"fedscreen acceptance " + start + digest_of(replace(self, signature=""))

    def signed(self, key: Key, start: bytes) -> "Acceptance":
        """With the site's signature, which holds only for the `Start` that has this digest."""
        return replace(self, signature=sign(key, self._statement(start)).hex())

    def is_from(self, site: Request, start: bytes) -> bool:
        """Whether that site signed this."""
        return self.site == site.name and is_signed(site.key, self._statement(start), bytes.fromhex(self.signature))


@dataclass(frozen=True)
class Agreement:
    """Every site's acceptance, in the proposal's order. It opens a session, which lasts until a site drops off."""

    acceptances: list[Acceptance]

    def verify(self, start: Start) -> None:
        """Refuses a swapped key, and a site that is invented or missing."""
        sites, digest = start.proposal.sites, digest_of(start)
        signed = (given.is_from(site, digest) for given, site in zip(self.acceptances, sites, strict=True))
        if len(self.acceptances) != len(sites) or not all(signed):
            raise Refused(Refusal.WRONG_SITES)

    @cached_property
    def session(self) -> str:
        """Names the session. Through the signatures it depends on the study and its list of sites."""
        return digest_of(self).hex()

    @property
    def training(self) -> list[str]:
        """The sites whose rows are in the sums."""
        return sorted(given.site for given in self.acceptances if given.trains)

    @property
    def sharing(self) -> list[str]:
        """Those of them that let their own totals be seen."""
        return sorted(given.site for given in self.acceptances if given.trains and given.shares_totals)

    def named(self, masked: bool) -> list[str]:
        """The sites that get entries of their own.

        The totals less these entries are the other sites' sum. So unless all share, three stay unnamed.
        """
        if not masked or self.sharing == self.training:
            return self.training
        return self.sharing[: max(len(self.training) - FEWEST_MASKED, 0)]


@dataclass(frozen=True)
class Ready:
    """A site's answer to the agreement."""

    fingerprint: Hex  # of the rows that it will use, under a key that only the site has


@dataclass(frozen=True)
class Question:
    """Goes with the tasks of one exchange. Its counter must rise."""

    session: Hex
    counter: int
