"""`python -m server.deploy ACTION [key=value ...]`: the coordinator of a real federation.

  create  makes the certificates and the invitation for the sites
  serve   runs the SuperLink behind nginx, until stopped
  enrol   admits a site, from the request that it sent
  revoke  refuses a site's key from now on
  status  shows who is online
  run     runs a study, with the settings of server.simulate
  deliver sends a finished run's model to its sites again

`ACTION --help` lists an action's settings.
"""

import sys
from importlib import import_module

from conf.deployment import Coordinator, Create, Deliver, DeployedRun, Enrol, Revoke
from reporting.command import run_study_command
from runs.command import run_command

ADMINISTRATION: dict[str, tuple[str, type[Coordinator]]] = {
    "create": ("deploy_create", Create),
    "serve": ("coordinator", Coordinator),
    "enrol": ("deploy_enrol", Enrol),
    "revoke": ("deploy_revoke", Revoke),
    "status": ("coordinator", Coordinator),
    "deliver": ("deploy_deliver", Deliver),
}


def main(action: str) -> None:
    def administer(settings: Coordinator) -> None:
        getattr(import_module("server.deployment.administration"), action)(settings)

    if action == "run":
        run_study_command("deploy_run", DeployedRun, "server.deployment.run")
    elif action in ADMINISTRATION:
        run_command(*ADMINISTRATION[action], administer)
    elif action in ("-h", "--help"):
        print(__doc__)
    else:
        sys.exit(f"error: name an action first.\n\n{__doc__}")


if __name__ == "__main__":
    main(sys.argv.pop(1) if len(sys.argv) > 1 else "")
