"""The settings of `client.validate`."""

from dataclasses import dataclass

from conf.bounds import Seed, Share
from conf.reading import Reading
from conf.settings import Allow, Threshold


@dataclass(frozen=True, kw_only=True)
class Validate(Reading):
    """Which saved model to test on which labelled file, and whether to adjust a copy to it."""

    model: str
    input: str
    out: str
    prevalence: Share | None
    seed: Seed
    recalibrate: bool
    threshold: Threshold
    allow: Allow

    def __post_init__(self) -> None:
        if self.threshold != Threshold() and not self.recalibrate:
            raise ValueError("a saved model is tested at its own threshold. To set another, add recalibrate=true")
