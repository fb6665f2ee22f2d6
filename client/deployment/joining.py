"""Checks a site's file, makes its key and request, and connects it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from client.deployment.approval import DECISION, PENDING
from client.deployment.node import SiteNode
from client.deployment.responder import FEWEST_TO_TRAIN, Responder
from client.deployment.selection import people_at
from conf.deployment import Join
from data.kept import keep_at_site, site_reading
from data.loading import load_files
from data.site import Site
from exchange.documents import Invitation, Request, read_document, write_document
from exchange.keys import Key, new_key, public_pem, read_key, save_key
from reporting.data_check import show_data_check
from runs.errors import UserError, stop_on_sigterm
from runs.folder import LOCK, exclusively
from runs.privacy import quieten_flower_log
from runs.progress import say

REWRITTEN = ("sent.csv", "studies.csv", "reading.yaml", "node-id", PENDING, DECISION)


def _own_key(folder: Path, name: str, invitation: Invitation) -> Key:
    """A key serves one federation: a coordinator could replay its signatures to another."""
    key_file, request_file = folder / "key", folder / "request.json"
    if not key_file.exists():
        save_key(key_file, new_key())
    key = read_key(key_file)
    request = Request(name, public_pem(key), invitation.code)
    if not request_file.exists():
        write_document(request_file, request)
    elif (earlier := read_document(request_file, Request)) != request:
        whose = f"the site {earlier.name}" if earlier.name != name else "another federation or key"
        raise UserError(f"{folder} belongs to {whose}. Choose another folder=.")
    return key


def _check_file(settings: Join, invitation: Invitation) -> None:
    show_data_check(dataset := load_files(settings.data, invitation.schema))
    if (people := people_at(Site.from_dataset(settings.name, dataset))) < FEWEST_TO_TRAIN:
        say(
            f"\nThis site has {people} people with a label, and sums over fewer than {FEWEST_TO_TRAIN} come close to "
            "single records. It will send none, but it gets each study's model and a report on its own rows. "
            "It does take part in a private study, whose noise protects them."
        )


@contextmanager
def open_site(settings: Join) -> Iterator[Responder]:
    """The site in its folder, which is made only once the file has been understood."""
    invitation, folder = read_document(Path(settings.invitation), Invitation), Path(settings.folder)
    settings = replace(settings, data=site_reading(settings.data, folder))
    if settings.device != "cpu":
        from learners.cnn_lstm.kernels import device_named  # loads torch

        device_named(settings.device)
    _check_file(settings, invitation)
    if not (folder / "key").exists() and (taken := [name for name in REWRITTEN if (folder / name).exists()]):
        raise UserError(f"{folder} is no site's folder, but already has a {taken[0]}. Choose another folder=.")
    folder.mkdir(0o700, parents=True, exist_ok=True)
    with exclusively(folder / LOCK, f"This site is already running from {folder}."):
        key = _own_key(folder, settings.name, invitation)
        keep_at_site(settings.data, folder)
        yield Responder(settings, invitation, key)


def join(settings: Join) -> None:
    """Runs a site until it is stopped."""
    with open_site(settings) as site:
        say(f"\nThe invitation's check code is {site.invitation.code}.")
        say(f"To be enrolled, send {site.folder / 'request.json'} to the coordinator.")
        say(f"This site's check code is {site.request.code}. The coordinator and the other sites will ask for it.")
        say(f"Everything that this site sends is listed in {site.ledger.sent}.")
        if site.budget.limit is not None:
            say(f"It takes part only in private studies, and has spent {site.budget}.")
            if site.ledger.has_sent_sums:
                say("It has also sent exact sums before. No budget covers those.")
        stop_on_sigterm()
        quieten_flower_log()
        site.approval.listen()
        SiteNode(site).run()
