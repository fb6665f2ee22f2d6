"""Persistent Ray workers. They hold nothing that cannot be sent again, so Ray may replace any of them."""

import atexit
import importlib.util
import logging
import os
import pickle
import tempfile
from collections.abc import Callable
from contextlib import chdir
from functools import cache
from typing import Any, TypeVar
from unittest.mock import patch

from conf.settings import Engine
from data.site import Site
from runs.errors import UserError
from runs.memory import return_freed_memory
from runs.privacy import NO_ACCELERATOR_PROBE, confine_ray, home_outside_any_cloud
from runs.progress import say
from runs.startup import PACKAGES_FOLDER, collect_garbage_rarely
from server.simulation.workers import InProcess, Workers

T = TypeVar("T")

# A generation has only so many pieces, and each worker holds its own copy of torch.
MOST_WORKERS_BY_DEFAULT = 10
RETRIES = 3
LONGEST_TEMPORARY_PATH = 30  # bytes; Ray adds about 70
# They add 3 s to every run. `ray.init` has no switch for them, and Flower pins Ray's version.
UNNEEDED_SERVICES = ("start_monitor", "start_log_monitor", "start_api_server")


class _Worker:
    def __init__(self, home: str | None) -> None:
        if home is not None:
            os.environ["HOME"] = home
        self.hosted: Any = None
        self.sites: list[Site] = []
        collect_garbage_rarely()
        importlib.import_module("server.simulation.grid")
        importlib.import_module("learners.cnn_lstm.training")

    def run(self, hosted: list[Any], call: bytes) -> Any:
        import ray

        if hosted[0] != self.hosted:
            self.hosted, self.sites = hosted[0], ray.get(hosted[0])
            return_freed_memory()
        function, arguments = pickle.loads(call)
        try:
            return function(self.sites, *arguments)
        except UserError as error:
            return error  # raised here, it would reach the user inside a traceback


def _use_short_socket_paths() -> None:
    """Ray's sockets lie deep in its temporary folder, and a socket's whole path may have only about 100 bytes."""
    folder = os.environ.get("RAY_TMPDIR") or os.environ.get("TMPDIR") or tempfile.gettempdir()
    if os.name == "posix" and len(os.fsencode(folder)) > LONGEST_TEMPORARY_PATH:
        os.environ["RAY_TMPDIR"] = "/tmp"


def _start(address: str | None, cores: int) -> None:
    if address is None:
        confine_ray()
        _use_short_socket_paths()
    os.environ.setdefault("RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO", "0")  # else Ray warns of its next release
    import ray

    atexit.register(ray.shutdown)  # Ray's own hook first waits for logs that we do not show
    quiet: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    if address is not None:
        try:
            ray.init(address=address, **quiet)
        except Exception as error:  # which one depends on the kind of address
            raise UserError(f"Cannot join the Ray cluster at {address}: {error}") from error
        return
    unneeded: dict[str, Any] = dict.fromkeys(UNNEEDED_SERVICES, lambda *_, **__: None)
    # Workers import from the folder that Ray starts in, where a user's conf.py would hide our package.
    with chdir(PACKAGES_FOLDER), home_outside_any_cloud(), patch.multiple("ray._private.node.Node", **unneeded):
        # "local" starts a new Ray even if RAY_ADDRESS or an earlier `ray start` points at another.
        ray.init(address="local", num_cpus=cores, resources=NO_ACCELERATOR_PROBE, include_dashboard=False, **quiet)


class RayWorkers:
    """Ray actors with a core each, on a Ray of our own or on the user's cluster."""

    def __init__(self, address: str | None, count: int, device: str) -> None:
        own, self.count = address is None, count
        _start(address, count)
        import ray

        resources = ray.cluster_resources()  # type: ignore[no-untyped-call]
        if not own:
            self.count = min(count, int(resources.get("CPU", 0)))
        if self.count == 0 or (device != "cpu" and not resources.get("GPU")):
            raise UserError(f"device={device}, but Ray has no {'CPU' if device == 'cpu' else 'GPU'} to run on.")
        worker: Any = ray.remote(_Worker)
        options = worker.options(
            num_cpus=1,
            num_gpus=0 if device == "cpu" else 1 / self.count,
            max_restarts=-1,
            max_task_retries=RETRIES,
            scheduling_strategy="SPREAD",
        )
        self.actors = [options.remote(os.environ.get("HOME") if own else None) for _ in range(self.count)]

    def host(self, sites: list[Site]) -> None:
        import ray

        # Inside a list, Ray passes the reference and leaves fetching it to the worker.
        self.hosted = [ray.put(sites)]

    def submit(self, worker: int, function: Callable[..., T], *arguments: Any) -> Callable[[], T]:
        import ray

        pending = self.actors[worker].run.remote(self.hosted, pickle.dumps((function, arguments)))

        def wait() -> T:
            try:
                result: T = ray.get(pending)
            except (ray.exceptions.RayActorError, ray.exceptions.OutOfMemoryError) as error:
                cause = str(error).strip().splitlines()[-1]
                raise UserError(f"A Ray worker keeps dying, perhaps for lack of memory: {cause}") from error
            if isinstance(result, UserError):
                raise result
            return result

        return wait


@cache
def ray_workers(engine: Engine, device: str) -> Workers:
    """Started once for all runs of a sweep. Ray stops them when this process ends."""
    if importlib.util.find_spec("ray") is None:  # Flower leaves it out on Windows with Python 3.13
        if engine.address is not None:
            raise UserError("Ray is not installed, so engine.address cannot be used. Install it, or use engine=local.")
        say("Ray is not installed, so the study runs in this one process, as with engine=local.")
        return InProcess()
    if engine.address is not None:
        return RayWorkers(engine.address, engine.workers or MOST_WORKERS_BY_DEFAULT, device)
    from joblib import cpu_count  # heeds a container's limit

    # This process would only wait for the workers, so it is one of them. That saves loading everything once more.
    others = (engine.workers or min(cpu_count(), MOST_WORKERS_BY_DEFAULT)) - 1
    return InProcess(RayWorkers(None, others, device) if others else None)
