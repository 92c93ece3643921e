"""SPSS, Stata and SAS files, through the `stats` extra."""

import codecs
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib.resources import files
from typing import IO, Any

import numpy as np
import pandas as pd

from tabchameleon.errors import InputError
from tabchameleon.tables.columns import spell
from tabchameleon.tables.names import find_names, tidy
from tabchameleon.tables.reading.request import Request, brief
from tabchameleon.tables.schema import Coding, noting_codings

READERS = {  # pyreadstat's function for each signature
    rb"\$FL[23]@\(#\)": "read_sav",
    rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01": "read_dta",
    rb"\x00{12}\xc2\xea\x81\x60": "read_sas7bdat",
    rb"HEADER RECORD\*{7}LIB": "read_xport",
}
_DATE_FORMAT = re.compile(
    r"%-?(t[cCdwmqhb]|d)"  # Stata's
    r"|(?i:(DATE|DATEAMPM|DATETIME|DAY|DDMMYY|DOWNAME|DT[A-Z]+|[BE]8601[A-Z]+|HHMM|HOUR|IS8601[A-Z]+|JULDAY|JULIAN|MDYAMPM"
    r"|MMDDYY|MMSS|MMYY|MONNAME|MONTH|MONYY|NLDAT[A-Z]+|QTR|TIME|TIMEAMPM|TOD|WEEK[A-Z]+|WORDDAT[EX]|YEAR|YYMM|YYMMDD"
    r"|YYMON|YYQR?|[AEJS]DATE|MOYR|QYR|WKYR|YMDHMS)[BCDNPS]?[\d.]*$)"  # SAS's and SPSS's
)
_NO_ANSWER = re.compile(
    "|".join(files(__package__).joinpath("no_answers.txt").read_text("utf-8").splitlines()[1:])
)


def statistical_reader(start: bytes) -> str | None:
    return next((name for magic, name in READERS.items() if re.match(magic, start)), None)


def read_statistical(stream: IO[bytes], reader: str, request: Request) -> tuple[pd.DataFrame, dict[str, str]]:
    """The table, and its variable labels. Values that the file declares missing are missing.

    A column keeps its codes, and its value labels travel with the frame as its `Coding`.
    """
    try:
        import pyreadstat
    except ImportError:
        raise InputError(
            f"{request.path} is an SPSS, Stata or SAS file. Add the extra `stats`: pip install pyreadstat"
        ) from None
    try:
        frame, about = _read_as_declared(getattr(pyreadstat, reader), stream, request)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # damage that the library does not check for ends in an error of any type
        raise InputError(
            f"{request.path} cannot be read ({brief(error)}). Copy it again, or name its encoding with "
            "--encoding."
        ) from error
    worded, codings = set(find_names(request.worded, list(frame)).values()), {}
    for name in list(frame):
        labels = about.variable_value_labels.get(name, {})
        if name in worded and labels:
            words = {code: labels.get(code, spell(code)) for code in frame[name].dropna().unique()}
            frame[name] = frame[name].map(words).astype("category")
        elif labels:
            codings[name] = _coding(frame[name], labels, about.variable_measure.get(name))
        elif _DATE_FORMAT.match(about.original_variable_types.get(name) or ""):
            codings[name] = Coding(holds="dates")  # pyreadstat converts only the commonest formats
        if not pd.api.types.is_numeric_dtype(frame[name]):  # these formats have no missing text but ""
            frame[name] = frame[name].mask(frame[name] == "")
        elif about.readstat_variable_types.get(name) == "float":  # which pyreadstat has cast to 64 bits
            frame[name] = frame[name].astype(np.float32)
    descriptions = {name: label for name, label in about.column_names_to_labels.items() if label}
    return noting_codings(frame, codings), descriptions


def _read_as_declared(
    read: Callable[..., Any], stream: IO[bytes], request: Request
) -> tuple[pd.DataFrame, Any]:
    """--encoding holds for all of a command's files, so it counts only if the file has none that works."""

    def attempt(encoding: str | None) -> tuple[pd.DataFrame, Any]:
        stream.seek(0)
        about = read(stream, metadataonly=True, encoding=encoding)[1]
        request.check_size(about.number_rows or 0, about.number_columns)
        if not all(about.column_names):  # these formats name every variable
            raise InputError(f"{request.path} is damaged: a variable has no name. Copy it again.")
        stream.seek(0)
        frame, about = read(stream, encoding=encoding)
        return frame, about

    if not request.encoding:
        return attempt(None)
    stream.seek(0)
    # Stata's files name no encoding, but from format 118 they are always UTF-8.
    is_unicode = re.match(rb"<stata_dta><header><release>1(1[89]|2)", stream.read(40))
    with suppress(Exception):  # whatever is wrong, the second attempt reports it
        frame, about = attempt(None)
        if about.file_encoding or is_unicode:
            return frame, about
    return attempt(codecs.lookup(request.encoding).name.replace("iso8859", "iso-8859"))  # as iconv spells it


def _coding(cells: pd.Series, labels: Mapping[Any, str], measure: str | None) -> Coding:
    """Numbers are categories if each has a label of its own, and the file does not call them a scale."""
    pairs = tuple((spell(code), tidy(label)) for code, label in labels.items() if spell(code) and tidy(label))
    bare = {code: re.sub(r"^\W*-?\d+\W+|[\s.]+$", "", label.casefold()) for code, label in pairs}
    missing = tuple(code for code, label in bare.items() if _NO_ANSWER.fullmatch(label))
    present = [dict(pairs).get(code) for code in map(spell, cells.dropna().unique()[: len(pairs) + 1])]
    is_nominal = (
        measure not in ("ordinal", "scale") and None not in present and len({*present}) == len(present)
    )
    return Coding(pairs, missing=missing, holds="categories" if is_nominal else "")
