"""Sends a finished study's model to its sites. It is kept in the run's folder, so this can be repeated."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from client.deployment.results import Delivery, PrivateResults, Results
from conf.deployment import Deliver
from exchange import wire
from exchange.agreement import Proposal
from exchange.documents import read_document, write_document
from exchange.flower_internals import RuntimeApi
from runs.errors import UserError
from runs.folder import RunFolder
from runs.privacy import quieten_flower_log
from runs.progress import say
from server.deployment.control import flower_run
from server.deployment.folder import CoordinatorFolder, open_folder
from server.deployment.sites import RemoteSites

FILE = "delivery.json"


@dataclass
class Deliveries:
    """What each site of a finished study is sent, and which of them have it."""

    proposal: Proposal
    fingerprints: dict[str, str]  # of the sites that trained
    results: Results | PrivateResults
    received: list[str] = field(default_factory=list)

    def recipients(self, folder: CoordinatorFolder) -> list[str]:
        """The study's sites that are still enrolled."""
        keys = folder.roster().keys
        return [site.name for site in self.proposal.sites if site.key in keys]

    def payload(self, site: str) -> bytes:
        """The message for one site."""
        own = Delivery(self.proposal, sorted(self.fingerprints), self.fingerprints.get(site, ""), self.results)
        return wire.encode(own)


def deliver(
    api: RuntimeApi, folder: CoordinatorFolder, out: Path, sites: Collection[str], patience: float
) -> list[str]:
    """Sends the model to those of the sites that are online. Says who has missed it and why, and gives their names."""
    deliveries = read_document(out / FILE, Deliveries)
    remote = RemoteSites(api, folder, [site for site in deliveries.proposal.sites if site.name in sites], patience)
    failures = remote.tell({site: deliveries.payload(site) for site in sites})
    deliveries.received = sorted({*deliveries.received, *(set(sites) - failures.keys())})
    write_document(out / FILE, deliveries)
    for site, cause in failures.items():
        say(f"The model has not reached {site}, which {cause}")
    if failures:
        say(f'To send it later: python -m server.deploy deliver "out={out}"')
    return list(failures)


def still_owed(folder: CoordinatorFolder, out: Path) -> list[str]:
    """The sites that have yet to get a finished run's model. A run of an earlier release ended only once all had."""
    if not (out / FILE).exists():
        return []
    deliveries = read_document(out / FILE, Deliveries)
    return [site for site in deliveries.recipients(folder) if site not in deliveries.received]


def deliver_again(settings: Deliver) -> None:
    """`server.deploy deliver`."""
    quieten_flower_log()
    folder, out = open_folder(settings.folder), Path(settings.out)
    if not RunFolder(out).finished or not (out / FILE).exists():
        raise UserError(f"{out} is not a finished run of `server.deploy run` with a {FILE}.")
    recipients = read_document(out / FILE, Deliveries).recipients(folder)
    if strangers := [site for site in settings.sites or () if site not in recipients]:
        raise UserError(f"{strangers[0]} is not one of that run's enrolled sites: {', '.join(recipients) or 'none'}.")
    if not (sites := sorted(set(settings.sites or recipients))):
        raise UserError(f"None of that run's sites is enrolled in {settings.folder}.")
    with flower_run(folder) as api:
        if missed := deliver(api, folder, out, sites, settings.deadline):
            raise UserError(f"Not delivered to {', '.join(missed)}.")
    say(f"Delivered to {', '.join(sites)}.")
