"""A site behind a hospital's network, against mock proxies and a mock coordinator on loopback."""

import os
import socket
import ssl
import threading
import time
from contextlib import ExitStack
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from cryptography.hazmat.primitives.serialization import PrivateFormat

from client.deployment import node
from client.deployment.joining import open_site
from client.deployment.network import proxy_for
from conf.deployment import Create, Join
from conf.reading import Data, Reading
from exchange.https import https_client
from exchange.keys import new_key, save_key
from runs.errors import UserError
from server.deployment import certificates
from server.deployment.folder import create_folder
from server.services import free_port
from tests.support import questionnaire, saved


@pytest.fixture(autouse=True)
def no_proxy_settings(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


def tls(certificate, key):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context


class Network:
    def __init__(self, root, stack):
        self.root, self.stack, self.port = root, stack, free_port()
        self.folder = create_folder(Create(str(root / "f"), f"127.0.0.1:{self.port}", None, Reading(schema="qchat10")))

    def listen(self, port=0, context=None, **methods):
        quiet = {"protocol_version": "HTTP/1.1", "log_message": lambda *_: None}
        server = ThreadingHTTPServer(("127.0.0.1", port), type("Mock", (BaseHTTPRequestHandler,), quiet | methods))
        server.handle_error = lambda *_: None
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        self.stack.enter_context(server)
        self.stack.callback(server.shutdown)
        return server.server_port

    def coordinator(self, post):
        self.listen(self.port, tls(self.folder.certificate, self.folder.tls_key), do_POST=post)

    def try_to_connect(self):
        data = Data(name="file", root="", path=(str(saved(questionnaire(), self.root / "a.csv")),))
        own = Join(str(self.folder.invitation_file), "a", str(self.root / "a"), False, data, "all", False, 1.0, "cpu")
        with open_site(own) as site:
            node.SiteNode(site)._connect_and_answer()


@pytest.fixture
def network(tmp_path, monkeypatch):
    monkeypatch.setattr(node, "RETRY_SECONDS", (0, 0))
    with ExitStack() as stack:
        yield Network(tmp_path, stack)


def respond(handler, status, clock=0):
    handler.rfile.read(int(handler.headers.get("content-length", 0)))
    handler.send_response_only(status)
    handler.send_header("Date", formatdate(time.time() + clock, usegmt=True))
    handler.send_header("Content-Length", "0")
    handler.end_headers()


@pytest.mark.parametrize(("status", "cause"), [(403, "forbidden by the proxy"), (407, "wants a login"), (503, "503")])
def test_a_proxys_refusal_is_named_without_its_password(network, monkeypatch, capsys, status, cause):
    port = network.listen(do_CONNECT=lambda handler: respond(handler, status))
    monkeypatch.setenv("https_proxy", f"http://user:Zq7secret@127.0.0.1:{port}")
    network.try_to_connect()
    said = capsys.readouterr().err
    assert cause in said and f"127.0.0.1:{port}" in said and "Zq7secret" not in said


def test_an_inspecting_proxy_is_named_and_is_sent_nothing(network, monkeypatch, tmp_path):
    name, received = certificates._name, []
    monkeypatch.setattr(certificates, "_name", lambda text: name(text.replace("fedscreen", "Hospital gateway")))
    (tmp_path / "tls.pem").write_text(certificates.issue("127.0.0.1", key := new_key())[1])
    save_key(tmp_path / "tls.key", key, PrivateFormat.PKCS8)

    def inspect(handler):
        respond(handler, 200)
        with tls(tmp_path / "tls.pem", tmp_path / "tls.key").wrap_socket(handler.connection, server_side=True) as inner:
            received.append(inner.recv(1))

    monkeypatch.setenv("https_proxy", f"127.0.0.1:{network.listen(do_CONNECT=inspect)}")
    with pytest.raises(UserError, match=r"Hospital gateway authority.*inspects TLS"):
        network.try_to_connect()
    assert not any(received)


@pytest.mark.parametrize(("clock", "cause"), [(1200, "20 min behind"), (-600, "10 min ahead of")])
def test_a_wrong_clock_is_measured(network, capsys, clock, cause):
    network.coordinator(lambda handler: respond(handler, 401, clock))
    network.try_to_connect()
    assert cause in capsys.readouterr().err


def test_a_connection_dropped_while_idle_is_retried(network):
    connections = []

    def drop_at_second_use(handler):
        if handler in connections:
            handler.connection.shutdown(socket.SHUT_RDWR)
            handler.close_connection = True
        else:
            connections.append(handler)
            respond(handler, 200)

    network.coordinator(drop_at_second_use)
    with https_client(network.folder.invitation.address, network.folder.invitation.authority) as https:
        assert [https.post("/", content=b"x").status_code for _ in range(3)] == [200] * 3 and len(connections) == 3


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"all_proxy": "socks5://127.0.0.1:1"}, "socks5://127.0.0.1:1"),
        ({"ALL_PROXY": "socks5://127.0.0.1:1", "HTTPS_PROXY": "127.0.0.1:2"}, "http://127.0.0.1:2"),
        ({"https_proxy": "http://127.0.0.1:2", "no_proxy": "[::1],::1,10.0.0.0/8,.example.org"}, "http://127.0.0.1:2"),
        ({"https_proxy": "http://127.0.0.1:2", "no_proxy": "[::1], 127.0.0.0/8"}, None),
        ({"https_proxy": "http://127.0.0.1:2", "NO_PROXY": "*"}, None),
        ({"http_proxy": "not a url", "https_proxy": ""}, None),
    ],
)
def test_the_usual_proxy_variables_are_understood(network, monkeypatch, variables, expected):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    invitation = network.folder.invitation
    proxy = proxy_for(invitation.address)
    assert (proxy and str(proxy.url)) == expected
    https_client(invitation.address, invitation.authority, proxy).close()


def test_a_proxy_of_an_unknown_kind_is_refused_in_words(monkeypatch):
    monkeypatch.setenv("all_proxy", "socks4://127.0.0.1:1")
    with pytest.raises(UserError, match="must look like"):
        proxy_for("127.0.0.1:2")
