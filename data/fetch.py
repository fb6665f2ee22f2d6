"""`python -m data.fetch`: downloads the public sets whose address is known, and says where the others are."""

import hashlib
import io
import zipfile
from pathlib import Path

import requests

from conf.settings import Fetch
from data.presets import FILES, PublicFile, how_to_get, parts_of
from runs.command import run_command
from runs.errors import UserError
from runs.files import write

MAX_BYTES = 20_000_000
UCI = "https://archive.ics.uci.edu/static/public"


def _download(url: str, name: str) -> bytes:
    """The file itself, or the one of this name in a zip archive."""
    try:
        with requests.get(url, stream=True, timeout=30) as response:
            response.raise_for_status()
            content: bytes = response.raw.read(MAX_BYTES + 1, decode_content=True)
        if len(content) > MAX_BYTES:
            raise ValueError(f"it is over {MAX_BYTES:,} bytes")
        with zipfile.ZipFile(io.BytesIO(content)) as archive:  # a workbook is one too, and an error page is not
            if not url.endswith(".zip"):
                return content
            for member in archive.infolist():
                if Path(member.filename).name == name and member.file_size <= MAX_BYTES:
                    return archive.read(member)
    except Exception as error:  # the network and the archive each have errors of their own
        raise UserError(f"Could not get {name} from {url}: {error}") from error
    raise UserError(f"The archive at {url} does not hold {name}.")


def _url(file: PublicFile, mirror: str | None) -> str | None:
    if file.archive:
        return f"{(mirror or UCI).rstrip('/')}/{file.archive}"
    return f"{mirror.rstrip('/')}/{file.name}" if mirror and file.address else file.address


def fetch(settings: Fetch) -> None:
    """Saves each missing file that has a known address, and says where the others are."""
    by_hand = []
    uci = [name for name, file in FILES.items() if file.archive]
    for part in uci if settings.data.name == "uci" else parts_of(settings.data.name):
        file = FILES[part]
        path = Path(settings.data.root) / file.name
        if path.exists():
            print(f"{part}: {path} is already there")
        elif (url := _url(file, settings.mirror)) is None:
            by_hand.append(f"{part} cannot be fetched. {how_to_get(part, settings.data.root)}")
        else:
            write(path, content := _download(url, file.name))
            print(f"{part}: saved {path} (SHA-256 {hashlib.sha256(content).hexdigest()})")
    if by_hand:
        raise UserError("\n".join(by_hand))


if __name__ == "__main__":
    run_command("fetch", Fetch, fetch)
