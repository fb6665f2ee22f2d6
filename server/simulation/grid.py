"""A Flower grid whose nodes are simulated sites."""

import time
from collections.abc import Iterable
from itertools import count
from math import ceil

from flwr.app import Message, RecordDict
from flwr.serverapp import Grid

from client.handlers import answer
from data.site import Site
from exchange import messages
from exchange.flower_internals import Run, simulated_run
from server.simulation.workers import Workers

FIRST_NODE = 2  # node 1 is the coordinator
# Sites answer in blocks that do not depend on the workers, so neither does the rounding.
SMALLEST_BLOCK, MOST_BLOCKS = 8, 16
FEW_TASKS = 3  # so few would leave a core idle, unless the sites answer in at least two blocks

# A request, and the positions of the sites that answer it together.
Unit = tuple[RecordDict, list[int]]


def answer_units(sites: list[Site], units: list[Unit]) -> list[tuple[RecordDict, float]]:
    """Each unit's reply, and the seconds that it took."""
    replies = []
    for content, positions in units:
        started = time.perf_counter()
        replies.append((answer([sites[position] for position in positions], content), time.perf_counter() - started))
    return replies


class SimulatedGrid(Grid):
    """The first site of a block replies with the block's sum, so 1000 sites need not hold 1000 updates."""

    def __init__(self, sites: list[Site], workers: Workers) -> None:
        self.names, self.workers = [site.name for site in sites], workers
        self._run = simulated_run()
        self._seconds: dict[tuple[str, int], float] = {}
        self._waiting: dict[str, Message] = {}
        self._message_ids = map(str, count())
        workers.host(sites)

    def _run_units(self, units: dict[tuple[str, int], Unit]) -> dict[tuple[str, int], RecordDict]:
        """Longest first to the least loaded worker, going by what each unit took last round, or else its size."""
        seconds = self._seconds
        if not units.keys() <= seconds.keys():
            seconds = {key: content[key[0]].count_bytes() * len(sites) + 1 for key, (content, sites) in units.items()}
        shares: list[list[tuple[str, int]]] = [[] for _ in range(self.workers.count)]
        for key in sorted(units, key=lambda key: -seconds[key]):
            min(shares, key=lambda share: sum(seconds[taken] for taken in share)).append(key)
        pending = [
            (share, self.workers.submit(worker, answer_units, [units[key] for key in share]))
            for worker, share in enumerate(shares)
            if share
        ]
        # This process is the last worker, and must not wait for the others before it starts.
        done = {key: result for share, wait in pending[::-1] for key, result in zip(share, wait(), strict=True)}
        self._seconds = {key: took for key, (_, took) in done.items()}
        return {key: done[key][0] for key in units}

    def _answer(self, sent: list[Message]) -> list[Message]:
        """All of `sent` have the same content."""
        positions = [message.metadata.dst_node_id - FIRST_NODE for message in sent]
        tasks = messages.one_by_one(sent[0].content)
        size = max(SMALLEST_BLOCK, ceil(len(sent) / MOST_BLOCKS))
        if len(tasks) <= FEW_TASKS:
            size = min(size, ceil(len(sent) / 2))
        units = {
            (name, start): (task, positions[start : start + size])
            for name, task in tasks.items()
            for start in range(0, len(sent), size)
        }
        contents = [messages.reply([] if tasks else [self.names[position]], {}) for position in positions]
        for (_, start), content in self._run_units(units).items():
            contents[start].update(content)
        return [Message(content, reply_to=message) for content, message in zip(contents, sent, strict=True)]

    def push_messages(self, messages: Iterable[Message]) -> list[str]:
        sent = list(messages)
        alike: dict[int, list[Message]] = {}
        for message in sent:
            alike.setdefault(id(message.content), []).append(message)
        replies = {
            id(m): reply for group in alike.values() for m, reply in zip(group, self._answer(group), strict=True)
        }
        waiting = {next(self._message_ids): replies[id(message)] for message in sent}
        self._waiting |= waiting
        return list(waiting)

    def pull_messages(self, message_ids: Iterable[str]) -> list[Message]:
        return [self._waiting.pop(message_id) for message_id in message_ids]

    def send_and_receive(self, messages: Iterable[Message], *, timeout: float | None = None) -> list[Message]:
        return self.pull_messages(self.push_messages(messages))

    def get_node_ids(self) -> range:
        return range(FIRST_NODE, FIRST_NODE + len(self.names))

    def create_message(
        self,
        content: RecordDict,
        message_type: str,
        dst_node_id: int,
        group_id: str,
        ttl: float | None = None,
    ) -> Message:
        return Message(content, dst_node_id, message_type, ttl=ttl, group_id=group_id)

    def set_run(self, run: Run) -> None:
        self._run = run

    @property
    def run(self) -> Run:
        return self._run
