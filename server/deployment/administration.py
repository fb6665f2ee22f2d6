"""What a coordinator does besides running studies."""

from contextlib import suppress
from pathlib import Path

from client.deployment.documents import Request, read_document
from conf.deployment import Coordinator, Create, Enrol, Revoke
from runs.console import print_table, print_text
from runs.errors import UserError, stop_on_sigterm
from server.deployment import serving
from server.deployment.control import NotServing, admit, control, registered
from server.deployment.home import Home, create_home, open_home


def create(settings: Create) -> None:
    home = create_home(settings)
    print_text(
        f"Send {home.invitation_file} to each site. Its check code is {home.invitation.code}.\n"
        "Keep the rest of that folder to yourself. Next: python -m server.deploy serve"
    )


def serve(settings: Coordinator) -> None:
    stop_on_sigterm()
    serving.serve(open_home(settings.folder))


def _tell_superlink(home: Home) -> None:
    """One that is not running reads the roster when it starts."""
    with suppress(NotServing), home.changing_roster() as roster, control(home) as api:
        admit(api, roster)


def enrol(settings: Enrol) -> None:
    home, request = open_home(settings.folder), read_document(Path(settings.request), Request)
    if request.invitation_code != home.invitation.code:
        raise UserError(f"{settings.request} answers another invitation. Send that site {home.invitation_file}.")
    with home.changing_roster() as roster:
        roster.enrol(request)
    _tell_superlink(home)
    print_text(f"Enrolled {request.name}. Confirm with the site that its check code is {request.code}.")


def revoke(settings: Revoke) -> None:
    home = open_home(settings.folder)
    with home.changing_roster() as roster:
        roster.revoke(settings.site)
    _tell_superlink(home)
    print_text(f"Revoked {settings.site}. Its key is refused from now on.")


def status(settings: Coordinator) -> None:
    home = open_home(settings.folder)
    with control(home) as api:
        online = {key for key, node in registered(api).items() if node.status == "online"}
    roster = home.roster()
    rows = [[name, "online" if site.key in online else "offline", site.code] for name, site in roster.sites.items()]
    rows += [[site.name, "revoked", site.code] for site in roster.revoked]
    print_table(["Site", "State", "Check code"], sorted(rows), text_columns=3)
