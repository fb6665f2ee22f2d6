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
from server.deployment.control import admit, control
from server.deployment.home import Home, host_and_port
from server.services import free_port, service, superlink_command

# All that a site needs. Registering a node, reading a run and fetching a bundle are not among them.
FLEET_CALLS = ["activate-node", "deactivate-node", "send-node-heartbeat", "pull-messages", "push-messages"]
FLEET_CALLS += ["pull-object", "push-object", "confirm-message-received"]
OWN_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}

Service = subprocess.Popen[bytes]


def find_nginx() -> str | None:
    return shutil.which("nginx") or shutil.which("/usr/sbin/nginx")


def _superlink(home: Home, port: int) -> AbstractContextManager[Service]:
    """It gets no executor, so it runs no code; and only who can read the folder may take up a run."""
    command = [*superlink_command(port), "--enable-supernode-auth", "--isolation", "process"]
    command += ["--superexec-auth-secret-file", str(home.runtime_secret), "--ssl-ca-certfile", str(home.authority)]
    command += ["--ssl-certfile", str(home.certificate), "--ssl-keyfile", str(home.tls_key)]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("FLWR_INTERNAL")}
    environment |= {"FLWR_HOME": str(home.path / "flower"), "FLWR_LOG_LEVEL": "WARNING"}
    return service(command, ("127.0.0.1", port), home.path / "superlink.log", environment)


def _nginx(home: Home, program: str, listen: str, superlink_port: int) -> AbstractContextManager[Service]:
    template = Template(files("server.deployment").joinpath("nginx.conf").read_text())
    configuration = template.render(home=home, listen=listen, superlink_port=superlink_port, calls=FLEET_CALLS)
    write(home.path / "nginx.conf", configuration + "\n")
    host, port = host_and_port(listen)
    command = [program, "-p", str(home.path), "-c", "nginx.conf", "-e", "stderr"]
    return service(command, (OWN_ADDRESS.get(host, host), port), home.path / "nginx.log")


def _require_free(listen: str) -> None:
    try:
        socket.create_server(host_and_port(listen), family=socket.AF_INET6 if "[" in listen else socket.AF_INET).close()
    except OSError as error:
        raise UserError(f"Cannot listen on {listen}: {os.strerror(error.errno or 0)}.") from error


@contextmanager
def serving(home: Home) -> Iterator[list[Service]]:
    if (nginx := find_nginx()) is None:
        raise UserError("The coordinator needs nginx 1.20 or later. On Debian or Ubuntu: apt install nginx-light")
    with exclusively(home.path / ".serve.lock", f"{home.path} is already being served."):
        _require_free(listen := home.roster().listen)
        with _superlink(home, port := free_port()) as superlink:
            try:
                with home.changing_roster() as roster:  # so that no enrolment or revocation is missed
                    write(home.port_file, str(port))
                    with control(home) as api:
                        admit(api, roster)
                with _nginx(home, nginx, listen, port) as proxy:
                    say(f"Serving {home.invitation.address} on {listen}. Leave this running; Ctrl-C stops it.")
                    yield [superlink, proxy]
            finally:
                home.port_file.unlink(missing_ok=True)


def serve(home: Home) -> None:
    with serving(home) as services:
        while all(process.poll() is None for process in services):
            time.sleep(0.5)
    raise UserError(f"The SuperLink or nginx stopped. Their logs are in {home.path}.")
