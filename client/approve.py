"""`python -m client.approve`: shows the study that a site is asked to join, and accepts or refuses it."""

from conf.deployment import Approve
from runs.command import run_command


def approve(settings: Approve) -> None:
    from client.deployment import approval  # the heavy imports wait until the settings are known to be good

    approval.approve(settings)


if __name__ == "__main__":
    run_command("approve", Approve, approve)
