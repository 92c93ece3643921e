"""The cell store: one file for each finished unit of work."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from tabchameleon.files import write_atomically
from tabchameleon.records import DamagedRecordError, Record

SUFFIX = ".safetensors"
DROPPED = "dropped.txt"


class Store:
    """Files are renamed into place and carry a checksum, so a damaged one simply counts as not there."""

    def __init__(self, folder: Path, also: Sequence[Path] = ()) -> None:
        """Writes to `folder`, and reads from it and then from the folders in `also`."""
        self.folder, self.also = folder, tuple(also)

    def find(self, key: str) -> Record | None:
        for folder in (self.folder, *self.also):
            with suppress(FileNotFoundError, DamagedRecordError):
                record = Record.from_bytes((folder / f"{key}{SUFFIX}").read_bytes())
                return record if folder == self.folder or key not in self.dropped() else None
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
        dropped = set(self.dropped())
        for file in folder.glob(f"*{SUFFIX}"):
            if file.stem not in dropped and not (self.folder / file.name).exists():
                write_atomically(self.folder / file.name, file.read_bytes())

    def sizes(self) -> dict[str, int]:
        """In bytes, by key."""
        return {file.stem: file.stat().st_size for file in self.folder.glob(f"*{SUFFIX}")}

    def remove(self, keys: Iterable[str]) -> None:
        for key in keys:
            (self.folder / f"{key}{SUFFIX}").unlink(missing_ok=True)

    def drop(self, keys: Collection[str]) -> None:
        """Removes results that must be computed again: no copy of them elsewhere counts from now on."""
        write_atomically(self.folder / DROPPED, "\n".join([*self.dropped(), *sorted(keys)]))
        self.remove(keys)

    def dropped(self) -> list[str]:
        """It grows with every drop, even of the same keys, and so tells DVC that the stages are stale."""
        listing = self.folder / DROPPED
        return listing.read_text().split() if listing.exists() else []


class MemoryStore(Store):
    """For results that need not outlive the process."""

    def __init__(self, records: Mapping[str, Record]) -> None:
        self.records = dict(records)

    def find(self, key: str) -> Record | None:
        return self.records.get(key)

    def write(self, key: str, record: Record) -> None:
        self.records[key] = Record.from_bytes(record.to_bytes())  # just as a study would read it back
