"""Pairwise masks, which hide each site's answer and cancel in the sum over all sites.

This is the scheme of Bonawitz et al. (2017) without its secret sharing, which serves only to
carry on without a site. Each pair of sites agrees a key; one adds its stream and the other subtracts it.
"""

import hmac
from collections.abc import Mapping

import numpy as np
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from exchange.fixed_point import WORD
from runs.arrays import Array


class Masks:
    """One site's masks for one session. `context` names the study, its sites and all their keys."""

    def __init__(self, name: str, key: X25519PrivateKey, others: Mapping[str, bytes], context: bytes) -> None:
        self._pairs = []
        for other, public in others.items():
            shared = key.exchange(X25519PublicKey.from_public_bytes(public))
            secret = HKDF(hashes.SHA256(), 32, salt=None, info=b"fedscreen masks " + context).derive(shared)
            self._pairs.append((np.add if name < other else np.subtract, secret))

    def apply(self, words: Array, question: bytes) -> None:
        """Masks `words` in place. `question` is a digest of the whole request, with its counter.

        Masks therefore cancel only if all sites were asked the same. Otherwise a coordinator could ask
        one site for its sums, and the others for something whose answer it knows.
        """
        zeros = bytes(words.nbytes)
        for combine, secret in self._pairs:
            cipher = Cipher(algorithms.AES(hmac.digest(secret, question, "sha256")), modes.CTR(bytes(16)))
            combine(words, np.frombuffer(cipher.encryptor().update(zeros), WORD), out=words)
