"""Takes paths, names and codes as people type them, where Hydra's grammar would want quotes or change them."""

import os
import re
import shlex
import subprocess
from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

from conf.notation import Typed, parse, write
from runs.console import readable
from runs.errors import UserError

# No shell expands the ~ in data.path=~/clinic.csv.
HOME = re.compile(r"""(?<=[=\[,"'])~(?=/)""")
# Settings go by the last part of their key. Hydra would read 2025_26 as a number, and drop one \ of \\nas\share.
MAPPINGS = {"columns", "values"}
LISTS = {"path", "missing", "sites"}
PATHS = {"path", "schema", "dictionary", "reading", "keep", "model", "input", "output", "out", "root", "folder"}
PATHS |= {"invitation", "request"}
TEXTS = PATHS | LISTS | {"sheet", "encoding", "column", "name"}


def _in_quotes(text: str | Path) -> str:
    return QuotedString(str(text), Quote.double).with_quotes()


def quoted(key: str, path: str | Path) -> str:
    """An override whose value may hold spaces, commas or brackets."""
    return f"{key}={_in_quotes(path)}"


def _text_list(key: str, value: str) -> str:
    try:
        entries = parse(value)
        if not isinstance(entries, list) or not all(isinstance(entry, str) for entry in entries):
            raise ValueError("it must be a list of words")
    except ValueError as error:
        raise UserError(f"Cannot read {key}={value}: {error}.") from error
    return f"{key}=[{','.join(map(_in_quotes, entries))}]"


def as_override(argument: str, sweeping: bool = False) -> str:
    """The argument in Hydra's grammar. Only when `sweeping` does a comma in a text setting part its values."""
    argument = HOME.sub(lambda _: str(Path.home()), argument)
    key, _, value = argument.partition("=")
    name = key.lstrip("+").rpartition(".")[2]
    if key.startswith("-") or value in ("", "null") or value[0] in "\"'":
        return argument
    value = value if name in PATHS else readable(value)
    if name in MAPPINGS:
        return quoted(key, value.replace("${", r"\${"))
    if name in LISTS and value[0] == "[" and value[-1] == "]":
        return argument if sweeping and "],[" in value else _text_list(key, value)
    if name in TEXTS and not sweeping:
        return quoted(key, value)
    if name in TEXTS and not re.search(r"""["'(]""", value):
        return f"{key}={','.join(map(_in_quotes, value.split(',')))}"
    try:
        OverridesParser.create().parse_override(argument)
    except HydraException:
        return argument if value[0] in "[{" else quoted(key, value)
    return argument


def as_typed(key: str, value: Typed) -> str:
    """A setting as a message shows it: ready to paste into this system's shell."""
    argument = f"{key}={value if isinstance(value, str) else write(value)}"
    return subprocess.list2cmdline([argument]) if os.name == "nt" else shlex.quote(argument)
