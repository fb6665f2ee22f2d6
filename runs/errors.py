"""Failures that the user can mend, and how a command reports them."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from runs.console import printable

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
    try:
        return TypeAdapter(kind).validate_python(content)
    except ValidationError as error:
        raise UserError(opening + _first_problem(error)) from error


def stop_on_sigterm() -> None:
    """A service manager's signal then cleans up as Ctrl-C does."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)


@contextmanager
def exit_on_error() -> Iterator[None]:
    try:
        yield
    except (UserError, OSError) as error:
        sys.exit(f"error: {printable(str(error))}")
    except KeyboardInterrupt:
        print("\nStopped.", file=sys.stderr)
        sys.exit(130)
