"""What runs at the coordinator: rounds, the search loop, engines, the ServerApp and the commands."""

from collections.abc import Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any

from runs.errors import UserError
from runs.privacy import silence_flower

if TYPE_CHECKING:
    from pandas import DataFrame

    from server.notebook import StudyResult

__all__ = ["UserError", "run_study"]

silence_flower()


def run_study(
    table: "DataFrame | str | PathLike[str] | Sequence[str | PathLike[str]]",
    schema: str | PathLike[str],
    **settings: Any,
) -> "StudyResult":
    """Runs or resumes a simulation on a data frame or on files, in this process.

    The settings are those of `server.simulate`, with a dictionary for each dotted name:
    `run_study(frame, "qchat10", evaluation="nested", federation={"rounds": 10}, out="outputs/clinic")`.
    """
    from server.notebook import study_of  # slow to import, and the commands do without it

    return study_of(table, schema, settings)
