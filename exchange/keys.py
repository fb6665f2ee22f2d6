"""The lasting keys of a coordinator and its sites, and the signatures made with them."""

from pathlib import Path

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives import serialization as forms
from cryptography.hazmat.primitives.asymmetric import ec

from runs.errors import UserError
from runs.files import write

Key = ec.EllipticCurvePrivateKey
ALGORITHM = ec.ECDSA(hashes.SHA256())


def new_key() -> Key:
    """A key on the curve that Flower's SuperLink expects of a node."""
    return ec.generate_private_key(ec.SECP384R1())


def save_key(path: Path, key: Key, form: forms.PrivateFormat = forms.PrivateFormat.OpenSSH) -> None:
    """Writes a key for its owner's eyes only, by default in the form that Flower's SuperNode also reads."""
    write(path, key.private_bytes(forms.Encoding.PEM, form, forms.NoEncryption()), secret=True)


def read_key(path: Path) -> Key:
    """The inverse of `save_key`."""
    try:
        if isinstance(key := forms.load_ssh_private_key(path.read_bytes(), None), Key):
            return key
    except (ValueError, TypeError, UnsupportedAlgorithm):
        pass
    raise UserError(f"{path} is damaged. Restore it, or start again with a new folder=.")


def public_pem(key: Key | ec.EllipticCurvePublicKey) -> str:
    """A key's public half, as documents hold it."""
    public = key.public_key() if isinstance(key, Key) else key
    return public.public_bytes(forms.Encoding.PEM, forms.PublicFormat.SubjectPublicKeyInfo).decode()


def public_key(pem: str) -> ec.EllipticCurvePublicKey:
    """The inverse of `public_pem`. Only one spelling of a key is accepted, so that texts can be compared."""
    key = forms.load_pem_public_key(pem.encode())
    if not isinstance(key, ec.EllipticCurvePublicKey) or key.curve.name != "secp384r1" or public_pem(key) != pem:
        raise ValueError("the key is not one that fedscreen made")
    return key


def sign(key: Key, content: bytes) -> bytes:
    """A signature that `is_signed` can check."""
    return key.sign(content, ALGORITHM)


def is_signed(pem: str, content: bytes, signature: bytes) -> bool:
    """Whether the owner of this public key signed the content."""
    try:
        public_key(pem).verify(signature, content, ALGORITHM)
    except InvalidSignature:
        return False
    return True
