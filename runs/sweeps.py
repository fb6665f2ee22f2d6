"""A sweep's folder: that it is the sweep's own, and a note of each run, also of one that was refused."""

import json
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from hydra.core.utils import JobReturn, JobStatus
from hydra.experimental.callback import Callback
from omegaconf import DictConfig

from runs.errors import UserError
from runs.files import write_json
from runs.folder import claim

NOTES = ".runs"


@dataclass(frozen=True)
class RunNote:
    """What one run of a sweep was asked to do, and why it was refused, if it was."""

    overrides: list[str]
    refusal: str | None


class KeepSweep(Callback):
    """Hydra calls this around a sweep and each of its runs."""

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        folder = Path(config.hydra.sweep.dir)
        record = folder / "multirun.yaml"
        try:
            claim(folder, is_ours=record.is_file() and b"runs.command." in record.read_bytes())
        except UserError as error:  # Hydra would turn anything but an exit into a warning
            sys.exit(f"error: {error}")

    def on_job_end(self, config: DictConfig, job_return: JobReturn, **kwargs: Any) -> None:
        if config.hydra.mode.name == "MULTIRUN":
            failed = job_return.status == JobStatus.FAILED
            note = RunNote(list(config.hydra.overrides.task), str(job_return._return_value) if failed else None)
            write_json(
                Path(job_return.working_dir or "") / config.hydra.sweep.dir / NOTES / f"{config.hydra.job.num}.json",
                asdict(note),
            )


def read_notes(sweep: Path) -> dict[int, RunNote]:
    """By the run's number."""
    return {int(file.stem): RunNote(**json.loads(file.read_bytes())) for file in (sweep / NOTES).glob("[0-9]*.json")}
