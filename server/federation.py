"""Simulated sites, reached through a Flower grid."""

from collections.abc import Iterable

from flwr.app import Message, MessageType, RecordDict
from flwr.serverapp import Grid

from exchange import messages
from exchange.federation import Federation
from exchange.tasks import Requests
from runs.arrays import Sums, add_up
from runs.errors import UserError


class SimulatedFederation(Federation):
    """Nodes that one person runs, so they are trusted and stay online."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        # Node ids are random, so sites go by name.
        replies = self._exchange(messages.request({}), grid.get_node_ids())
        self.nodes = {messages.replying_sites(content)[0]: node for node, content in replies.items()}
        if len(self.nodes) < len(replies):
            raise UserError("Two sites have the same name.")
        self.sites = sorted(self.nodes)

    def _exchange(self, content: RecordDict, nodes: Iterable[int]) -> dict[int, RecordDict]:
        sent = [Message(content, dst_node_id=node, message_type=MessageType.TRAIN) for node in nodes]
        replies = list(self.grid.send_and_receive(sent))
        for reply in replies:
            if reply.has_error():
                raise UserError(f"A site failed: {reply.error.reason}")
        return {reply.metadata.src_node_id: reply.content for reply in replies}

    def _add_up(self, tasks: Requests, sites: list[str]) -> dict[str, Sums]:
        nodes = [self.nodes[site] for site in sites]
        replies = self._exchange(messages.request(tasks), nodes)
        contents = [replies[node] for node in nodes if node in replies]
        answered = {site for content in contents for site in messages.replying_sites(content)}
        if silent := [site for site in sites if site not in answered]:
            raise UserError(f"No answer from {', '.join(silent)}.")
        answers = [messages.read_arrays(content) for content in contents]
        return {name: add_up(answer[name] for answer in answers if answer) for name in tasks}
