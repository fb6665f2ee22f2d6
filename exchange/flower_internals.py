"""Every use of Flower's private modules, which are why its minor version is pinned. Check this file on an upgrade.

Flower's own SuperNode runs whatever bundle the coordinator sends, in a new process for each message,
and its grid waits without end for a SuperLink that has gone. The classes here make the same calls
to a stock SuperLink, and carry plain bytes.
"""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import httpx
from flwr.app import ConfigRecord, Error, Message, MessageType, RecordDict
from flwr.app.message import remove_content_from_message
from flwr.common import serde
from flwr.common.constant import SUPERLINK_NODE_ID, ErrorCode
from flwr.proto import control_pb2, fleet_pb2, recorddict_pb2, runtime_pb2
from flwr.proto.fab_pb2 import Fab
from flwr.proto.heartbeat_pb2 import SendNodeHeartbeatRequest
from flwr.proto.message_pb2 import ObjectTree
from flwr.proto.node_pb2 import Node
from flwr.supercore.constant import TaskType
from flwr.supercore.control import ControlHttpClient
from flwr.supercore.inflatable import inflatable_object, inflatable_protobuf_utils, inflatable_utils
from flwr.supercore.interceptors import RuntimeTokenHttpInterceptor, SuperExecAuthHttpInterceptor
from flwr.supercore.protobuf.client import ProtobufClient
from flwr.supercore.run import Run
from flwr.supercore.runtime import RuntimeHttpClient
from flwr.supercore.task_identity import TaskIdentity
from flwr.supernode.fleet_http_client import FleetHttpClient
from flwr.supernode.node_auth_http_interceptor import NodeAuthHttpInterceptor
from google.protobuf.message import DecodeError

from exchange.keys import Key, public_pem
from exchange.waiting import HEARTBEAT_SECONDS

__all__ = ["Run"]

C = TypeVar("C", bound=ProtobufClient)
Reply = bytes | int  # an answer, or the number of a refusal or fault

PIECE_BYTES = 4 * 2**20  # each piece is one HTTP request, and nginx limits their size
UPLOAD_SECONDS = 60
UNREADABLE = (ValueError, KeyError, TypeError, DecodeError, inflatable_object.UnexpectedObjectContentError)
TRANSFER_FAILED = (inflatable_utils.ObjectPullError, inflatable_utils.ObjectPushError)
LOST_ON_THE_WAY = {ErrorCode.NODE_UNAVAILABLE, ErrorCode.MESSAGE_UNAVAILABLE, ErrorCode.REPLY_MESSAGE_UNAVAILABLE}


def simulated_run() -> Run:
    """A run without a SuperLink. Flower makes no message until the process has an identity."""
    TaskIdentity.run_id = TaskIdentity.task_id = TaskIdentity.node_id = 1
    return Run.create_empty(1)


def to_bytes(content: RecordDict) -> bytes:
    """Records in Flower's own encoding."""
    return cast(bytes, serde.recorddict_to_proto(content).SerializeToString())


def from_bytes(payload: bytes) -> RecordDict:
    """The inverse of `to_bytes`."""
    return serde.recorddict_from_proto(recorddict_pb2.RecordDict.FromString(payload))


def _client(kind: type[C], https: httpx.Client, *interceptors: Any) -> C:
    """Flower's constructor would make an HTTP client of its own, which many proxy variables crash."""
    client = kind.__new__(kind)
    client._base_url, client._client = str(https.base_url).rstrip("/"), https
    client._interceptors, client._retry_invoker = interceptors, None
    return client


def _pieces(payload: bytes) -> RecordDict:
    """Flower makes a request for every record and array, so a few large pieces travel far faster."""
    starts = enumerate(range(0, len(payload), PIECE_BYTES))
    return RecordDict({str(n): ConfigRecord({"piece": payload[at : at + PIECE_BYTES]}) for n, at in starts})


def _joined(message: Message) -> bytes:
    return b"".join(cast(bytes, message.content[str(n)]["piece"]) for n in range(len(message.content)))


