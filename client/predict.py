"""`python -m client.predict`: scores a file of new records with a saved model."""

from pathlib import Path

from client import load_model
from conf.reading import Predict
from runs.command import run_command
from runs.console import print_text
from runs.errors import UserError
from runs.files import write_csv


def predict(settings: Predict) -> None:
    output = Path(settings.output)
    if output.exists():
        raise UserError(f"{output} exists already. Choose another output=, or delete it.")
    if output.suffix.lower() != ".csv":
        raise UserError("The output is a CSV file, so its name must end in .csv.")
    model = load_model(settings.model)
    scores = model.predict_file(Path(settings.input), settings.prevalence, settings)
    cells = scores.astype(object).where(scores.notna(), None)
    write_csv(output, {str(name): column.to_numpy() for name, column in cells.items()})
    print_text(
        f"{len(scores):,} rows: {scores['flag'].sum():,} flagged, {scores['flag'].isna().sum():,} not scored, "
        f"{(scores['problem'] != '').sum():,} with a problem. Saved as {output}\n"
        f"The probability is that of {model.probability_of(settings.prevalence)}.\n"
        "A flag suggests a fuller assessment. It is not a diagnosis."
    )


if __name__ == "__main__":
    run_command("predict", Predict, predict)
