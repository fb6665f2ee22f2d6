"""`python -m client.predict`: scores a file of new records with a saved model."""

from pathlib import Path

import pandas as pd

from client import load_model
from client.predictor import Scored
from conf.reading import Predict
from data.kept import keep, kept_with_model, refuse_to_overwrite
from runs.arguments import as_typed
from runs.command import run_command
from runs.console import print_text
from runs.errors import UserError
from runs.files import write_csv


def _how_it_was_read(table: Scored) -> str:
    used = [header if header == role else f"{header} as {role}" for role, header in table.used.items()]
    notes = [f"used {', '.join(used)}", f"ignored {', '.join(table.ignored) or 'no column'}", *table.notes]
    return "\n".join(f"{Path(table.name).name}: {note}." for note in notes)


def predict(settings: Predict) -> None:
    """Writes a row of results for each record, and says how the file was read."""
    output = Path(settings.output)
    if output.exists():
        raise UserError(f"{output} exists already. Choose another output=, or delete it.")
    if output.suffix.lower() != ".csv":
        raise UserError("The output is a CSV file, so its name must end in .csv.")
    model = load_model(settings.model)
    if kept := settings.keep and kept_with_model(model.folder, settings.keep):
        refuse_to_overwrite(kept, model.located(settings))
    tables = model.predict_file(Path(settings.input), settings.prevalence, settings)
    scores = pd.concat([table.results for table in tables])
    cells = scores.astype(object).where(scores.notna(), None)
    write_csv(output, {str(name): column.to_numpy() for name, column in cells.items()})
    print_text("\n".join(map(_how_it_was_read, tables)))
    print_text(
        f"{len(scores):,} rows: {scores['flag'].sum():,} flagged, {scores['flag'].isna().sum():,} not scored, "
        f"{(scores['problem'] != '').sum():,} with a problem. Saved as {output}\n"
        f"The probability is that of {model.probability_of(settings.prevalence)}.\n"
        "A flag suggests a fuller assessment. It is not a diagnosis."
    )
    if kept:
        keep(kept, model.located(settings))
        print_text(f"The reading settings are kept in {kept}. Use them with {as_typed('reading', settings.keep)}")


if __name__ == "__main__":
    run_command("predict", Predict, predict)
