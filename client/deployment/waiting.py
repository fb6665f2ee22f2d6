"""How both ends of a connection wait and show that they are alive."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import httpx

HEARTBEAT_SECONDS = 10  # the shortest that a SuperLink allows; it waits for two


def pause(since: float, shortest: float = 0.05, longest: float = 2.0) -> None:
    """Between two tries, so that polling adds about a tenth to any wait."""
    time.sleep(min(max((time.monotonic() - since) / 10, shortest), longest))


@contextmanager
def beating(heartbeat: Callable[[], object]) -> Iterator[None]:
    stopped = threading.Event()

    def beat() -> None:
        while not stopped.wait(HEARTBEAT_SECONDS / 2):
            with suppress(httpx.HTTPError):  # the main thread meets the same fault and deals with it
                heartbeat()

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
