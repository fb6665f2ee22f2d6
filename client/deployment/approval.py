"""The manager's say: shows a proposed study, and waits for a yes or no from the terminal or `client.approve`."""

import json
import signal
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from conf.deployment import Approve, DeployedRun
from exchange.agreement import Proposal, digest_of
from exchange.documents import check_code, read_document, write_document
from reporting.privacy_words import guarantee
from runs.command import compose
from runs.console import print_text
from runs.errors import UserError
from runs.folder import identity_of
from runs.progress import say

PENDING, DECISION = "pending.json", "decision.json"
ANSWERS = {"yes": True, "y": True, "no": False, "n": False}
ALWAYS_SHOWN = ("evaluation.name", "search.name", "federation.rounds")
IMPLIED = ("sites", "federation.clients", "masking")  # the other lines say these


@dataclass(frozen=True)
class Pending:
    """A proposal that awaits the manager."""

    code: str
    text: str


@dataclass(frozen=True)
class Decision:
    """The manager's answer to the proposal with this code."""

    code: str
    accepted: bool


@dataclass
class Approvals:
    """Digests of what the manager has accepted."""

    lists: set[str] = field(default_factory=set)
    studies: set[str] = field(default_factory=set)  # until their model arrives


def _list_digest(proposal: Proposal) -> str:
    return digest_of(sorted((site.name, site.key) for site in proposal.sites)).hex()


def _terms_digest(proposal: Proposal) -> str:
    """A yes to a private study is no yes to a study of the same sites with less noise or none."""
    sites, privacy = _list_digest(proposal), proposal.settings.privacy
    return digest_of(sites, privacy).hex() if privacy.epsilon else sites


def _study_digest(proposal: Proposal) -> str:
    """Without the id, so that an answer holds for a coordinator who has stopped waiting and asks again."""
    return digest_of(proposal.title, proposal.settings, _list_digest(proposal)).hex()


@cache
def _default_settings() -> dict[str, object]:
    return identity_of(compose("deploy_run", DeployedRun, []))


def describe(proposal: Proposal, own_name: str, cost: str) -> str:
    """The proposal in words. Nothing that the coordinator wrote can start a line of its own."""
    settings, usual = identity_of(proposal.settings), _default_settings()
    privacy = proposal.settings.privacy
    always = ("deliver",) if privacy.epsilon else ALWAYS_SHOWN
    keys = [key for key in settings if key in always or (settings[key] != usual.get(key) and key not in IMPLIED)]
    shown = [f"{key}={json.dumps(settings[key], separators=(',', ':'))}" for key in keys]
    masking = "masked" if proposal.settings.masking else "NOT masked: the coordinator sees each site's own"
    return "\n".join(
        [
            f"The coordinator proposes the study {proposal.label}. Its sums are {masking}.",
            f"It is differentially private: {guarantee(privacy.epsilon, privacy.delta)}"
            if privacy.epsilon
            else "It is not differentially private.",
            "Its sites, with their check codes:",
            *(f"  {site.code}  {site.name}{' (this site)' * (site.name == own_name)}" for site in proposal.sites),
            f"Its settings: {' '.join(shown)}, and otherwise the defaults.",
            f"Expected cost here: {cost}",
        ]
    )


def _instructions(pending: Pending, folder: Path) -> str:
    command = f'python -m client.approve "folder={folder.absolute()}"'
    return (
        "Confirm each check code with that site itself, not through the coordinator.\n"
        f"To accept:  {command} accept={pending.code}\nTo refuse:  {command} refuse={pending.code}"
    )


class Approval:
    """What a site's manager has accepted, under the setting `approve`."""

    def __init__(self, folder: Path, mode: str) -> None:
        self.folder, self.mode, self.path = folder, mode, folder / "approved.json"
        self._approved = read_document(self.path, Approvals) if self.path.exists() else Approvals()
        self._pending: Pending | None = None
        self._was_replaced = self._has_terminal = False
        self._shown = ""

    def knows_sites(self, proposal: Proposal) -> bool:
        """Whether this list of sites needs no further say."""
        return self.mode == "all" or bool({_list_digest(proposal), _terms_digest(proposal)} & self._approved.lists)

    def decide(self, proposal: Proposal, description: str) -> bool | None:
        """Whether the site takes part. Until the manager has answered, this gives None and may be called again."""
        study = _study_digest(proposal)
        if study in self._approved.studies or (self.mode != "each" and self.knows_sites(proposal)):
            if description != self._shown:
                say(f"\n{description}")
            self._shown = description
            return True
        pending, answer = Pending(check_code(study), description), self.folder / DECISION
        if not answer.exists() or (decision := read_document(answer, Decision)).code != pending.code:
            self._ask(pending)
            return None
        if decision.accepted:
            self._approved.lists.add(_terms_digest(proposal))
            self._approved.studies.add(study)
            write_document(self.path, self._approved)
        self._pending, self._shown = None, description
        answer.unlink()
        (self.folder / PENDING).unlink(missing_ok=True)
        return decision.accepted

    def finish(self, proposal: Proposal) -> None:
        """With approve=each, the same study then needs a new yes."""
        if (study := _study_digest(proposal)) in self._approved.studies:
            self._approved.studies.remove(study)
            write_document(self.path, self._approved)

    def _ask(self, pending: Pending) -> None:
        if self._pending and self._pending.code == pending.code:
            return
        write_document(self.folder / PENDING, pending)
        self._was_replaced, self._pending = self._pending is not None, pending
        say(
            f"\n{pending.text}\n{_instructions(pending, self.folder)}"
            + "\nOr type yes or no here." * self._has_terminal
        )

    def hear(self, line: str) -> None:
        """Takes a line that the manager typed."""
        if (pending := self._pending) is None:
            return
        if self._was_replaced:
            self._was_replaced = False
            say("The proposal has changed since it was first shown. Read the last one, and answer again.")
        elif (accepted := ANSWERS.get(line.strip().lower())) is None:
            say("Type yes or no.")
        else:
            write_document(self.folder / DECISION, Decision(pending.code, accepted))

    def listen(self) -> None:
        """Reads answers from the terminal, if there is one, while the site stays online."""

        def read() -> None:
            with suppress(OSError), open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as terminal:
                for line in terminal:  # unbuffered, as Python cannot exit while a thread holds stdin's lock
                    self.hear(line.decode(errors="replace"))
            self._has_terminal = False

        if self.mode != "all" and sys.stdin and sys.stdin.isatty():
            if sys.platform != "win32":
                signal.signal(signal.SIGTTIN, signal.SIG_IGN)  # reading would stop a job in the background
            self._has_terminal = True
            threading.Thread(target=read, daemon=True).start()


def approve(settings: Approve) -> None:
    """Shows the proposal that waits in a site's folder, or answers it."""
    folder, code = Path(settings.folder), settings.accept or settings.refuse
    if not (folder / "request.json").exists():
        raise UserError(f"{folder} is not a site's folder. Give the folder= that client.join uses.")
    pending = read_document(folder / PENDING, Pending) if (folder / PENDING).exists() else None
    if code is None:
        print_text(f"{pending.text}\n{_instructions(pending, folder)}" if pending else "No study awaits an answer.")
    elif pending is None or code != pending.code:
        raise UserError(f"No study with the code {code} awaits an answer. Leave the code out to see what does.")
    else:
        write_document(folder / DECISION, Decision(code, settings.accept is not None))
        print_text(f"{'Accepted' if settings.accept else 'Refused'}. The site will tell the coordinator.")
