"""Serves the form on loopback, without a log."""

from socketserver import ThreadingMixIn
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

from client.form_page import form_app
from client.predictor import Predictor
from conf.form import Form
from runs.errors import UserError


class _Server(ThreadingMixIn, WSGIServer):
    """A browser opens connections that it leaves idle, and they must not hold up the one in use."""

    daemon_threads = True


class _Unlogged(WSGIRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        """Even the times at which people were scored are nobody's business."""


def form_server(settings: Form) -> WSGIServer:
    """A server that listens already, and answers once `serve_forever` is called."""
    app = form_app(Predictor(settings.model), settings.prevalence)
    try:
        return make_server("127.0.0.1", settings.port, app, _Server, _Unlogged)
    except OSError as error:
        raise UserError(f"Cannot use port {settings.port}: {error.strerror}. Choose another with port=.") from error
