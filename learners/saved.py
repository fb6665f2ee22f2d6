"""The saved model: model.json and weights.safetensors. Neither can hold code."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import safetensors.numpy
from pydantic import TypeAdapter

from data.schema import Schema
from evaluation.summary import Population
from learners.model import Fitted
from learners.registry import family_named
from runs.errors import UserError, checked
from runs.files import write, write_json
from runs.folder import read_versioned

FORMAT_VERSION = 1


@dataclass(frozen=True)
class SavedModel:
    """A model with the schema that reads its input, and who it was trained on."""

    fitted: Fitted
    schema: Schema
    population: Population


def save_model(model: SavedModel, folder: Path) -> None:
    weights = safetensors.numpy.save({name: np.ascontiguousarray(w) for name, w in model.fitted.weights.items()})
    write(folder / "weights.safetensors", weights)
    described = TypeAdapter(SavedModel).dump_python(
        replace(model, fitted=replace(model.fitted, weights={})), mode="json"
    )
    del described["fitted"]["weights"]
    header = {"format_version": FORMAT_VERSION, "weights_sha256": hashlib.sha256(weights).hexdigest()}
    write_json(folder / "model.json", header | described)


def read_model(folder: Path) -> SavedModel:
    """Takes a model's folder, or the run's folder around it."""
    if (folder / "model" / "model.json").is_file():
        folder /= "model"
    description, stored = folder / "model.json", folder / "weights.safetensors"
    if not description.is_file() or not stored.is_file():
        raise UserError(f"{folder} is not a saved model: it needs model.json and weights.safetensors.")
    content = read_versioned(description, FORMAT_VERSION)
    weights = stored.read_bytes()
    if hashlib.sha256(weights).hexdigest() != content.get("weights_sha256"):
        raise UserError(f"{stored} is cut short, damaged or from another model. Copy the whole folder again.")
    if isinstance(content.get("fitted"), dict):
        content["fitted"]["weights"] = safetensors.numpy.load(weights)
    model = checked(SavedModel, content, f"{description} is damaged: ")
    family_named(model.fitted.kind)
    return model
