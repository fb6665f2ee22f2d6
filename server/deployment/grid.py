"""A Flower run on the SuperLink, whose server side is this process."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial

import httpx
from flwr.app import Message, RecordDict
from flwr.app.message import make_message
from flwr.cli.build import build_fab_from_files
from flwr.common.serde import message_from_proto, run_from_proto
from flwr.proto import control_pb2, runtime_pb2
from flwr.proto.fab_pb2 import Fab
from flwr.proto.message_pb2 import ObjectTree
from flwr.supercore.constant import TaskType
from flwr.supercore.inflatable.inflatable_utils import ObjectPullError
from flwr.supercore.interceptors import RuntimeTokenHttpInterceptor, SuperExecAuthHttpInterceptor
from flwr.supercore.runtime import RuntimeHttpClient
from flwr.supercore.task_identity import TaskIdentity
from flwr.superlink.grid import HttpGrid

from client.deployment.node import UNREADABLE, download
from client.deployment.waiting import beating
from runs.errors import UserError
from runs.folder import exclusively
from server.app_config import app_config
from server.deployment.control import control, superlink_address
from server.deployment.home import Home


class LinkGrid(HttpGrid):
    """Flower's own grid would wait without end for a SuperLink that has gone, or for half a reply."""

    def __init__(self, client: RuntimeHttpClient, token: str) -> None:
        super().__init__(token=token)
        self._client = self.client = client
        self._arriving: dict[str, tuple[Message, ObjectTree]] = {}

    def _whole(self, outline: Message, tree: ObjectTree) -> Message:
        """Under the outline's metadata, which the SuperLink has checked. What cannot be read comes as empty."""
        try:
            message = download(self.client, self.node, self.run.run_id, tree, patience=0.05)
            if message.has_error():
                return make_message(outline.metadata, error=message.error)
            return make_message(outline.metadata, message.content)
        except UNREADABLE:
            return make_message(outline.metadata, RecordDict())

    def pull_messages(self, message_ids: Iterable[str]) -> list[Message]:
        wanted = set(message_ids)
        self._arriving = {asked: parts for asked, parts in self._arriving.items() if asked in wanted}
        if unanswered := wanted - self._arriving.keys():
            pulled = self.client.PullMessages(runtime_pb2.PullAppMessagesRequest(message_ids=unanswered))
            for outline, tree in zip(pulled.messages_list, pulled.message_object_trees, strict=True):
                self._arriving[outline.metadata.reply_to_message_id] = message_from_proto(outline), tree
        replies = []
        for asked in wanted & self._arriving.keys():
            with suppress(ObjectPullError):
                replies.append(self._whole(*self._arriving[asked]))
        return replies


def _take_up(home: Home, run_id: int) -> LinkGrid:
    connect = partial(
        RuntimeHttpClient.from_server_address, superlink_address(home), False, home.authority.read_bytes()
    )
    secret = SuperExecAuthHttpInterceptor(
        master_secret=home.runtime_secret.read_bytes(), protected_methods={"/flwr.proto.Runtime/AcquireTask"}
    )
    with connect([secret]) as client:
        acquired = client.AcquireTask(runtime_pb2.AcquireTaskRequest(supported_task_types=[TaskType.SERVER_APP]))
    if acquired.task.run_id != run_id:
        raise UserError("Something else on this machine is starting runs on the SuperLink.")
    grid = LinkGrid(connect([RuntimeTokenHttpInterceptor(acquired.token)]), acquired.token)
    given = grid.client.PullTaskInput(runtime_pb2.PullTaskInputRequest())
    TaskIdentity.task_id, TaskIdentity.run_id, TaskIdentity.node_id = given.task_id, run_id, grid.node.node_id
    grid.set_run(run_from_proto(given.run))
    return grid


def bundle(files: Mapping[str, bytes] | None = None) -> bytes:
    """A run must have one. Ours is a few fixed lines, built in memory, that nobody runs."""
    return build_fab_from_files(files or {"pyproject.toml": app_config("", 0).encode()})[0]


@contextmanager
def link_grid(home: Home, files: Mapping[str, bytes] | None = None) -> Iterator[LinkGrid]:
    with exclusively(home.path / ".run.lock", "Another study is using this federation."), control(home) as api:
        for run_id, run in api.ListRuns(control_pb2.ListRunsRequest()).run_dict.items():
            if run.status.status != "finished":  # left by a study that was killed
                api.StopRun(control_pb2.StopRunRequest(run_id=run_id))
        run_id = api.StartRun(control_pb2.StartRunRequest(fab=Fab(content=bundle(files)))).run_id
        try:
            grid = _take_up(home, run_id)
            with grid.client, beating(partial(grid.client.SendTaskHeartbeat, runtime_pb2.SendTaskHeartbeatRequest())):
                yield grid
        finally:
            with suppress(httpx.HTTPError):
                api.StopRun(control_pb2.StopRunRequest(run_id=run_id))
