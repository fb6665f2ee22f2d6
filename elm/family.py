"""GSO-ELM as a family of models. It needs pooled rows, so no federation trains it."""

from elm.hidden import ensemble_scores
from learners.contract import Family
from learners.model import Fitted
from runs.arrays import Array


class GsoElm(Family):
    """An extreme learning machine on the inputs that Glowworm search kept."""

    title = "GSO-ELM"

    def raw_log_odds(self, model: Fitted, inputs: Array) -> Array:
        weights, settings = model.weights, model.settings
        return ensemble_scores(
            inputs, weights["input"], weights["output"], settings["activation"], settings["weight_scale"]
        )

    def method(self, model: Fitted) -> str:
        return (
            f"GSO-ELM, an extreme learning machine with {model.settings['activation']} units, was fitted on the "
            "pooled training rows, with the inputs and settings that Glowworm search chose."
        )

    def describe(self, model: Fitted) -> str:
        units, inputs = model.weights["input"].shape[-1], len(model.preprocessor.fields)
        return f"an extreme learning machine of {units} units, on the {inputs} inputs that Glowworm search kept"