def _upload(client: Any, node: Node, messages: list[Message], announce: Callable[..., Any]) -> Any:
    """Announces the messages, then sends those of their parts that the SuperLink lacks."""
    for message in messages:
        message.metadata.__dict__["_message_id"] = message.object_id  # as Flower does: the id has no setter
    outlines = [serde.message_to_proto(remove_content_from_message(message)) for message in messages]
    trees = list(map(inflatable_object.get_object_tree, messages))
    wanted = client.PushMessages(announce(messages_list=outlines, message_object_trees=trees))
    parts = {name: part for m in messages for name, part in inflatable_object.get_all_nested_objects(m).items()}
    run = messages[0].metadata.run_id
    push = inflatable_protobuf_utils.make_push_object_fn_protobuf(client.PushObject, node, run, wanted.session_id)
    inflatable_utils.push_objects(parts, push, object_ids_to_push=set(wanted.objects_to_push))
    return wanted


def _download(client: Any, node: Node, run: int, tree: ObjectTree, patience: float, limit: float) -> Message:
    """Waits `patience` seconds for parts that the sender has yet to upload. Stops after `limit` bytes."""
    pull, sizes = inflatable_protobuf_utils.make_pull_object_fn_protobuf(client.PullObject, node, run), []

    def pull_within_limit(name: str) -> bytes:
        sizes.append(len(part := pull(name)))
        if sum(sizes) > limit:
            raise MemoryError
        return part

    confirm = inflatable_protobuf_utils.make_confirm_message_received_fn_protobuf(
        client.ConfirmMessageReceived, node, run
    )
    return inflatable_utils.pull_and_inflate_object_from_tree(
        tree, pull_within_limit, confirm, return_type=Message, max_time=patience, initial_backoff=0.01, backoff_cap=0.5
    )


class FleetApi:
    """A site's calls to the SuperLink, each signed with the site's key."""

    def __init__(self, https: httpx.Client, key: Key) -> None:
        self._client = _client(FleetHttpClient, https, NodeAuthHttpInterceptor(key, key.public_key()))
        self._key, self._node = public_pem(key).encode(), Node()

    def connect(self, heartbeat: float = HEARTBEAT_SECONDS) -> int:
        """Comes online, and gives the site's node id."""
        request = fleet_pb2.ActivateNodeRequest(public_key=self._key, heartbeat_interval=heartbeat)
        self._node = Node(node_id=self._client.ActivateNode(request).node_id)
        return self._node.node_id

    def is_enrolled(self) -> bool:
        """An unknown key and one that is online are refused alike, but only a known key's interval is checked."""
        try:
            self.connect(heartbeat=0)
        except httpx.HTTPStatusError as error:
            return error.response.status_code == httpx.codes.BAD_REQUEST
        return True

    def disconnect(self, node_id: int) -> None:
        """Goes offline at once, where the SuperLink would otherwise wait for two heartbeats."""
        self._client.DeactivateNode(fleet_pb2.DeactivateNodeRequest(node_id=node_id))

    def heartbeat(self) -> None:
        """Keeps the site online."""
        self._client.SendNodeHeartbeat(SendNodeHeartbeatRequest(node=self._node, heartbeat_interval=HEARTBEAT_SECONDS))

    def receive(self, limit: float) -> tuple[Message, bytes | None] | None:
        """The next message, if any, and its bytes unless there are more than `limit`."""
        pulled = self._client.PullMessages(fleet_pb2.PullMessagesRequest(node=self._node))
        if not pulled.messages_list:
            return None
        outline, tree = serde.message_from_proto(pulled.messages_list[0]), pulled.message_object_trees[0]
        with suppress(MemoryError):
            whole = _download(self._client, self._node, outline.metadata.run_id, tree, UPLOAD_SECONDS, limit)
            return outline, _joined(whole)
        return outline, None

    def reply(self, message: Message, reply: Reply) -> None:
        """Answers a message from `receive`."""
        answer = Message(Error(reply, "") if isinstance(reply, int) else _pieces(reply), reply_to=message)
        with inflatable_object.no_object_id_recompute():
            _upload(self._client, self._node, [answer], lambda **p: fleet_pb2.PushMessagesRequest(node=self._node, **p))


@dataclass(frozen=True)
class Connection:
    """A site that is online. `since` changes whenever it connects anew."""

    node_id: int
    since: str


