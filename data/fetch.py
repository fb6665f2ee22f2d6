"""`python -m data.fetch`: downloads the UCI sets, and says where the others are."""

import hashlib
import io
import zipfile
from pathlib import Path

import requests

from conf.settings import Fetch
from data.presets import FILES, how_to_get, parts_of
from runs.command import run_command
from runs.errors import UserError
from runs.files import write

MAX_BYTES = 20_000_000


def _download(url: str, name: str) -> bytes:
    try:
        with requests.get(url, stream=True, timeout=30) as response:
            response.raise_for_status()
            packed = response.raw.read(MAX_BYTES, decode_content=True)
        with zipfile.ZipFile(io.BytesIO(packed)) as archive:
            for member in archive.infolist():
                if Path(member.filename).name == name and member.file_size <= MAX_BYTES:
                    return archive.read(member)
    except Exception as error:  # the network and the archive each have errors of their own
        raise UserError(f"Could not get {name} from {url}: {error}") from error
    raise UserError(f"The archive at {url} does not hold {name}.")


def fetch(settings: Fetch) -> None:
    by_hand = []
    uci = [name for name, file in FILES.items() if file.archive]
    for part in uci if settings.data.name == "uci" else parts_of(settings.data.name):
        file = FILES[part]
        path = Path(settings.data.root) / file.name
        if path.exists():
            print(f"{part}: {path} is already there")
        elif file.archive is None:
            by_hand.append(f"{part} cannot be fetched. {how_to_get(part, settings.data.root)}")
        else:
            content = _download(f"{settings.mirror.rstrip('/')}/{file.archive}", file.name)
            write(path, content)
            print(f"{part}: saved {path} (SHA-256 {hashlib.sha256(content).hexdigest()})")
    if by_hand:
        raise UserError("\n".join(by_hand))


if __name__ == "__main__":
    run_command("fetch", Fetch, fetch)
