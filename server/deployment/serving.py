"""Runs the SuperLink on loopback, and nginx in front of it as the only public port."""

import os
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib.resources import files

from jinja2 import Template

from runs.errors import UserError
from runs.files import write
from runs.folder import exclusively
from runs.progress import say
from server.deployment.control import control
from server.deployment.folder import CoordinatorFolder, host_and_port
from server.services import free_port, service, superlink_command

# All that a site needs. Registering a node, reading a run and fetching a bundle are not among them.
FLEET_CALLS = ["activate-node", "deactivate-node", "send-node-heartbeat", "pull-messages", "push-messages"]
FLEET_CALLS += ["pull-object", "push-object", "confirm-message-received"]
OWN_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}

Service = subprocess.Popen[bytes]


def find_nginx() -> str | None:
    return shutil.which("nginx") or shutil.which("/usr/sbin/nginx")


def _superlink(folder: CoordinatorFolder, port: int) -> AbstractContextManager[Service]:
    """It gets no executor, so it runs no code; and only who can read the folder may take up a run."""
    command = [*superlink_command(port), "--enable-supernode-auth", "--isolation", "process"]
    command += ["--superexec-auth-secret-file", str(folder.runtime_secret), "--ssl-ca-certfile", str(folder.authority)]
    command += ["--ssl-certfile", str(folder.certificate), "--ssl-keyfile", str(folder.tls_key)]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("FLWR_INTERNAL")}
    environment |= {"FLWR_HOME": str(folder.path / "flower"), "FLWR_LOG_LEVEL": "WARNING"}
    return service(command, ("127.0.0.1", port), folder.path / "superlink.log", environment)


def _nginx(
    folder: CoordinatorFolder, program: str, listen: str, superlink_port: int
) -> AbstractContextManager[Service]:
    template = Template(files("server.deployment").joinpath("nginx.conf").read_text())
    configuration = template.render(folder=folder, listen=listen, superlink_port=superlink_port, calls=FLEET_CALLS)
    write(folder.path / "nginx.conf", configuration + "\n")
    host, port = host_and_port(listen)
    command = [program, "-p", str(folder.path), "-c", "nginx.conf", "-e", "stderr"]
    return service(command, (OWN_ADDRESS.get(host, host), port), folder.path / "nginx.log")


def _require_free(listen: str) -> None:
    try:
        socket.create_server(host_and_port(listen), family=socket.AF_INET6 if "[" in listen else socket.AF_INET).close()
    except OSError as error:
        raise UserError(f"Cannot listen on {listen}: {os.strerror(error.errno or 0)}.") from error


@contextmanager
def serving(folder: CoordinatorFolder) -> Iterator[list[Service]]:
    if (nginx := find_nginx()) is None:
        raise UserError("The coordinator needs nginx 1.20 or later. On Debian or Ubuntu: apt install nginx-light")
    with exclusively(folder.path / ".serve.lock", f"{folder.path} is already being served."):
        _require_free(listen := folder.roster().listen)
        with _superlink(folder, port := free_port()) as superlink:
            try:
                with folder.changing_roster() as roster:  # so that no enrolment or revocation is missed
                    write(folder.port_file, str(port))
                    with control(folder) as api:
                        api.admit(roster.keys)
                with _nginx(folder, nginx, listen, port) as proxy:
                    say(f"Serving {folder.invitation.address} on {listen}. Leave this running; Ctrl-C stops it.")
                    yield [superlink, proxy]
            finally:
                folder.port_file.unlink(missing_ok=True)


def serve(folder: CoordinatorFolder) -> None:
    with serving(folder) as services:
        while all(process.poll() is None for process in services):
            time.sleep(0.5)
    raise UserError(f"The SuperLink or nginx stopped. Their logs are in {folder.path}.")
