"""What a coordinator does besides running studies."""

from contextlib import suppress
from pathlib import Path

from conf.deployment import Coordinator, Create, Deliver, Enrol, Revoke
from exchange.documents import Request, read_document
from runs.console import print_table, print_text
from runs.errors import UserError, stop_on_sigterm
from server.deployment import serving
from server.deployment.control import NotServing, control
from server.deployment.folder import CoordinatorFolder, create_folder, open_folder


def create(settings: Create) -> None:
    """Makes a federation."""
    folder = create_folder(settings)
    print_text(
        f"Send {folder.invitation_file} to each site. Its check code is {folder.invitation.code}.\n"
        "Keep the rest of that folder to yourself. Next: python -m server.deploy serve"
    )


def serve(settings: Coordinator) -> None:
    """Lets the sites connect, until stopped."""
    stop_on_sigterm()
    serving.serve(open_folder(settings.folder))


def _tell_superlink(folder: CoordinatorFolder) -> None:
    """One that is not running reads the roster when it starts."""
    with suppress(NotServing), folder.changing_roster() as roster, control(folder) as api:
        api.admit(roster.keys)


def enrol(settings: Enrol) -> None:
    """Admits the site that sent a request."""
    folder, request = open_folder(settings.folder), read_document(Path(settings.request), Request)
    if request.invitation_code != folder.invitation.code:
        raise UserError(f"{settings.request} answers another invitation. Send that site {folder.invitation_file}.")
    with folder.changing_roster() as roster:
        roster.enrol(request)
    _tell_superlink(folder)
    print_text(f"Enrolled {request.name}. Confirm with the site that its check code is {request.code}.")


def revoke(settings: Revoke) -> None:
    """Refuses a site's key for good."""
    folder = open_folder(settings.folder)
    with folder.changing_roster() as roster:
        roster.revoke(settings.site)
    _tell_superlink(folder)
    print_text(f"Revoked {settings.site}. Its key is refused from now on, and any study that it is in ends.")


def status(settings: Coordinator) -> None:
    """Lists the sites."""
    folder = open_folder(settings.folder)
    try:
        with control(folder) as api:
            online = api.online()
    except NotServing as error:
        online = set()
        print_text(str(error))
    roster = folder.roster()
    rows = [[name, "online" if site.key in online else "offline", site.code] for name, site in roster.sites.items()]
    rows += [[site.name, "revoked", site.code] for site in roster.revoked]
    print_table(["Site", "State", "Check code"], sorted(rows), text_columns=3)


def deliver(settings: Deliver) -> None:
    """Sends a finished run's model to its sites again."""
    from server.deployment.delivery import deliver_again  # slow to import

    deliver_again(settings)
