"""The families of model, by the name that settings, results and saved models use."""

from collections.abc import Iterable
from pkgutil import resolve_name

from learners.contract import Family, FederatedFamily
from learners.model import Fitted
from runs.arrays import Array
from runs.errors import UserError

# Simplest first: a later family is delivered only if it clearly leads. Each loads when first needed.
FAMILIES = {
    "logistic": "learners.logistic.family:Regression",
    "cnn_lstm": "learners.cnn_lstm.family:CnnLstm",
    "gso_elm": "elm.family:GsoElm",
}


def family_named(name: str) -> Family:
    """The family registered under this name."""
    if name not in FAMILIES:
        raise UserError(f"There is no family of models named {name!r}. This fedscreen has {', '.join(FAMILIES)}.")
    family: Family = resolve_name(FAMILIES[name])()
    return family


def federated_families() -> dict[str, FederatedFamily]:
    """The families that a study trains across sites."""
    return {name: family for name in FAMILIES if isinstance(family := family_named(name), FederatedFamily)}


def calibrated_log_odds(model: Fitted, values: Array) -> Array:
    """Scores records with a model of any family."""
    family = family_named(model.kind)
    raw = model.raw_log_odds(lambda inputs: family.raw_log_odds(model, inputs), values)
    return model.decision.calibrate(raw + calibrated_log_odds(model.base, values) if model.base else raw)


def scoring_bytes(models: Iterable[Fitted]) -> int:
    """The working memory that the largest of these models takes to score rows."""
    return max((family_named(model.kind).scoring_bytes(model) for model in models), default=0)
