"""`python -m client.validate`: tests a saved model on a labelled file, without training."""

from conf.validate import Validate
from runs.command import run_command


def _run(settings: Validate) -> None:
    from client.validation import validate  # slow to import, so the settings are checked first
    from reporting.outputs import show_run

    show_run(validate(settings), settings.out)


if __name__ == "__main__":
    run_command("validate", Validate, _run)
