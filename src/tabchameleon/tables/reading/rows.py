"""More rows of a table whose columns are already known."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import pandas as pd

from tabchameleon.errors import InputError
from tabchameleon.tables.names import Spellings, positions
from tabchameleon.tables.reading.read import read_chunks

Name = str | int


def read_rows(
    path: Path,
    columns: Mapping[Name, Collection[str]],
    header: bool = True,
    unused: Collection[Name] = (),
) -> Iterator[pd.DataFrame]:
    """Chunks with exactly these columns, found whatever their order, letter case and spacing in the file.

    `columns` gives each one's categories, or none if it is numeric. The `unused` are not read, and come back
    empty. A category in another letter case comes back as it is known.
    """
    in_file: dict[Name, str] = {}

    def choose(names: list[str]) -> tuple[list[str], list[str]]:
        found = _by_name(names, columns) if header else _by_position(names, columns, path)
        in_file.update({name: found[name] for name in found if name not in unused})
        if lacking := [repr(name) for name in columns if name not in found and name not in unused]:
            others = [repr(name) for name in names if name not in found.values()]
            raise InputError(
                f"{path} lacks columns that the labelled rows have: {_some(lacking)}. "
                + (f"Its other columns are {_some(others)}. " if others else "")
                + "Rename or add them; a column may be empty. If the file has no header, pass --no-header."
            )
        numeric = [in_file[name] for name in in_file if not columns[name]]
        return numeric, [in_file[name] for name in in_file if columns[name]]

    spellings = {name: Spellings(categories) for name, categories in columns.items() if categories}
    for chunk in read_chunks(path, choose, header):
        values = {name: chunk[found] for name, found in in_file.items()}
        for name in spellings.keys() & values.keys():
            words = [word for word in values[name].unique() if isinstance(word, str)]
            known = {word: spellings[name].find(word) or word for word in words}
            if any(word != spelling for word, spelling in known.items()):
                values[name] = values[name].map(known).astype(object).fillna(values[name].astype(object))
        yield pd.DataFrame(values, chunk.index).reindex(columns=list(columns))


def read_rows_like(path: Path, features: pd.DataFrame, header: bool = True) -> pd.DataFrame:
    """A whole file with the columns of `features`, read as those were."""
    columns = {
        name: [] if column.dtype.kind in "fiu" else [str(value) for value in column.dropna().unique()]
        for name, column in features.items()
    }
    empty = [name for name, column in features.items() if column.isna().all()]
    return pd.concat(read_rows(path, columns, header, empty), ignore_index=True)


def _by_name(names: list[str], wanted: Collection[Name]) -> dict[Name, str]:
    present = set(names)
    found = {name: str(name) for name in wanted if str(name) in present}
    rest = {str(name): name for name in wanted if name not in found}
    ours, theirs = Spellings(rest), Spellings(present - set(found.values()))
    for text, name in rest.items():
        if (near := theirs.find(text)) is not None and ours.find(near) == text:
            found[name] = near
    return found


def _by_position(names: list[str], wanted: Collection[Name], path: Path) -> dict[Name, str]:
    if len(names) == len(wanted):
        return dict(zip(wanted, names, strict=True))
    if set(wanted) <= set(positions(len(wanted) + 1)) and len(names) == len(wanted) + 1:
        return {name: str(name) for name in wanted}  # the target's column is still there
    raise InputError(
        f"Without a header, {path} needs the {len(wanted)} columns of the labelled rows in their order, "
        f"and it has {len(names)}. Add a header, or remove the other columns."
    )


def _some(names: list[str], most: int = 20) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
