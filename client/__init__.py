"""What runs at a site: the CNN–LSTM, local training, the ClientApp and prediction."""

from os import PathLike
from typing import TYPE_CHECKING

from runs.errors import UserError
from runs.privacy import silence_flower

if TYPE_CHECKING:
    from client.predictor import Predictor

__all__ = ["UserError", "load_model"]

silence_flower()


def load_model(folder: str | PathLike[str]) -> "Predictor":
    """Opens a run's folder, its `model/`, or one of its `models/NAME/`."""
    from client.predictor import Predictor  # loads pandas, which a training worker does without

    return Predictor(folder)
