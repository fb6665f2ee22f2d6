"""`python -m client.join`: takes part in a real federation with this site's file."""

from conf.deployment import Join
from runs.command import run_command


def join(settings: Join) -> None:
    from client.deployment import joining  # the heavy imports wait until the settings are known to be good

    joining.join(settings)


if __name__ == "__main__":
    run_command("join", Join, join)
