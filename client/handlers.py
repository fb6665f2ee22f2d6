"""How sites answer a message of tasks."""

from flwr.app import RecordDict

from data.site import Site
from exchange import messages
from exchange.tasks import Requests, Statistics, Summarise, Task
from learners.choice import OutOfFold
from learners.private.fitting import PRIVATE_TASKS
from learners.registry import federated_families
from learners.scoring import AucVariance, Importance, Score

STUDY_TASKS: tuple[type[Task], ...] = (Summarise, Statistics, OutOfFold, Score, AucVariance, Importance)


def read_tasks(content: RecordDict) -> Requests:
    """The tasks in a message. One that neither the study nor a registered family declares is an error."""
    of_families = (task for family in federated_families().values() for task in family.tasks)
    return messages.read_request(content, {task.kind: task for task in (*STUDY_TASKS, *PRIVATE_TASKS, *of_families)})


def answer(sites: list[Site], content: RecordDict) -> RecordDict:
    """The reply of sites that are hosted together: the sum of their answers."""
    answers = {name: task.answer(sites, arrays) for name, (task, arrays) in read_tasks(content).items()}
    return messages.reply([site.name for site in sites], answers)
