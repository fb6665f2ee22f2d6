"""Turns a function of typed settings into a Hydra command."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, TypeVar

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException, OverrideParseException
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from runs.arguments import as_override
from runs.errors import UserError, checked, exit_on_error
from runs.memory import return_freed_memory

S = TypeVar("S")


def _typed(config: DictConfig, kind: type[S]) -> S:
    return checked(kind, OmegaConf.to_container(config, resolve=True, throw_on_missing=True))


def _explain(error: Exception) -> UserError:
    cause, *rest = str(error).split("Config search path")[0].strip().splitlines()
    if cause.startswith("Missing mandatory value"):
        return UserError(f"Set {cause.split(': ')[1]}=. See --help.")
    if cause.startswith("Could not override"):
        key = cause.split("'")[1]
        hint = " Settings for reading a file need data=file." if key.startswith("data.") else ""
        return UserError(f"There is no setting {key} here.{hint} See --help.")
    if cause.startswith("Ambiguous value"):
        return UserError(f"{cause}. Add -m to sweep over the values, or put them in [ ] for a list.")
    if options := [line.strip() for line in rest if line.startswith("\t")]:
        return UserError(f"{cause.split(': ')[-1]}. The choices are {', '.join(options)}.")
    if isinstance(error, OverrideParseException):
        return UserError(f"""Cannot read {error.override}. Write key=value, or 'key="value"' for unusual text.""")
    return UserError(cause)


def compose(config_name: str, kind: type[S], overrides: Sequence[str]) -> S:
    """The settings that the command of this name would get from these arguments."""
    try:
        in_a_command = GlobalHydra.instance().is_initialized()
        with nullcontext() if in_a_command else hydra.initialize_config_module("conf", version_base="1.3"):
            return _typed(hydra.compose(config_name, list(overrides)), kind)
    except (HydraException, OmegaConfBaseException) as error:
        raise _explain(error) from error


class NoteSweepFolder(Callback):
    """Hydra calls back at a sweep's end only if every run succeeded, so the folder is noted at its start."""

    folder: Path | None = None

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        NoteSweepFolder.folder = Path(config.hydra.sweep.dir)


def run_command(
    config_name: str,
    kind: type[S],
    run: Callable[[S], None],
    after_sweep: Callable[[Path], None] | None = None,
) -> None:
    """Calls `run` with the command line's settings, once or for each step of a sweep."""

    def job(config: DictConfig) -> None:
        context = HydraConfig.get()
        sweeping = context.mode == RunMode.MULTIRUN
        if sweeping and "out" in config:
            config.out = str(Path(context.sweep.dir) / str(context.job.num))
        # In a sweep the other runs go on, and Hydra names the one that failed.
        with nullcontext() if sweeping else exit_on_error():
            try:
                settings = _typed(config, kind)
            except OmegaConfBaseException as error:
                raise _explain(error) from error
            run(settings)
            return_freed_memory()

    job.__module__ = "__main__"
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises instead of printing a traceback
    with exit_on_error():
        is_sweep = bool({"-m", "--multirun", "hydra.mode=MULTIRUN"} & set(sys.argv))
        sys.argv[1:] = [as_override(argument, is_sweep) for argument in sys.argv[1:]]
        try:
            hydra.main("pkg://conf", config_name, version_base="1.3")(job)()
        except (HydraException, OmegaConfBaseException) as error:
            raise _explain(error) from error
        finally:
            if after_sweep and NoteSweepFolder.folder:
                after_sweep(NoteSweepFolder.folder)
