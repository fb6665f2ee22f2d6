"""The saved model: model.json and weights.safetensors. Neither can hold code."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import safetensors.numpy
from pydantic import TypeAdapter

from data.schema import Schema
from evaluation.metrics import CHOSEN, Metrics
from evaluation.summary import Population
from learners.equation import equation_of
from learners.model import Fitted
from learners.registry import family_named
from runs.arrays import Sums
from runs.errors import UserError, checked
from runs.files import write, write_json
from runs.folder import read_versioned

FORMAT_VERSION = 2
MODEL_FILES = DESCRIPTION, WEIGHTS = "model.json", "weights.safetensors"
BASE = "base/"  # starts the names of a base model's weights


@dataclass(frozen=True)
class SavedModel:
    """A model with the schema that reads its input, and who it was trained on."""

    fitted: Fitted
    schema: Schema
    population: Population


def _all_weights(model: Fitted) -> Sums:
    of_base = _all_weights(model.base) if model.base else {}
    own = {name: np.ascontiguousarray(array) for name, array in model.weights.items()}
    return own | {BASE + name: array for name, array in of_base.items()}


def _without_weights(model: Fitted) -> Fitted:
    return replace(model, weights={}, base=model.base and _without_weights(model.base))


def save_model(model: SavedModel, folder: Path) -> None:
    """Writes the model's two files into this folder."""
    write(folder / WEIGHTS, weights := safetensors.numpy.save(_all_weights(model.fitted)))
    described = TypeAdapter(SavedModel).dump_python(replace(model, fitted=_without_weights(model.fitted)), mode="json")
    header = {"format_version": FORMAT_VERSION, "weights_sha256": hashlib.sha256(weights).hexdigest()}
    write_json(folder / DESCRIPTION, header | described)


def save_models(models: dict[str, SavedModel], delivered: str, run: Path) -> None:
    """Keeps each family's model under the run's models/, and the delivered one as its model/."""
    for name, model in models.items():
        save_model(model, run / "models" / name)
    save_model(models[delivered], run / "model")


def describe_saved(
    metrics: Metrics, models: dict[str, SavedModel], delivered: str, sensitivity: float | None
) -> Metrics:
    """Adds what the saved models are, and the sensitivity that their thresholds were set for."""
    results = dict(metrics.models)
    for name in results.keys() & {CHOSEN, *models}:
        fitted = models[delivered if name == CHOSEN else name].fitted
        family = family_named(fitted.kind)
        results[name] = replace(
            results[name],
            threshold=fitted.decision.risk,
            trained_on=family.trained_on,
            description=family.describe(fitted),
            method=family.method(fitted) or None,
        )
    evaluation = replace(metrics.evaluation, wanted_sensitivity=sensitivity)
    equations = (equation_of(own.fitted, own.schema, own.population.age_range) for own in models.values())
    equation = next(filter(None, equations), None)
    return replace(metrics, delivered=delivered, models=results, evaluation=evaluation, equation=equation)


def read_model(folder: Path) -> SavedModel:
    """Takes a model's folder, or the run's folder around it."""
    if (folder / "model" / DESCRIPTION).is_file():
        folder /= "model"
    description, stored = folder / DESCRIPTION, folder / WEIGHTS
    if not description.is_file() or not stored.is_file():
        raise UserError(f"{folder} is not a saved model: it needs model.json and weights.safetensors.")
    content = read_versioned(description, FORMAT_VERSION)
    weights = stored.read_bytes()
    if hashlib.sha256(weights).hexdigest() != content.get("weights_sha256"):
        raise UserError(f"{stored} is cut short, damaged or from another model. Copy the whole folder again.")
    arrays, part = safetensors.numpy.load(weights), content.get("fitted")
    while isinstance(part, dict):
        part["weights"] = {name: own for name, own in arrays.items() if not name.startswith(BASE)}
        arrays = {name.removeprefix(BASE): own for name, own in arrays.items() if name.startswith(BASE)}
        part = part.get("base")
    model = checked(SavedModel, content, f"{description} is damaged: ")
    family_named(model.fitted.kind)
    return model
