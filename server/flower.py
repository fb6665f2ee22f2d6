"""`python -m server.flower`: the study as a standard Flower app, under `flwr run`.

A bare `flwr run` sends telemetry, lets Ray reach beyond loopback, leaves a SuperLink running and
exits with 0 after a failure. This starts a private SuperLink around it that does none of that.
"""

import json
import os
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import AbstractContextManager
from pathlib import Path

from conf.settings import Simulate
from data.cohort import build_cohort
from learners.cnn_lstm.memory import refuse_beyond_memory
from runs.arguments import as_override, quoted
from runs.command import compose
from runs.errors import UserError, exit_on_error
from runs.privacy import NO_ACCELERATOR_PROBE, confine_ray, home_outside_any_cloud
from server.app_config import app_config
from server.services import free_port, service, superlink_command
from server.study import require_plain_study


def _superlink(home: Path, environment: dict[str, str]) -> AbstractContextManager[object]:
    port = free_port()
    (home / "config.toml").write_text(
        f'[superlink]\ndefault = "own"\n[superlink.own]\naddress = "127.0.0.1:{port}"\ninsecure = true\n'
    )
    command = [*superlink_command(port), "--insecure", "--simulation"]
    return service(command, ("127.0.0.1", port), home / "superlink.log", environment)


def run_under_flower(arguments: list[str]) -> None:
    settings = compose("simulate", Simulate, arguments)
    require_plain_study(settings)
    cohort = build_cohort(settings)
    sites, partition = len(cohort.sites), [f"federation.partition={cohort.federation.partition}"]
    refuse_beyond_memory(settings, cohort.dataset.schema, sites)
    # The default folder is named by the clock, so it is fixed here for both sides.
    line = shlex.join([*arguments, *partition, quoted("out", settings.out)])
    app = app_config(line, sites)
    confine_ray()
    with tempfile.TemporaryDirectory(prefix="fedscreen-") as name, home_outside_any_cloud():
        home = Path(name)
        (home / "app").mkdir()
        (home / "app" / "pyproject.toml").write_text(app, encoding="utf-8")
        environment = os.environ | {
            "FLWR_HOME": name,
            "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ.get("PATH", ""),
            "RAY_ADDRESS": "local",
            "RAY_OVERRIDE_RESOURCES": json.dumps(NO_ACCELERATOR_PROBE),
        }
        nodes = f"num-supernodes={sites} client-resources-num-cpus=1"
        with _superlink(home, environment):
            command = ["flwr", "run", str(home / "app"), "--stream", "--federation-config", nodes]
            subprocess.run(command, env=environment, check=False)
            listed = subprocess.run(
                ["flwr", "list", "--format", "json"], env=environment, capture_output=True, check=False
            )
    if b'"finished:completed"' not in listed.stdout:
        raise UserError("The run failed. Flower's log is above.")


if __name__ == "__main__":
    with exit_on_error():
        if {"-h", "--help"} & set(sys.argv):
            print(f"{__doc__}\nIt takes the settings that `python -m server.simulate --help` lists.")
        else:
            run_under_flower(list(map(as_override, sys.argv[1:])))
