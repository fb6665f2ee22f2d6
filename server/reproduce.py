"""`python -m server.reproduce`: both papers' experiments under nested evaluation, their figures beside ours."""

from conf.settings import Reproduce
from runs.command import run_command


def reproduce(settings: Reproduce) -> None:
    from server.reproduction import tables  # the heavy imports wait until the settings are known to be good

    tables.reproduce(settings)


if __name__ == "__main__":
    run_command("reproduce", Reproduce, reproduce)
