"""Shows a data manager how their files were understood."""

from dataclasses import asdict, replace
from typing import Any

from data.loading import Dataset
from data.partition import own_sites
from evaluation.metrics import as_json
from evaluation.summary import describe_data, site_sums
from reporting.wording import data_notes
from runs.arrays import add_up
from runs.console import print_table, print_text


def show_data_check(dataset: Dataset) -> dict[str, Any]:
    """Prints the columns matched and what the rows hold, and gives the `data` part of metrics.json."""
    schema, sites = dataset.schema, own_sites(dataset, by_file=False)
    data = describe_data("file", schema, add_up(map(site_sums, sites)))
    files = dataset.files
    print_table(
        ["Field", *(f"Column in {file.name}" for file in files), "Missing"],
        [
            [role, *(file.matched.get(role, "–") for file in files), str(data.missing.get(role, ""))]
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
        f"{data.rows:,} {'synthetic ' * schema.synthetic}rows, {data.positives:,} positive "
        f"({data.positives / data.rows:.0%}){f', at {len(sites):,} sites' if len(sites) > 1 else ''}."
    )
    if data.positives in (0, data.rows):
        lines.append("All rows have the same label, so this file can train a model only together with others.")
    if data.label_cutoff:
        lines.append(f"The label is just the questionnaire's cut-off ({data.label_cutoff}), not a diagnosis.")
    print_text("\n".join([*lines, *data_notes(data)]))
    content = as_json(replace(data, files=[asdict(file) for file in files]))
    return {key: value for key, value in content.items() if key != "name"}