class RuntimeApi:
    """The coordinator's calls to the SuperLink, as the server side of the run that is waiting there."""

    def __init__(self, https: httpx.Client, secret: bytes) -> None:
        proof = SuperExecAuthHttpInterceptor(
            master_secret=secret, protected_methods={"/flwr.proto.Runtime/AcquireTask"}
        )
        wanted = runtime_pb2.AcquireTaskRequest(supported_task_types=[TaskType.SERVER_APP])
        acquired = _client(RuntimeHttpClient, https, proof).AcquireTask(wanted)
        self._client = _client(RuntimeHttpClient, https, RuntimeTokenHttpInterceptor(acquired.token))
        self.run_id, self._node = acquired.task.run_id, Node(node_id=SUPERLINK_NODE_ID)
        task = self._client.PullTaskInput(runtime_pb2.PullTaskInputRequest()).task_id
        TaskIdentity.task_id, TaskIdentity.run_id, TaskIdentity.node_id = task, self.run_id, SUPERLINK_NODE_ID
        self._arriving: dict[str, ObjectTree] = {}

    def heartbeat(self) -> None:
        """Keeps the run alive."""
        self._client.SendTaskHeartbeat(runtime_pb2.SendTaskHeartbeatRequest())

    def online(self) -> dict[str, Connection]:
        """The nodes that are online, by public key."""
        nodes = self._client.GetNodes(runtime_pb2.GetNodesRequest()).nodes
        return {node.public_key.decode(): Connection(node.node_id, node.last_activated_at) for node in nodes}

    def send(self, payloads: Mapping[int, bytes], seconds: float) -> list[str]:
        """Leaves a message for each node for so many seconds. Gives their ids, or "" for a node that has gone."""
        contents = {payload: _pieces(payload) for payload in set(payloads.values())}
        sent = [Message(contents[payload], node, MessageType.TRAIN, ttl=seconds) for node, payload in payloads.items()]
        with inflatable_object.no_object_id_recompute():
            return list(_upload(self._client, self._node, sent, runtime_pb2.PushAppMessagesRequest).message_ids)

    def replies(self, ids: Collection[str]) -> dict[str, Reply]:
        """The replies to these messages that have arrived in full. One that cannot be read comes as empty."""
        self._arriving = {asked: tree for asked, tree in self._arriving.items() if asked in ids}
        if unanswered := set(ids) - self._arriving.keys():
            pulled = self._client.PullMessages(runtime_pb2.PullAppMessagesRequest(message_ids=unanswered))
            for outline, tree in zip(pulled.messages_list, pulled.message_object_trees, strict=True):
                self._arriving[outline.metadata.reply_to_message_id] = tree
        replies: dict[str, Reply] = {}
        for asked in self._arriving.keys() & ids:
            try:
                reply = _download(self._client, self._node, self.run_id, self._arriving[asked], 0.05, float("inf"))
                replies[asked] = reply.error.code if reply.has_error() else _joined(reply)
            except inflatable_utils.ObjectPullError:
                continue
            except UNREADABLE:
                replies[asked] = b""
        return replies


def bundle(files: Mapping[str, bytes]) -> bytes:
    """These files as a Flower app bundle, built in memory."""
    from flwr.cli.build import build_fab_from_files  # slow to import, and a simulation does without

    return build_fab_from_files(dict(files))[0]


class ControlApi:
    """The calls that say which keys the SuperLink admits, and that start and stop its runs."""

    def __init__(self, https: httpx.Client) -> None:
        self._client = _client(ControlHttpClient, https)

    def _nodes(self) -> dict[str, Any]:
        nodes = self._client.ListNodes(control_pb2.ListNodesRequest()).nodes_info
        return {node.public_key.decode(): node for node in nodes if node.status != "unregistered"}

    def online(self) -> set[str]:
        """The public keys of the nodes that are online."""
        return {key for key, node in self._nodes().items() if node.status == "online"}

    def admit(self, keys: set[str]) -> None:
        """Makes the SuperLink accept exactly these public keys. It keeps nothing itself across restarts."""
        nodes = self._nodes()
        for key in keys - nodes.keys():
            self._client.RegisterNode(control_pb2.RegisterNodeRequest(public_key=key.encode()))
        for key in nodes.keys() - keys:
            self._client.UnregisterNode(control_pb2.UnregisterNodeRequest(node_id=nodes[key].node_id))

    def start_run(self, app: bytes) -> int:
        """Starts a run of a `bundle`, and gives its id."""
        return self._client.StartRun(control_pb2.StartRunRequest(fab=Fab(content=app))).run_id

    def stop_runs(self) -> None:
        """Stops every run that has not finished."""
        for run_id, run in self._client.ListRuns(control_pb2.ListRunsRequest()).run_dict.items():
            if run.status.status != "finished":
                self._client.StopRun(control_pb2.StopRunRequest(run_id=run_id))
