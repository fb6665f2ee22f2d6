"""A run's folder: one run at a time, resumable, and never overwritten once finished."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, is_dataclass
from pathlib import Path
from types import GenericAlias
from typing import Any, ClassVar, Protocol, TypeVar

import yaml
from filelock import FileLock, Timeout
from pydantic import ConfigDict, TypeAdapter

from runs.errors import UserError
from runs.files import PARTIAL, write, write_json
from runs.seeds import changed_fields

FORMAT_VERSION = 2
LOCK = ".lock"
OWN_PARTIAL = f".*.[0-9]*{PARTIAL}"
# These say where a run happens, not what it computes, so a resumed run may change them.
PLACEMENT = {"out", "data.root", "data.path", "evaluation.path", "folder", "deadline"}
PLACEMENT |= {"engine.name", "engine.workers", "engine.address"}

T = TypeVar("T")


class RunSettings(Protocol):
    """A dataclass of settings that names a run's folder."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    def out(self) -> str: ...


def read_versioned(path: Path, version: int) -> dict[str, Any]:
    try:
        content: dict[str, Any] = json.loads(path.read_bytes())
        is_newer = content["format_version"] > version
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is cut short, damaged or not from fedscreen.") from error
    if is_newer:
        raise UserError(
            f"{path} has format version {content['format_version']} and this fedscreen reads up to "
            f"{version}. Upgrade fedscreen."
        )
    return content


@contextmanager
def exclusively(lock: Path, refusal: str) -> Iterator[None]:
    try:
        held = FileLock(lock).acquire(timeout=0)
    except Timeout as error:
        raise UserError(refusal) from error
    with held:
        yield


def flatten(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat


def identity_of(settings: RunSettings) -> dict[str, Any]:
    """The settings that decide a run's result, by dotted name."""
    flat = flatten(json.loads(json.dumps(asdict(settings))))
    return {key: value for key, value in flat.items() if key not in PLACEMENT}


class RunFolder:
    """Where a run keeps its checkpoints and results."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @property
    def finished(self) -> bool:
        return (self.path / "metrics.json").exists()

    def metrics(self) -> dict[str, Any]:
        return read_versioned(self.path / "metrics.json", FORMAT_VERSION)

    def once(self, name: str, kind: type[T], compute: Callable[[], T]) -> T:
        """What `compute` gave before the run was stopped, or else what it gives now."""
        path = self.path / "checkpoints" / f"{name}.json"
        # Only a wrapper takes this setting, which keeps a diverged trial's fitness of −∞.
        listed: Any = GenericAlias(list, kind)
        codec: TypeAdapter[list[T]] = TypeAdapter(listed, config=ConfigDict(ser_json_inf_nan="constants"))
        if not path.exists():
            write(path, codec.dump_json([compute()]))
        # Fresh results are read back too, so a resumed run continues from the very same values.
        try:
            return codec.validate_json(path.read_bytes())[0]
        except ValueError as error:
            raise UserError(f"{path} is damaged. Delete it and run the same command again.") from error

    def finish(self, metrics: dict[str, Any]) -> None:
        """Call this last: metrics.json is what marks the run as finished."""
        write_json(self.path / "metrics.json", {"format_version": FORMAT_VERSION, **metrics})

    def clear_checkpoints(self) -> None:
        """Removes those that `once` wrote, and nothing else."""
        for checkpoint in (self.path / "checkpoints").glob("[0-9a-f]" * 32 + ".json"):
            checkpoint.unlink()
        with suppress(OSError):
            (self.path / "checkpoints").rmdir()


def claim(path: Path, is_ours: bool) -> None:
    """Refuses a folder that holds anything, unless an earlier attempt at the same command made it."""
    if not is_ours and any(file.name != LOCK and not file.match(OWN_PARTIAL) for file in path.glob("*")):
        raise UserError(f"{path} holds other files. Choose a new or empty folder with out=.")


@contextmanager
def open_run(settings: RunSettings, checksums: list[str]) -> Iterator[RunFolder]:
    """Holds the run's folder, new or resumed. `checksums` name its data; the last covers the schema and sites."""
    path = Path(settings.out)
    record = path / "run.json"
    claim(path, is_ours=record.exists())
    path.mkdir(parents=True, exist_ok=True)
    with exclusively(path / LOCK, f"Another run is using {path}. Wait for it, or choose another out=."):
        identity = identity_of(settings)
        if record.exists():
            _refuse_another_run(path, read_versioned(record, FORMAT_VERSION), settings, checksums)
        else:
            write_json(record, {"format_version": FORMAT_VERSION, "settings": identity, "data": checksums})
        folder = RunFolder(path)
        if not folder.finished:
            for leftover in path.rglob(OWN_PARTIAL):
                leftover.unlink()
            write(path / "config.yaml", yaml.safe_dump(asdict(settings), sort_keys=False, allow_unicode=True))
        try:
            yield folder
        except UserError:
            # A run refused before it did any work must not claim the folder against its mended successor.
            if not folder.finished and not (path / "checkpoints").exists():
                (path / "config.yaml").unlink()
                record.unlink()
            raise
        if folder.finished:
            folder.clear_checkpoints()


def _changed_settings(settings: object, prefix: str = "") -> Iterator[str]:
    for name, value in changed_fields(settings):
        yield from _changed_settings(value, f"{prefix}{name}.") if is_dataclass(value) else [prefix + name]


def _refuse_another_run(path: Path, earlier: dict[str, Any], settings: RunSettings, checksums: list[str]) -> None:
    before, now, changed = earlier["settings"], identity_of(settings), list(_changed_settings(settings))
    if earlier["format_version"] == 1:
        # Its last checksum cannot be made again, and it always held a number of clients.
        checksums = [*checksums[:-1], earlier["data"][-1]]
        now["federation.clients"] = now.get("federation.clients") or before["federation.clients"]
    for key in sorted(before.keys() | now.keys()):
        # A setting that a later release added, and that is at its default, does not make another run.
        is_new_default = key not in before and not any(key == own or key.startswith(f"{own}.") for own in changed)
        if before.get(key) != now.get(key) and not is_new_default:
            raise UserError(
                f"{path} holds a run with {key}={before.get(key)}, not {now.get(key)}. Choose another out=."
            )
    if earlier["data"] != checksums:
        raise UserError(f"{path} holds a run on other data or another schema. Choose another out=.")
