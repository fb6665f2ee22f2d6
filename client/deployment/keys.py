"""Private keys on disk, in the form that Flower's SuperNode also reads."""

from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization as forms
from cryptography.hazmat.primitives.asymmetric import ec

from runs.errors import UserError
from runs.files import write

Key = ec.EllipticCurvePrivateKey


def new_key() -> Key:
    return ec.generate_private_key(ec.SECP384R1())


def save_key(path: Path, key: Key, form: forms.PrivateFormat = forms.PrivateFormat.OpenSSH) -> None:
    write(path, key.private_bytes(forms.Encoding.PEM, form, forms.NoEncryption()), secret=True)


def read_key(path: Path) -> Key:
    try:
        if isinstance(key := forms.load_ssh_private_key(path.read_bytes(), None), Key):
            return key
    except (ValueError, TypeError, UnsupportedAlgorithm):
        pass
    raise UserError(f"{path} is damaged. Restore it, or start again with a new folder=.")
