"""SPSS, Stata and SAS files, through the `stats` extra."""

import re
from typing import IO

import pandas as pd

from tabchameleon.errors import InputError
from tabchameleon.tables.columns import spell
from tabchameleon.tables.names import find_names
from tabchameleon.tables.reading.request import Request, brief

READERS = {  # pyreadstat's function for each signature
    rb"\$FL[23]@\(#\)": "read_sav",
    rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01": "read_dta",
    rb"\x00{12}\xc2\xea\x81\x60": "read_sas7bdat",
    rb"HEADER RECORD\*{7}LIB": "read_xport",
}


def statistical_reader(start: bytes) -> str | None:
    return next((name for magic, name in READERS.items() if re.match(magic, start)), None)


def read_statistical(stream: IO[bytes], reader: str, request: Request) -> tuple[pd.DataFrame, dict[str, str]]:
    """The table, and its variable labels. Values that the file declares missing are missing."""
    try:
        import pyreadstat
    except ImportError:
        raise InputError(
            f"{request.path} is an SPSS, Stata or SAS file. Add the extra `stats`: pip install pyreadstat"
        ) from None
    read = getattr(pyreadstat, reader)
    try:
        about = read(stream, metadataonly=True, encoding=request.encoding)[1]
        request.check_size(about.number_rows or 0, about.number_columns)
        if not all(about.column_names):  # these formats name every variable
            raise InputError(f"{request.path} is damaged: a variable has no name. Copy it again.")
        stream.seek(0)
        frame, about = read(stream, encoding=request.encoding)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # damage that the library does not check for ends in an error of any type
        raise InputError(
            f"{request.path} cannot be read ({brief(error)}). Copy it again, or name its encoding with "
            "--encoding."
        ) from error
    worded = None if request.worded is None else set(find_names(request.worded, list(frame)).values())
    for name, labels in about.variable_value_labels.items():
        # An age with a label for 99 alone stays a number.
        if name in frame and (
            frame[name].dropna().isin(list(labels)).all() if worded is None else name in worded
        ):
            words = {code: labels.get(code, spell(code)) for code in frame[name].dropna().unique()}
            frame[name] = frame[name].map(words).astype("category")
    for name, column in frame.items():
        if not pd.api.types.is_numeric_dtype(column):  # these formats have no missing text but the empty one
            frame[name] = column.mask(column == "")
    return frame, {name: label for name, label in about.column_names_to_labels.items() if label}
