"""Random streams named by what they are for, so that no result depends on the order of the work."""

import hashlib

import numpy as np


def digest(*key: object) -> str:
    return hashlib.blake2b("\x1f".join(map(str, key)).encode(), digest_size=16).hexdigest()


def stream(*key: object) -> np.random.Generator:
    return np.random.default_rng(int(digest(*key), 16))
