"""The one reader of table files."""

from pathlib import Path

import pandas as pd

from tabchameleon.errors import InputError, suggest
from tabchameleon.tables.table import Table


def read_frame(path: Path | str, header: bool = True) -> pd.DataFrame:
    if Path(path).suffix == ".parquet":
        return pd.read_parquet(path)
    frame = pd.read_csv(path, header=0 if header else None, float_precision="round_trip")
    return frame if header else frame.rename(columns=lambda position: str(position + 1))


def read_table(path: Path | str, target: str, header: bool = True) -> Table:
    frame = read_frame(path, header)
    if target not in frame.columns:
        raise InputError(f"{path} has no column {target!r}. {suggest(target, frame.columns)}")
    return Table(frame.drop(columns=target), frame[target])
