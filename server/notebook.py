"""A simulated study from Python, whose result shows itself in a notebook."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from html import escape
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import pandas as pd

from client.predictor import Predictor
from conf.notation import write
from conf.settings import Simulate
from data.table import from_frame
from evaluation.metrics import read_metrics
from reporting.outputs import summary_paragraphs
from runs.arguments import MAPPINGS, as_override
from runs.command import compose
from runs.errors import UserError
from server.simulation.run import run_study


@dataclass(frozen=True, repr=False)
class StudyResult:
    """A finished study. `metrics` is the content of its metrics.json."""

    folder: Path
    metrics: dict[str, Any]

    @cached_property
    def model(self) -> Predictor:
        """The delivered model, ready to `predict`."""
        return Predictor(self.folder)

    @property
    def report(self) -> Path:
        """Where report.html is."""
        return self.folder / "report.html"

    def __repr__(self) -> str:
        return "\n\n".join([*summary_paragraphs(read_metrics(self.metrics)), f"Report: {self.report}"])

    def _repr_html_(self) -> str:
        """In a frame, so that the report's styles and the notebook's leave each other alone."""
        # Without a base of its own, the contents list would load the notebook's page into the frame.
        page = self.report.read_text(encoding="utf-8").replace("<head>", '<head><base href="about:srcdoc">', 1)
        style = "width: 100%; height: 45rem; border: 0"
        return f'<iframe sandbox title="Report" style="{style}" srcdoc="{escape(page)}"></iframe>'


def _plain(value: Any) -> Any:
    """As the command line would have it: text, in lists and mappings."""
    if isinstance(value, Mapping):
        return {str(key): _plain(own) for key, own in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return None if value is None else fspath(value) if isinstance(value, PathLike) else str(value)


def _overrides(settings: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for name, value in settings.items():
        key = prefix + name
        if isinstance(value, Mapping) and key.rpartition(".")[2] not in MAPPINGS:
            yield from _overrides(value, f"{key}.")
        else:
            plain = _plain(value)
            # A group such as `evaluation` is chosen by its name.
            key = key.removesuffix(".name")
            yield as_override(f"{key}={'null' if plain is None else plain if isinstance(plain, str) else write(plain)}")


def study_of(table: Any, schema: str | PathLike[str], settings: Mapping[str, Any]) -> StudyResult:
    """See `server.run_study`."""
    is_frame = isinstance(table, pd.DataFrame)
    if not is_frame and not isinstance(table, str | PathLike | list | tuple):
        raise UserError(f"The table must be a pandas DataFrame, a path or a list of paths, not {type(table).__name__}.")
    given = {"data": "file", "data.schema": schema, "data.path": None if is_frame else table, "engine": "local"}
    # Hydra takes one choice for each group, so the user's replace ours.
    overrides = {text.partition("=")[0]: text for own in (given, settings) for text in _overrides(own)}
    if overrides["data"] != "data=file":
        raise UserError("The data is the table that was given. Settings for reading it go in data={...}.")
    study = compose("simulate", Simulate, list(overrides.values()))
    metrics = run_study(study, from_frame(table, "the data frame") if is_frame else None)
    return StudyResult(Path(study.out).resolve(), metrics)
