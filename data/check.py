"""`python -m data.check`: shows how a file is understood, or drafts a schema for one that has none."""

from dataclasses import asdict
from pathlib import Path

from conf.settings import Check
from runs.command import run_command
from runs.console import print_table, print_text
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

    data, target = settings.data, _target(settings, "schema.yaml")
    if data.path is None:
        raise UserError("Name the file with data.path=.")
    draft = draft_schema(read_tables(Path(data.path[0]).expanduser(), data.sheet), (data.columns or {}).get("label"))
    print_text(draft)
    if target:
        write(target, draft)
        print_text(f"# Saved. Correct it, then check again with data.schema={target}")


def _describe(settings: Check) -> None:
    from data.leaks import telltale_fields
    from data.loading import load
    from evaluation.census import describe_records, record_sums

    target = _target(settings, "metrics.json")
    dataset = load(settings.data)
    schema, records = dataset.schema, dataset.records
    data = describe_records(schema, record_sums(schema, records))
    data |= {"name": settings.data.name, "files": [asdict(file) for file in dataset.files]}
    data["gives_label_away"] = telltale_fields(schema, records)

    files = dataset.files
    print_table(
        ["Field", *(f"Column in {file.name}" for file in files), "Missing"],
        [
            [role, *(file.matched.get(role, "–") for file in files), str(data["missing"].get(role, ""))]
            for role in schema.headers
            if role in schema.fields or any(role in file.matched for file in files)
        ],
        text_columns=1 + len(files),
    )
    lines = []
    for file in files:
        notes = [f"ignored {', '.join(file.ignored) or 'no column'}", *file.notes]
        notes.append(f"{file.copies:,} rows are exact repeats of an earlier row, apart from any id")
        lines += [f"{file.name}: {note}." for note in notes]
    lines.append(
        f"{data['rows']:,} {'synthetic ' * schema.synthetic}rows, {data['positives']:,} positive "
        f"({data['positives'] / data['rows']:.0%}). {data['repeats']:,} equal an earlier row in the fields above "
        "and the label, and stay on its side of a split."
    )
    if data["positives"] in (0, data["rows"]):
        lines.append("All rows have the same label, so this file can train a model only together with others.")
    if data["label_cutoff"]:
        lines.append(f"The label is just the questionnaire's cut-off ({data['label_cutoff']}), not a diagnosis.")
    lines += [
        f"{name} gives the label away, for all rows or for many. Consider leaving it out."
        for name in data["gives_label_away"]
    ]
    print_text("\n".join(lines))
    if target:
        RunFolder(target.parent).finish({"data": data})


def check(settings: Check) -> None:
    (_draft if settings.data.name == "file" and settings.data.schema is None else _describe)(settings)


if __name__ == "__main__":
    run_command("check", Check, check)
