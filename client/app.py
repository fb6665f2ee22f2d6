"""The Flower ClientApp. Under Flower's simulation, each node plays one site of the configured data."""

import shlex
from functools import lru_cache

from flwr.app import Context, Error, Message
from flwr.clientapp import ClientApp

from client.handlers import answer
from conf.settings import Simulate
from data.cohort import build_cohort
from data.site import Site
from runs.command import compose
from runs.errors import UserError

app = ClientApp()


@lru_cache(maxsize=1)
def _sites(run: int, settings: str) -> list[Site]:
    return build_cohort(compose("simulate", Simulate, shlex.split(settings))).sites


def _own_site(context: Context) -> Site:
    # The run's settings name the data, which is safe only where one person owns every node.
    if "partition-id" not in context.node_config:
        raise UserError("This app runs only under Flower's simulation runtime.")
    sites = _sites(context.run_id, str(context.run_config["settings"]))
    if len(sites) != int(context.node_config["num-partitions"]):
        raise UserError(f"The data has {len(sites)} sites. Set num-supernodes and the run's sites to that.")
    return sites[int(context.node_config["partition-id"])]


@app.train()
def handle(message: Message, context: Context) -> Message:
    try:
        return Message(answer([_own_site(context)], message.content), reply_to=message)
    except UserError as error:
        return Message(Error(code=0, reason=str(error)), reply_to=message)
