"""The cell store: one file for each finished unit of work."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from tabchameleon.files import write_atomically
from tabchameleon.records import DamagedRecordError, Record

SUFFIX = ".safetensors"


class Store:
    """Files are renamed into place and carry a checksum, so a damaged one simply counts as not there."""

    def __init__(self, folder: Path, also: Sequence[Path] = ()) -> None:
        """Writes to `folder`, and reads from it and then from the folders in `also`."""
        self.folder, self.also = folder, tuple(also)

    def find(self, key: str) -> Record | None:
        for folder in (self.folder, *self.also):
            with suppress(FileNotFoundError, DamagedRecordError):
                return Record.from_bytes((folder / f"{key}{SUFFIX}").read_bytes())
        return None

    def read(self, key: str) -> Record:
        record = self.find(key)
        if record is None:
            raise FileNotFoundError(f"The result {key} is missing or damaged. Run `dvc repro --force`.")
        return record

    def write(self, key: str, record: Record) -> None:
        write_atomically(self.folder / f"{key}{SUFFIX}", record.to_bytes())

    def take_from(self, folder: Path) -> None:
        """Copies in the results that this store lacks."""
        for file in folder.glob(f"*{SUFFIX}"):
            if not (self.folder / file.name).exists():
                write_atomically(self.folder / file.name, file.read_bytes())

    @property
    def generation(self) -> str:
        """Changes when results are dropped on purpose, or DVC would bring them back from its cache."""
        mark = self.folder / "generation"
        return mark.read_text() if mark.exists() else ""
