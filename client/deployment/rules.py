"""What a site refuses, whatever the coordinator's settings are."""

import numpy as np
from flwr.app import ConfigRecord
from flwr.common.secure_aggregation.secaggplus_constants import Key, Stage

from client.deployment.masking import BASE, FEWEST_SITES, LEVELS, MODULUS
from client.deployment.protocol import Refusal, Refused
from data.site import Site
from exchange.tasks import Task
from reporting.pages import SMALLEST_GROUP
from runs.errors import UserError

FEWEST_ROWS = 30  # leaves a group's worth in each fold and test set of the default splits


def require_enough_rows(site: Site) -> None:
    if len(site.records) < FEWEST_ROWS:
        raise UserError(
            f"This site has {len(site.records)} labelled rows, too few to take part safely: sums over so few "
            f"come close to single records. It needs at least {FEWEST_ROWS}. Nothing was sent."
        )


def check_task(site: Site, task: Task, masked: bool) -> None:
    if masked and (task.named_sites or any(split.test_sites for split in task.splits)):
        raise Refused(Refusal.WEAK_MASKING)
    if any(np.unique(site.roles(split), return_counts=True)[1].min() < SMALLEST_GROUP for split in task.splits):
        raise Refused(Refusal.TOO_SMALL)


def check_masking(step: ConfigRecord) -> None:
    """Every site must be in the sum, so none ever helps to lift the masks of one said to have dropped out."""
    if step[Key.STAGE] == Stage.SETUP:
        sites = step[Key.SAMPLE_NUMBER]
        agreed = {Key.SHARE_NUMBER: sites, Key.THRESHOLD: sites, Key.MAX_WEIGHT: 1}
        agreed |= {Key.CLIPPING_RANGE: BASE, Key.TARGET_RANGE: LEVELS, Key.MOD_RANGE: MODULUS}
        if not isinstance(sites, int) or sites < FEWEST_SITES or any(step[key] != agreed[key] for key in agreed):
            raise Refused(Refusal.WEAK_MASKING)
    if step[Key.STAGE] == Stage.UNMASK and step[Key.DEAD_NODE_ID_LIST]:
        raise Refused(Refusal.WEAK_MASKING)
