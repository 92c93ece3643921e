"""Several records as one, since a unit of work has one result."""

from collections.abc import Sequence

from tabchameleon.records import Record


def bundled(parts: Sequence[Record]) -> Record:
    arrays = {
        f"{number}/{name}": array for number, part in enumerate(parts) for name, array in part.arrays.items()
    }
    return Record({"parts": [part.meta for part in parts]}, arrays)


def unbundled(record: Record) -> list[Record]:
    parts = [Record(meta, {}) for meta in record.meta["parts"]]
    for key, array in record.arrays.items():
        number, _, name = key.partition("/")
        parts[int(number)].arrays[name] = array
    return parts
