"""`python -m data.check`: shows how a file is understood, or drafts a schema for one that has none."""

from pathlib import Path

from conf.reading import Check
from data.kept import keep, refuse_to_overwrite, with_kept
from runs.arguments import as_typed
from runs.command import run_command
from runs.console import print_text
from runs.errors import UserError
from runs.files import write
from runs.folder import RunFolder


def _target(settings: Check, name: str) -> Path | None:
    path = Path(settings.out) / name if settings.out else None
    if path is not None and (path.exists() or (path.parent / "run.json").exists()):
        raise UserError(f"{path.parent} already holds {name} or a run. Choose another out=.")
    return path


def _draft(settings: Check) -> None:
    from data.drafting import draft_schema
    from data.table import read_tables

    target = _target(settings, "schema.yaml")
    data = with_kept(settings.data)
    draft = draft_schema([table for path in data.path or () for table in read_tables(Path(path), data.encoding)], data)
    print_text(draft)
    if target:
        write(target, draft)
        print_text(f"# Saved. Correct it, then check again with {as_typed('data.schema', str(target))}")


def _describe(settings: Check) -> None:
    from data.loading import load
    from reporting.data_check import show_data_check

    target = _target(settings, "metrics.json")
    data = {"name": settings.data.name} | show_data_check(load(settings.data))
    if target:
        RunFolder(target.parent).finish({"data": data})


def check(settings: Check) -> None:
    """Describes the data, or drafts a schema for a file that has none."""
    if settings.keep:
        refuse_to_overwrite(Path(settings.keep), settings.data)
    (_draft if settings.data.name == "file" and settings.data.schema is None else _describe)(settings)
    if settings.keep:
        keep(Path(settings.keep), settings.data)
        print_text(f"# The reading settings are kept. Use them with {as_typed('data.reading', settings.keep)}")


if __name__ == "__main__":
    run_command("check", Check, check)
