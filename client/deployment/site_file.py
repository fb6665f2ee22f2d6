"""A site's file of records, which its staff may edit at any time."""

from pathlib import Path

from conf.reading import Reading
from data.loading import Dataset, load_files
from data.schema import Schema
from exchange.refusals import Refusal, Refused
from runs.errors import UserError
from runs.progress import say


class SiteFile:
    """Reads the file, and notices when it has been saved since."""

    def __init__(self, reading: Reading, schema: Schema) -> None:
        self.reading, self.schema = reading, schema
        self._read_at: list[tuple[int, int]] = []
        self._fault = ""

    def _stamps(self) -> list[tuple[int, int]]:
        files = map(Path, self.reading.path or ())
        return [(file.stat().st_mtime_ns, file.stat().st_size) for file in files if file.exists()]

    @property
    def has_changed(self) -> bool:
        """Since it was last read in full."""
        return self._stamps() != self._read_at

    def read(self) -> Dataset:
        """The file as it is now. The reason why it cannot be read stays at the site."""
        stamps = self._stamps()
        try:
            dataset = load_files(self.reading, self.schema)
        except (UserError, OSError) as error:
            if str(error) != self._fault:
                say(str(error))
            self._fault = str(error)
            raise Refused(Refusal.UNREADABLE_FILE) from error
        self._read_at, self._fault = stamps, ""
        return dataset
