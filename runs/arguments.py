"""Takes paths and names as people type them, where Hydra's grammar would want quotes."""

import re
from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

# No shell expands the ~ in data.path=~/clinic.csv.
HOME = re.compile(r"""(?<=[=\[,"'])~(?=/)""")


def quoted(key: str, path: str | Path) -> str:
    """An override whose value may hold spaces, commas or brackets."""
    return f"{key}={QuotedString(str(path), Quote.double).with_quotes()}"


def as_override(argument: str) -> str:
    """A value that means nothing to Hydra is text, unless it was begun as a list, a mapping or a quotation."""
    argument = HOME.sub(lambda _: str(Path.home()), argument)
    key, _, value = argument.partition("=")
    if key.startswith("-") or not value or value[0] in "[{\"'":
        return argument
    try:
        OverridesParser.create().parse_override(argument)
    except HydraException:
        return quoted(key, value)
    return argument
