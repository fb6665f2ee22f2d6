"""What a private study does with its training people, and how it divides their budget."""

from dataclasses import dataclass

from conf.settings import FederatedRun
from exchange.private_tasks import PrivateTask
from learners.choice import BEST
from learners.private.budget import Budget
from learners.private.decision import Calibrated, CountScores, calibrate
from learners.private.inputs import SumDistances, SumInputs, fit_inputs
from learners.private.network import NetworkGradient, fit_network
from learners.private.regression import RegressionGradient, fit_regression
from learners.private.screening import CountScreened, Screened, count_screened
from learners.private.testing import CountFlags, SumPlacements
from runs.errors import UserError

PRIVATE_TASKS: tuple[type[PrivateTask], ...] = (
    *(CountScreened, SumInputs, SumDistances, RegressionGradient, NetworkGradient, CountScores),
    *(CountFlags, SumPlacements),
)
# Shares of the training people's budget. The models have the rest.
COUNTS, INPUTS, CALIBRATION = 0.12, 0.08, 0.15
MODELS = 1 - COUNTS - INPUTS - CALIBRATION
# What `deliver` may name, and the network's part of the models' share. Choosing would spend budget too.
NETWORK_PARTS = {BEST: 0.0, "logistic": 0.0, "cnn_lstm": 0.4}


def require_private_family(settings: FederatedRun) -> None:
    """Refuses a `deliver` that cannot be trained with noise."""
    if settings.deliver not in NETWORK_PARTS:
        raise UserError(
            f"With privacy.epsilon, deliver must be one of {', '.join(NETWORK_PARTS)}. "
            f"There is no private way to train {settings.deliver!r}."
        )


@dataclass(frozen=True)
class PrivateFit:
    """All that was learned from the training people."""

    screened: Screened
    calibrated: Calibrated


def fit_privately(budget: Budget, settings: FederatedRun) -> PrivateFit:
    """Spends the whole of the training people's budget on one model."""
    screened, of_network = count_screened(budget, COUNTS), MODELS * NETWORK_PARTS[settings.deliver]
    model = fit_regression(budget, screened, fit_inputs(budget, screened.people, INPUTS), MODELS - of_network)
    if of_network:
        model = fit_network(budget, model, settings.seed, of_network)
    return PrivateFit(screened, calibrate(budget, screened, model, settings.threshold, CALIBRATION))
