"""`python -m client.form`: serves a page, on this computer only, that scores one person."""

from conf.form import Form
from runs.command import run_command
from runs.console import print_text
from runs.errors import stop_on_sigterm


def _serve(settings: Form) -> None:
    from client.form_server import form_server  # slow to import, so the settings are checked first

    stop_on_sigterm()
    with form_server(settings) as server:
        print_text(f"Open http://127.0.0.1:{server.server_port}/ in a browser on this computer. Ctrl-C stops the form.")
        server.serve_forever()


if __name__ == "__main__":
    run_command("form", Form, _serve)
