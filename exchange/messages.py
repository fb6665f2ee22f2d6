"""Tasks and their answers as the content of Flower messages. One message carries any number of tasks."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any, cast

import numpy as np
from flwr.app import Array, ArrayRecord, ConfigRecord, RecordDict
from pydantic import TypeAdapter

from conf.bounds import Device
from data.records import Records
from data.schema import Schema
from data.site import Site
from exchange.tasks import Requests, Task
from runs.arrays import Sums
from runs.errors import UserError

_TASKS, _SITES = "/tasks", "/sites"


@cache
def codec(kind: Any) -> TypeAdapter[Any]:
    """Turns values of this type into JSON and back. Making one takes far longer than using it."""
    return TypeAdapter(kind)


def to_json(value: Any) -> bytes:
    """A typed value as JSON, which is the same on every machine."""
    kind: Any = type(value)
    return codec(kind).dump_json(value)


def _record(arrays: Sums) -> ArrayRecord:
    return ArrayRecord({name: Array.from_numpy_ndarray(array) for name, array in arrays.items()})


def read_arrays(content: RecordDict) -> dict[str, Sums]:
    """The arrays of a request or a reply, by task."""
    return {
        task: {name: array.numpy() for name, array in record.items()} for task, record in content.array_records.items()
    }


def request(tasks: Requests) -> RecordDict:
    """The content of a message that asks these tasks."""
    described = ConfigRecord({name: [task.kind.encode(), to_json(task)] for name, (task, _) in tasks.items()})
    return RecordDict({_TASKS: described, **{name: _record(arrays) for name, (_, arrays) in tasks.items()}})


def read_request(content: RecordDict, known: Mapping[str, type[Task]]) -> Requests:
    """The inverse of `request`, given the kinds of task that this site can answer."""
    tasks = {}
    for name, arrays in read_arrays(content).items():
        kind, fields = cast(list[bytes], content.config_records[_TASKS][name])
        if kind.decode() not in known:
            raise UserError(f"This site knows no task of the kind {kind.decode()!r}.")
        tasks[name] = codec(known[kind.decode()]).validate_json(fields), arrays
    return tasks


def site_without_rows(name: str, schema: Schema) -> Site:
    """Its answer to a task has the names, shapes and types of every true answer."""
    return Site(name, schema, Records(np.empty((0, len(schema.fields))), np.empty(0, np.int8)))


def on_device(task: Task, device: Device) -> Task:
    """The task on the device of whoever answers it, whichever the coordinator has named."""
    return replace(cast(Any, task), device=device) if hasattr(task, "device") else task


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
