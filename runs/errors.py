"""Failures that the user can mend, and how a command reports them."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from runs.console import accept_any_text, printable
from runs.startup import STOPPED, end_start_up

T = TypeVar("T")


class UserError(Exception):
    """A bad setting or file. The message names the cause and the remedy."""


def _first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    # Pydantic puts list positions and the names of its own validators into the path.
    key = ".".join(part for part in problem["loc"] if isinstance(part, str) and "[" not in part)
    if problem["type"] == "unexpected_keyword_argument":
        return f"{key}: there is no such key"
    message = problem["msg"].removeprefix("Value error, ")
    if isinstance(problem["input"], str | int | float) and problem["type"] != "json_invalid":
        message += f", not {problem['input']!r}"
    return f"{key}: {message}" if key else message


def checked(kind: type[T], content: object, opening: str = "") -> T:
    """Outside input as a value of this type, or an error that names the key at fault."""
    try:
        return TypeAdapter(kind).validate_python(content)
    except ValidationError as error:
        raise UserError(opening + _first_problem(error)) from error


def stop_on_sigterm() -> None:
    """A service manager's signal then cleans up as Ctrl-C does."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def _was_interrupted(error: BaseException | None) -> bool:
    """Ctrl-C during a library's import can come out as an error of the library's own."""
    return error is not None and (isinstance(error, KeyboardInterrupt) or _was_interrupted(error.__context__))


@contextmanager
def exit_on_error() -> Iterator[None]:
    """Around a command: a mendable failure or Ctrl-C ends it with one line."""
    accept_any_text()
    try:
        end_start_up()
        yield
    except (UserError, OSError) as error:
        sys.exit(f"error: {printable(str(error))}")
    except (KeyboardInterrupt, Exception) as error:
        if not _was_interrupted(error):
            raise
        print("\nStopped.", file=sys.stderr)
        sys.exit(STOPPED)
