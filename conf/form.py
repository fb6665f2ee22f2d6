"""The settings of `client.form`."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from conf.bounds import Checked, Share


@dataclass(frozen=True)
class Form(Checked):
    """Which saved model the page scores with, and where it is served."""

    model: str
    prevalence: Share | None
    port: Annotated[int, Field(ge=0, le=65535)]
