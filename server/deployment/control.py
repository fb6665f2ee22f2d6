"""The coordinator's own way into its SuperLink, which only this machine can reach."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

import httpx

from exchange.flower_internals import ControlApi, RuntimeApi, bundle
from exchange.https import https_client
from exchange.waiting import beating
from runs.errors import UserError
from runs.folder import exclusively
from server.app_config import app_config
from server.deployment.folder import CoordinatorFolder


class NotServing(UserError):
    """The SuperLink cannot be reached."""

    def __init__(self) -> None:
        super().__init__("The coordinator's service is not running. Start it with `python -m server.deploy serve`.")


@contextmanager
def _superlink(folder: CoordinatorFolder) -> Iterator[httpx.Client]:
    if not folder.port_file.exists():
        raise NotServing
    with https_client(f"127.0.0.1:{folder.port_file.read_text()}", folder.authority.read_text()) as https:
        try:
            yield https
        except httpx.TransportError as error:
            raise NotServing from error
        except httpx.HTTPStatusError as error:
            raise UserError(f"The SuperLink refused a call; see {folder.path / 'superlink.log'}. {error}") from error


@contextmanager
def control(folder: CoordinatorFolder) -> Iterator[ControlApi]:
    """The SuperLink's Control API."""
    with _superlink(folder) as https:
        yield ControlApi(https)


def empty_bundle() -> bytes:
    """A run must have a bundle. Ours is a few fixed lines that nobody runs."""
    return bundle({"pyproject.toml": app_config("", 0).encode()})


@contextmanager
def flower_run(folder: CoordinatorFolder, files: Mapping[str, bytes] | None = None) -> Iterator[RuntimeApi]:
    """A run on the SuperLink, whose server side is this process."""
    with exclusively(folder.path / ".run.lock", "Another study is using this federation."), _superlink(folder) as https:
        api = ControlApi(https)
        api.stop_runs()  # left by a study that was killed
        run_id = api.start_run(bundle(files) if files else empty_bundle())
        try:
            run = RuntimeApi(https, folder.runtime_secret.read_bytes())
            if run.run_id != run_id:
                raise UserError("Something else on this machine is starting runs on the SuperLink.")
            with beating(run.heartbeat):
                yield run
        finally:
            with suppress(httpx.HTTPError):
                api.stop_runs()
