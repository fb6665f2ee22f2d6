"""The SuperLink's Control API, which only this machine can reach."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import httpx
from flwr.proto import control_pb2
from flwr.proto.node_pb2 import NodeInfo
from flwr.supercore.control import ControlHttpClient

from runs.errors import UserError
from server.deployment.home import Home, Roster


class NotServing(UserError):
    def __init__(self) -> None:
        super().__init__("The coordinator's service is not running. Start it with `python -m server.deploy serve`.")


def superlink_address(home: Home) -> str:
    if not home.port_file.exists():
        raise NotServing
    os.environ["no_proxy"] = "127.0.0.1"  # a web proxy must never see the Control API
    return f"127.0.0.1:{home.port_file.read_text()}"


@contextmanager
def control(home: Home) -> Iterator[ControlHttpClient]:
    with ControlHttpClient.from_server_address(superlink_address(home), False, home.authority.read_bytes(), []) as api:
        try:
            yield api
        except httpx.TransportError as error:
            raise NotServing from error
        except httpx.HTTPStatusError as error:
            raise UserError(f"The SuperLink refused a call; see {home.path / 'superlink.log'}. {error}") from error


def registered(api: ControlHttpClient) -> dict[str, NodeInfo]:
    """By public key."""
    nodes = api.ListNodes(control_pb2.ListNodesRequest()).nodes_info
    return {node.public_key.decode(): node for node in nodes if node.status != "unregistered"}


def admit(api: ControlHttpClient, roster: Roster) -> None:
    """Makes the SuperLink accept exactly the roster's keys. It keeps nothing itself across restarts."""
    nodes, keys = registered(api), {site.key for site in roster.sites.values()}
    for key in keys - nodes.keys():
        api.RegisterNode(control_pb2.RegisterNodeRequest(public_key=key.encode()))
    for key in nodes.keys() - keys:
        api.UnregisterNode(control_pb2.UnregisterNodeRequest(node_id=nodes[key].node_id))
