"""How both ends of a connection wait and show that they are alive."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import httpx

HEARTBEAT_SECONDS = 10  # the shortest that a SuperLink allows; it waits for two
POLLS_A_SECOND = 60  # by all sites together, so that their polling does not crowd out their answers


def pause(since: float, shortest: float, longest: float = 2.0) -> None:
    """Sleeps between two tries, so that polling adds about a tenth to a long wait."""
    time.sleep(min(max((time.monotonic() - since) / 10, shortest), longest))


@contextmanager
def beating(heartbeat: Callable[[], object]) -> Iterator[None]:
    """Calls `heartbeat` regularly in the background."""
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
