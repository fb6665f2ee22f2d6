"""Checks a site's file, makes its key and request, and connects it."""

from pathlib import Path

from client.deployment.documents import Invitation, Request, public_pem, read_document, write_document
from client.deployment.keys import Key, new_key, read_key, save_key
from client.deployment.node import SiteNode
from client.deployment.responder import Responder
from client.deployment.rules import require_enough_rows
from conf.deployment import Join
from data.loading import load_files
from data.site import Site
from reporting.data_check import show_data_check
from runs.errors import UserError, stop_on_sigterm
from runs.folder import LOCK, exclusively
from runs.privacy import quieten_flower_log
from runs.progress import say


def _identity(folder: Path, name: str, invitation: Invitation) -> tuple[Key, Request]:
    """A key serves one federation: a coordinator could replay its signatures to another."""
    key_file, request_file = folder / "key", folder / "request.json"
    if not key_file.exists():
        save_key(key_file, new_key())
    key = read_key(key_file)
    request = Request(name, public_pem(key.public_key()), invitation.code)
    if not request_file.exists():
        write_document(request_file, request)
    elif (earlier := read_document(request_file, Request)) != request:
        whose = f"the site {earlier.name}" if earlier.name != name else "another federation or key"
        raise UserError(f"{folder} belongs to {whose}. Choose another folder=.")
    return key, request


def join(settings: Join) -> None:
    invitation = read_document(Path(settings.invitation), Invitation)
    dataset = load_files(settings.data, invitation.schema)
    show_data_check(dataset)
    site = Site(settings.name, invitation.schema, dataset.records)
    require_enough_rows(site)
    folder = Path(settings.folder)
    folder.mkdir(0o700, parents=True, exist_ok=True)
    with exclusively(folder / LOCK, f"This site is already running from {folder}."):
        key, request = _identity(folder, site.name, invitation)
        responder = Responder(site, key, invitation, settings.accept_unmasked, folder)
        say(f"\nThe invitation's check code is {invitation.code}.")
        say(f"To be enrolled, send {folder / 'request.json'} to the coordinator. Its check code is {request.code}.")
        say(f"Everything that this site sends is listed in {responder.ledger.path}.")
        stop_on_sigterm()
        quieten_flower_log()
        SiteNode(responder).run()
