"""Random streams named by what they are for, so that no result depends on the order of the work."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import MISSING, fields, is_dataclass
from typing import Any

import numpy as np


def changed_fields(record: Any) -> Iterator[tuple[str, Any]]:
    """A dataclass's names and values, apart from those at their defaults."""
    for field in fields(record):
        default = field.default if field.default_factory is MISSING else field.default_factory()
        if (value := getattr(record, field.name)) != default:
            yield field.name, value


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return dict(changed_fields(value))
    return value.hex() if isinstance(value, bytes) else value.tolist()


def digest(*key: object) -> str:
    """A name for these values. Renaming a class, or giving it a new field with a default, does not change it."""
    parts = (part if isinstance(part, str) else json.dumps(part, default=_plain) for part in key)
    return hashlib.blake2b("\x1f".join(parts).encode(errors="surrogatepass"), digest_size=16).hexdigest()


def stream(*key: object) -> np.random.Generator:
    """The random numbers that belong to these values."""
    return np.random.default_rng(int(digest(*key), 16))
