"""Shows a data manager how their files were understood."""

from dataclasses import asdict
from typing import Any

from data.leaks import telltale_fields
from data.loading import Dataset
from evaluation.summary import describe_records, record_sums
from runs.console import print_table, print_text


def show_data_check(dataset: Dataset) -> dict[str, Any]:
    """Also gives the `data` part of metrics.json."""
    schema, records = dataset.schema, dataset.records
    data = describe_records(schema, record_sums(schema, records))
    data |= {"files": [asdict(file) for file in dataset.files]}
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
    return data
