"""OpenML's data sets, by id."""

import hashlib
import json
import warnings
from urllib.parse import quote

import numpy as np
import pandas as pd

from tabchameleon.errors import InputError
from tabchameleon.tables.reading.read import read_frame
from tabchameleon.tables.sources.downloading import (
    CONTENT,
    DEADLINE_SECONDS,
    DESCRIPTION,
    downloaded,
    openml_server,
)
from tabchameleon.tables.sources.mirror import cached, mirror_file
from tabchameleon.tables.table import Table

MAX_NUMERIC_CLASSES = 100


def load_openml(
    id: int, sha256: str | None = None, *, deadline: float = DEADLINE_SECONDS, strict: bool = True
) -> Table:
    """The data set with its default target, from the mirror, the cache or OpenML, in that order.

    A download must match OpenML's own checksum. `sha256` also pins the table's `content_digest`, which is the
    same wherever the table came from. A table with another one is refused, or unless `strict` is warned of.
    """

    def checked(frame: pd.DataFrame, warn: bool = True) -> pd.DataFrame:
        if sha256 is not None and (found := content_digest(frame)) != sha256.lower():
            differs = f"OpenML data set {id} has the checksum {found}, not {sha256}."
            if strict:
                raise InputError(f"{differs} If this is the table that you mean, correct its sha256.")
            if warn:
                warnings.warn(f"{differs} Results may differ from those on the pinned table.", stacklevel=1)
        return frame

    if copy := mirror_file(f"openml/{id}_*.parquet"):
        frame = checked(read_frame(copy))
    else:
        # Another server, such as OpenML's test server, has other tables under the same ids.
        folder = "openml" if (server := openml_server()) is None else f"openml@{quote(server, safe='')}"
        frame = checked(cached(f"{folder}/{id}", lambda: checked(_download(id, deadline), warn=False)))
    return Table(frame.iloc[:, :-1], frame.iloc[:, -1])


def content_digest(frame: pd.DataFrame) -> str:
    """SHA-256 of the names and values, whatever types they are stored in."""
    digest = hashlib.sha256()
    for name, column in frame.items():
        digest.update(json.dumps(name).encode())
        if pd.api.types.is_numeric_dtype(column):
            digest.update(column.to_numpy(np.float64, na_value=np.nan).astype("<f8").tobytes())
        else:
            digest.update(json.dumps([None if pd.isna(value) else str(value) for value in column]).encode())
    return digest.hexdigest()


def _download(id: int, deadline: float) -> pd.DataFrame:
    """The predictors, then the target."""
    with downloaded(id, deadline) as folder:
        description = json.loads((folder / DESCRIPTION).read_text())
        frame = read_frame((folder / CONTENT).rename(folder / f"openml_{id}.arff"))
    target = description["target"]
    if target not in frame.columns:
        raise InputError(
            f"OpenML data set {id} names no single target column. Save it as a file, and give its target."
        )
    # Some descriptions list several columns in one entry.
    unused = {part.strip(' "') for entry in description["unused"] for part in [entry, *entry.split(",")]}
    predictors = frame[[name for name in frame.columns if name != target and name not in unused]]
    return pd.concat([predictors, _classes(frame[target], id)], axis=1)


def _classes(target: pd.Series, id: int) -> pd.Series:
    """Grades such as wine_quality's are declared numeric, and are classes all the same."""
    if not pd.api.types.is_numeric_dtype(target):
        return target
    grades = target.dropna().unique()
    if len(grades) > MAX_NUMERIC_CLASSES or (grades % 1).any():
        raise InputError(
            f"The target of OpenML data set {id}, {target.name!r}, is a quantity. Choose one with classes."
        )
    return target.astype("category").cat.rename_categories(lambda grade: str(int(grade)))
