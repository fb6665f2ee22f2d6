"""One sum over all sites by Flower's SecAgg+ workflow, which takes four exchanges."""

from collections.abc import Iterable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, cast

import numpy as np
from flwr.app import ArrayRecord, ConfigRecord, Context, Message, RecordDict
from flwr.common import FitIns, FitRes, Parameters, bytes_to_ndarray, parameters_to_ndarrays
from flwr.common.secure_aggregation.secaggplus_constants import RECORD_KEY_CONFIGS, Key, Stage
from flwr.server import LegacyContext
from flwr.server.workflow import SecAggPlusWorkflow
from flwr.server.workflow.constant import MAIN_CONFIGS_RECORD, MAIN_PARAMS_RECORD
from flwr.server.workflow.constant import Key as WorkflowKey

from client.deployment.masking import BASE, LEVELS, MODULUS
from runs.arrays import Array
from runs.errors import UserError
from server.deployment.courier import Courier, reading_reply_of

UNSOUND = "The masked sum is not sound, so some site sent a malformed answer. Masking hides which."


@dataclass
class _OneSum:
    """Stands in for the grid and the strategy, of which the workflow uses only these methods."""

    courier: Courier
    request: RecordDict
    length: int
    mean: Array | None = None

    def configure_fit(self, _round: int, parameters: Parameters, _manager: object) -> list[tuple[object, FitIns]]:
        return [(SimpleNamespace(node_id=node), FitIns(parameters, {})) for node in self.courier.nodes.values()]

    def send_and_receive(self, messages: Iterable[Message], timeout: float | None) -> list[Message]:
        names = {node: site for site, node in self.courier.nodes.items()}
        sent = {names[message.metadata.dst_node_id]: message for message in messages}
        steps = {site: message.content.config_records[RECORD_KEY_CONFIGS] for site, message in sent.items()}
        collecting = next(iter(steps.values()))[Key.STAGE] == Stage.COLLECT_MASKED_VECTORS
        tasks = self.request if collecting else RecordDict()
        replies = self.courier.exchange(
            {site: RecordDict({RECORD_KEY_CONFIGS: s, **tasks}) for site, s in steps.items()}
        )
        for site, content in replies.items() if collecting else ():
            with reading_reply_of(site):
                parts = map(bytes_to_ndarray, cast(Any, content[RECORD_KEY_CONFIGS])[Key.MASKED_PARAMETERS])
                if [(*part.shape, part.dtype.name) for part in parts] != [(1, "int64"), (self.length, "int64")]:
                    raise ValueError
        return [Message(content, reply_to=sent[site]) for site, content in replies.items()]

    def aggregate_fit(self, _round: int, results: list[tuple[object, FitRes]], _failures: object) -> tuple[None, None]:
        (self.mean,) = parameters_to_ndarrays(results[0][1].parameters)
        return None, None


def secure_sum(courier: Courier, request: RecordDict, length: int) -> Array:
    """The sites' digits, added up. All sites share their secrets with all, and none may be missing."""
    one_sum: Any = _OneSum(courier, request, length)
    state = RecordDict({MAIN_CONFIGS_RECORD: ConfigRecord({WorkflowKey.CURRENT_ROUND: 1})})
    state[MAIN_PARAMS_RECORD] = ArrayRecord()
    workflow = SecAggPlusWorkflow(
        1.0, 1.0, max_weight=1.0, clipping_range=float(BASE), quantization_range=LEVELS, modulus_range=MODULUS
    )
    try:
        workflow(one_sum, LegacyContext(Context(0, 0, {}, state, {}), strategy=one_sum))
    except (ValueError, KeyError, TypeError, IndexError) as error:
        raise UserError(UNSOUND) from error
    if one_sum.mean is None:  # the workflow only logs that it halted
        raise UserError(UNSOUND)
    total: Array = one_sum.mean * len(courier.nodes)
    whole: Array = np.rint(total)
    # A wrong mask leaves numbers from all over the modulus.
    if not ((np.abs(whole) <= BASE * len(courier.nodes)) & (np.abs(total - whole) < 0.01)).all():
        raise UserError(UNSOUND)
    return whole
