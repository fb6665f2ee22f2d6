"""Tasks and their answers as the content of Flower messages. One message carries any number of tasks."""

from collections.abc import Mapping
from typing import cast

from flwr.app import Array, ArrayRecord, ConfigRecord, RecordDict
from pydantic import TypeAdapter

from client.tasks import Task
from runs.arrays import Sums

Requests = Mapping[str, tuple[Task, Sums]]

_TASKS, _SITES = "/tasks", "/sites"
_codec: TypeAdapter[Task] = TypeAdapter(Task)


def _record(arrays: Sums) -> ArrayRecord:
    return ArrayRecord({name: Array.from_numpy_ndarray(array) for name, array in arrays.items()})


def read_arrays(content: RecordDict) -> dict[str, Sums]:
    return {
        task: {name: array.numpy() for name, array in record.items()} for task, record in content.array_records.items()
    }


def request(tasks: Requests) -> RecordDict:
    described = ConfigRecord({name: _codec.dump_json(task) for name, (task, _) in tasks.items()})
    return RecordDict({_TASKS: described, **{name: _record(arrays) for name, (_, arrays) in tasks.items()}})


def read_request(content: RecordDict) -> Requests:
    described = cast(dict[str, bytes], content.config_records[_TASKS])
    return {name: (_codec.validate_json(described[name]), arrays) for name, arrays in read_arrays(content).items()}


def one_by_one(content: RecordDict) -> dict[str, RecordDict]:
    """A request's tasks as requests of their own. Tasks never depend on each other."""
    return {
        name: RecordDict({_TASKS: ConfigRecord({name: task}), name: content[name]})
        for name, task in content.config_records[_TASKS].items()
    }


def reply(sites: list[str], answers: dict[str, Sums]) -> RecordDict:
    """The answers summed over `sites`: one site on a SuperNode, several in a simulation."""
    return RecordDict({_SITES: ConfigRecord({"names": sites}), **{name: _record(a) for name, a in answers.items()}})


def replying_sites(content: RecordDict) -> list[str]:
    names = content.config_records[_SITES]["names"]
    return [str(name) for name in names] if isinstance(names, list) else []
