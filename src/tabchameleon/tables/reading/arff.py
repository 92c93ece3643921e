"""ARFF, which declares its types. Its names and values are taken as they are."""

import io
import itertools
import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from tabchameleon.errors import InputError
from tabchameleon.records import Array
from tabchameleon.tables.reading.request import Request

CHUNK_CELLS = 1_000_000
_QUOTED = r"""'(?>(?:[^'\\]|\\.)*)'|"(?>(?:[^"\\]|\\.)*)\""""
_ATTRIBUTE = re.compile(rf"\s*@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_COMMENT = re.compile(rf"""({_QUOTED})|(?<![^\s'"}}])%.*""")  # 10% is a value
_WEIGHT = re.compile(r"(?<=[,\s])\{\s*[\d.eE+-]+\s*\}$")
_VALUE = re.compile(rf"{_QUOTED}|[^,\s]+")


def is_arff(text: str) -> bool:
    return re.match(r"\ufeff?(?>(?:\s++|%.*+)*)@relation\s", text, re.IGNORECASE) is not None


def arff_chunks(texts: Iterator[str], request: Request) -> Iterator[pd.DataFrame]:
    import arff

    line_number, has_weights = 0, False

    def lines() -> Iterator[str]:
        nonlocal line_number, has_weights
        declared = 0
        for line in itertools.chain.from_iterable(io.StringIO(text.lstrip("\ufeff")) for text in texts):
            line_number += 1
            if line.lstrip().startswith("@"):
                request.check_size(0, declared - 1)
                declared += 1
                yield _plain_declaration(line)
            else:
                line, weighted = _plain_row(line)
                has_weights |= weighted
                yield line

    try:
        content = arff.load(lines(), return_type=arff.DENSE_GEN)
        attributes = content["attributes"]
        while True:
            rows = list(itertools.islice(content["data"], CHUNK_CELLS // len(attributes) + 1))
            cells = np.array(rows, object).reshape(len(rows), len(attributes))
            yield pd.DataFrame(
                {name: _arff_column(cells[:, n], kind) for n, (name, kind) in enumerate(attributes)}
            )
            if not rows:
                break
    except arff.ArffException as error:
        error.line = line_number
        try:
            cause = str(error)
        except (TypeError, ValueError, KeyError):  # the library formats its message with the row in it
            cause = ""
        cause = cause if 0 < len(cause) < 300 else f"Bad data at line {line_number}."
        raise InputError(f"{request.path} is not valid ARFF. {cause} Correct that line.") from error
    except InputError:
        raise
    except (ValueError, IndexError, TypeError) as error:  # what the library meets without a check of its own
        raise InputError(
            f"{request.path} is not valid ARFF at line {line_number}. Correct that line."
        ) from error
    if has_weights:
        request.warn("its rows have weights, which are ignored.")


def _plain_row(line: str) -> tuple[str, bool]:
    """A row with commas between its values and no comment, and whether it had a weight."""
    if "%" in line:
        line = _COMMENT.sub(lambda found: found[1] or "", line)
    line = line.strip()
    if weighted := line.endswith("}") and (weight := _WEIGHT.search(line[-100:])) is not None:
        line = line[: -len(weight[0])].rstrip(", \t")
    if ("\t" in line or "," not in line) and not line.startswith("{"):
        line = ",".join(_VALUE.findall(line))
    return line, weighted


def _plain_declaration(line: str) -> str:
    """Rewrites declarations that liac-arff refuses (tabs, comments, dates) or rounds (integers)."""
    if line.lower().split()[0] == "@relation":
        return "@relation table"
    if not (declared := _ATTRIBUTE.match(line)):
        return line.split()[0]
    name, kind = declared.groups()
    if kind.startswith("{"):
        kind = _COMMENT.sub(lambda found: found[1] or "", kind)
        return f"@attribute {name} " + kind[: kind.rfind("}") + 1]
    kind = re.split(r"[\s%]", kind.lower())[0]
    return f"@attribute {name} " + {"integer": "numeric", "date": "string"}.get(kind, kind)


def _arff_column(cells: Array, kind: str | list[str]) -> pd.Series:
    if isinstance(kind, list):
        levels = dict.fromkeys(level for level in kind if level is not None)
        return pd.Series(pd.Categorical(cells, categories=list(levels)))
    return pd.Series(cells if kind == "STRING" else cells.astype(np.float64))
