"""Keeps Flower and Ray from sending anything out or listening beyond loopback.

Both read these variables once, when first imported.
"""

import atexit
import logging
import os
import secrets
import shutil
import site
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

# Left to itself, Ray looks for a TPU by asking a cloud metadata address.
NO_ACCELERATOR_PROBE = {"TPU": 0.0}


def silence_flower() -> None:
    os.environ["FLWR_TELEMETRY_ENABLED"] = "0"
    os.environ["FLWR_DISABLE_UPDATE_CHECK"] = "1"


def quieten_flower_log() -> None:
    """Its steps mean nothing to a user, and its errors can quote a message."""
    logging.getLogger("flwr").disabled = True


def confine_ray() -> None:
    """For a Ray that we start, never for a user's cluster."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # on any system, this binds loopback only
    os.environ["RAY_AUTH_MODE"] = "token"  # other users of this machine can reach loopback too
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    # If this process is killed, Ray's agents would wait a minute for it to come back.
    os.environ.setdefault("RAY_gcs_rpc_server_reconnect_timeout_s", "5")


@cache
def _cloudless_home() -> str:
    # Kept until exit: some of Ray's processes look only after `ray.init` has returned.
    home = tempfile.mkdtemp(prefix="fedscreen-")
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    (Path(home) / "ray_bootstrap_config.yaml").write_text("{}\n")
    return home


@contextmanager
def home_outside_any_cloud() -> Iterator[None]:
    """Ray asks cloud metadata addresses where it is, unless the home folder has a cluster file."""
    # Packages installed with `pip --user` are found through the real home.
    changed = {"PYTHONUSERBASE": site.getuserbase(), "HOME": _cloudless_home()}
    before = {name: os.environ[name] for name in changed if name in os.environ}
    os.environ.update(changed)
    try:
        yield
    finally:
        for name in changed:
            del os.environ[name]
        os.environ.update(before)
