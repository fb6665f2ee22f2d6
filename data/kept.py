"""Reading settings kept in a small YAML file, so that they are not typed for every command.

They describe one clinic's coding. So they apply only when asked for by name, or at a site to the files they came with.
"""

from dataclasses import fields, replace
from pathlib import Path
from typing import Any, TypeVar

import yaml

from conf.reading import Reading
from data.schema_text import read_yaml
from runs.arguments import as_typed
from runs.errors import UserError, checked
from runs.files import write
from runs.progress import say

R = TypeVar("R", bound=Reading)

FORMAT_VERSION = 1
SITE_FILE = "reading.yaml"
KEPT = [field.name for field in fields(Reading) if field.name not in ("path", "schema", "reading")]


def _read(path: Path) -> Reading:
    if not path.is_file():
        raise UserError(f"There are no kept reading settings at {path}.")
    content = read_yaml(path)
    version = content.pop("format_version", None) if isinstance(content, dict) else None
    if version != str(FORMAT_VERSION):
        cause = "is from a later release. Upgrade fedscreen" if version else "does not hold reading settings"
        raise UserError(f"{path} {cause}.")
    return checked(Reading, content, f"In {path}, ")


def with_kept(reading: R) -> R:
    """The settings, with those in the file that `reading` names beneath them. What was typed wins, field by field."""
    if reading.reading is None:
        return reading
    kept = _read(Path(reading.reading))
    merged: dict[str, Any] = {}
    for name in KEPT:
        typed, earlier = getattr(reading, name), getattr(kept, name)
        merged[name] = earlier if typed is None else earlier | typed if isinstance(earlier, dict) else typed
    return replace(reading, reading=None, **merged)


def _as_yaml(reading: Reading, **more: list[str]) -> str:
    if reading.dictionary:
        reading = replace(reading, dictionary=str(Path(reading.dictionary).resolve()))
    given = {name: value for name in KEPT if (value := getattr(reading, name)) is not None}
    return yaml.safe_dump({"format_version": FORMAT_VERSION, **more, **given}, allow_unicode=True, sort_keys=False)


def refuse_to_overwrite(path: Path, reading: Reading) -> None:
    """Kept settings may be replaced only by a command that started from them."""
    if path.exists() and not (reading.reading and Path(reading.reading).resolve() == path.resolve()):
        raise UserError(f"{path} exists already. Choose another keep=, or delete it.")


def keep(path: Path, reading: Reading) -> None:
    """Saves the settings in force, without the files that they were used on."""
    write(path, _as_yaml(with_kept(reading)))


def kept_with_model(folder: Path, name: str) -> Path:
    """The file for settings that a model keeps under a name. A name that ends in .yaml is a path of its own."""
    return Path(name) if name.endswith(".yaml") else folder / "reading" / f"{name}.yaml"


def site_reading(reading: R, folder: Path) -> R:
    """A site's settings: those typed, over those that its folder keeps for the same files."""
    file = folder / SITE_FILE
    if not file.is_file():
        return reading
    paths = _read(file).path
    if reading.path is not None and _resolved(reading.path) != list(paths or ()):
        if reading.reading is None:
            setting = as_typed("data.reading", str(file))
            say(f"The reading settings in {file} are for other files, so are not used. To use them, add {setting}.")
        return reading
    if reading.reading is None:
        say(f"Using the files and reading settings kept in {file}.")
    return replace(reading, path=paths, reading=reading.reading or str(file))


def keep_at_site(reading: Reading, folder: Path) -> None:
    """Notes the site's files and settings for its next start. Call it once they have been read without error."""
    write(folder / SITE_FILE, _as_yaml(with_kept(reading), path=_resolved(reading.path or ())))


def _resolved(paths: tuple[str, ...]) -> list[str]:
    return [str(Path(path).resolve()) for path in paths]
