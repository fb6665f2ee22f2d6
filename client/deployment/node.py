"""The site's SuperNode: Flower's Fleet protocol and node authentication, in one lasting process.

`flower-supernode` would run whatever bundle the coordinator sends, in a new process for each
message. This node never fetches a bundle, and keeps its records and torch loaded.
"""

import time
from contextlib import suppress
from functools import partial

import httpx
from flwr.app import Message
from flwr.app.message import remove_content_from_message
from flwr.common.serde import message_to_proto
from flwr.proto import fleet_pb2 as fleet
from flwr.proto.heartbeat_pb2 import SendNodeHeartbeatRequest
from flwr.proto.message_pb2 import ObjectTree
from flwr.proto.node_pb2 import Node
from flwr.supercore.inflatable import inflatable_protobuf_utils as calls
from flwr.supercore.inflatable import inflatable_utils as objects
from flwr.supercore.inflatable.inflatable_object import (
    UnexpectedObjectContentError,
    get_all_nested_objects,
    get_object_tree,
    no_object_id_recompute,
)
from flwr.supercore.runtime import RuntimeHttpClient
from flwr.supernode.fleet_http_client import FleetHttpClient
from flwr.supernode.node_auth_http_interceptor import NodeAuthHttpInterceptor
from google.protobuf.message import DecodeError

from client.deployment.documents import public_pem
from client.deployment.responder import Responder
from client.deployment.waiting import HEARTBEAT_SECONDS, beating, pause
from runs.errors import UserError
from runs.files import write
from runs.progress import say

RETRY_SECONDS = 2, 30  # at first, and after a long absence
UPLOAD_SECONDS = 60
UNREADABLE = (ValueError, KeyError, TypeError, DecodeError, UnexpectedObjectContentError)
NOT_ENROLLED = "The coordinator refuses this site's key: it has not enrolled the site, or has revoked it."
WRONG_CLOCK = "The coordinator refuses this site's signature. Check the clock: it must not be over 5 s ahead."


def download(
    client: FleetHttpClient | RuntimeHttpClient, node: Node, run: int, tree: ObjectTree, patience: float
) -> Message:
    """Waits `patience` seconds for parts that the sender has yet to upload."""
    message = objects.pull_and_inflate_object_from_tree(
        tree,
        calls.make_pull_object_fn_protobuf(client.PullObject, node, run),
        calls.make_confirm_message_received_fn_protobuf(client.ConfirmMessageReceived, node, run),
        return_type=Message,
        max_time=patience,
        initial_backoff=0.01,
        backoff_cap=0.5,
    )
    message.metadata.__dict__["_message_id"] = tree.object_id  # as Flower does: the id has no setter
    return message


class SiteNode:
    def __init__(self, responder: Responder) -> None:
        self.responder, self.invitation = responder, responder.invitation
        signer = NodeAuthHttpInterceptor(responder.key, responder.key.public_key())
        authority = self.invitation.authority.encode()
        self.client = FleetHttpClient.from_server_address(self.invitation.address, False, authority, [signer])
        self.last_id = responder.folder / "node-id"
        self.has_connected = False
        self._said, self._last_contact = "", time.monotonic()

    def _say_once(self, news: str) -> None:
        if news != self._said:
            say(news)
        self._said = news

    def _leave(self) -> None:
        """Also after a crash, when the SuperLink would otherwise hold the site's place for a while."""
        with suppress(httpx.HTTPError, OSError, ValueError):
            self.client.DeactivateNode(fleet.DeactivateNodeRequest(node_id=int(self.last_id.read_text())))

    def _enter(self) -> Node:
        key = public_pem(self.responder.key.public_key()).encode()
        self._leave()
        request = fleet.ActivateNodeRequest(public_key=key, heartbeat_interval=HEARTBEAT_SECONDS)
        node = Node(node_id=self.client.ActivateNode(request).node_id)
        write(self.last_id, str(node.node_id))
        self.has_connected = True
        self._say_once(f"Connected to {self.invitation.address}. Leave this running; Ctrl-C stops it.")
        return node

    def _upload(self, node: Node, reply: Message) -> None:
        reply.metadata.__dict__["_message_id"] = reply.object_id
        with no_object_id_recompute():
            outline, tree = message_to_proto(remove_content_from_message(reply)), get_object_tree(reply)
            request = fleet.PushMessagesRequest(node=node, messages_list=[outline], message_object_trees=[tree])
            wanted = self.client.PushMessages(request)
            push = calls.make_push_object_fn_protobuf(
                self.client.PushObject, node, reply.metadata.run_id, wanted.session_id
            )
            objects.push_objects(get_all_nested_objects(reply), push, object_ids_to_push=set(wanted.objects_to_push))

    def _answer_all(self, node: Node) -> None:
        busy = time.monotonic()
        while True:
            pulled = self.client.PullMessages(fleet.PullMessagesRequest(node=node))
            self._last_contact = time.monotonic()
            for outline, tree in zip(pulled.messages_list, pulled.message_object_trees, strict=True):
                message = download(self.client, node, outline.metadata.run_id, tree, UPLOAD_SECONDS)
                self._upload(node, self.responder(message))
                busy = time.monotonic()
            pause(busy)

    def _explain(self, error: Exception) -> str:
        address = self.invitation.address
        if "CERTIFICATE_VERIFY_FAILED" in str(error) and not self.has_connected:
            raise UserError(
                f"{address} does not have the invitation's certificate, so nothing was sent. "
                f"Ask the coordinator for a current invitation. ({error})"
            )
        if isinstance(error, httpx.HTTPStatusError) and error.request.url.path.endswith("activate-node"):
            status = error.response.status_code
            if status not in (httpx.codes.BAD_GATEWAY, httpx.codes.GATEWAY_TIMEOUT):
                return WRONG_CLOCK if status == httpx.codes.UNAUTHORIZED else NOT_ENROLLED
        return f"No connection to {address}."

    def run(self) -> None:
        """Any fault ends in connecting anew, which is the coordinator's sign to ask again."""
        content = "this site's public key and a signed time; they go with every call, also while it waits for work"
        self.responder.ledger.note("connection", content, len(public_pem(self.responder.key.public_key())))
        try:
            while True:
                try:
                    node = self._enter()
                    beat = SendNodeHeartbeatRequest(node=node, heartbeat_interval=HEARTBEAT_SECONDS)
                    with beating(partial(self.client.SendNodeHeartbeat, beat)):
                        self._answer_all(node)
                except (httpx.HTTPError, objects.ObjectPullError, objects.ObjectPushError, *UNREADABLE) as error:
                    self._say_once(f"{self._explain(error)} Trying again until it works.")
                    pause(self._last_contact, *RETRY_SECONDS)
        finally:
            self._leave()
