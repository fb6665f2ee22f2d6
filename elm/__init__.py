"""The GSO-ELM track: an extreme learning machine and a Glowworm feature selector for scikit-learn."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import runs  # noqa: F401  (it guards a command's start-up)

if TYPE_CHECKING:
    from elm.classifier import ELMClassifier
    from elm.selector import GlowwormSelector

__all__ = ["ELMClassifier", "GlowwormSelector"]
_MODULES = {"ELMClassifier": "elm.classifier", "GlowwormSelector": "elm.selector"}


def __getattr__(name: str) -> Any:
    """Loads scikit-learn and mealpy on first use: scoring with a saved model needs neither."""
    if name not in _MODULES:
        raise AttributeError(f"module 'elm' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
