"""Progress with the time left: one line redrawn on a terminal, a line now and then in a log."""

import shutil
import sys
import time

from runs.console import printable

LOG_EVERY_SECONDS = 10.0
REDRAW_EVERY_SECONDS = 0.2


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def say(message: str) -> None:
    """A line that stays, in place of the progress line."""
    _show(message, "\n")


def _show(line: str, end: str) -> None:
    clear = "\r\x1b[K" if sys.stderr.isatty() else ""
    print(clear + printable(line), end=end, file=sys.stderr, flush=True)


class Progress:
    def __init__(self, total: float) -> None:
        self.total = total
        self.done = 0.0
        self.label = ""
        self._worked = 0.0
        self._started: float | None = None
        self._shown = float("-inf")

    def reach(self, done: float) -> None:
        """Jump past work that turned out not to be needed, without counting it as speed."""
        self.done = done

    def advance(self, amount: float) -> None:
        self.done += amount
        now = time.monotonic()
        if self._started is None:
            # The first step waits for start-up, which says nothing about the rest.
            self._started = now
            return
        self._worked += amount
        on_terminal = sys.stderr.isatty()
        if now - self._shown < (REDRAW_EVERY_SECONDS if on_terminal else LOG_EVERY_SECONDS):
            return
        self._shown = now
        left = max(self.total - self.done, 0) * (now - self._started) / self._worked
        line = f"{self.done / self.total:4.0%}  about {duration(left)} left  {self.label}"
        if on_terminal:
            _show(line[: shutil.get_terminal_size().columns - 1], end="")
        else:
            say(line)
