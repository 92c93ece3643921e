"""`chameleon harmonise`."""

import sys
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

import typer

from tabchameleon.cli.common import Encoding, NoHeader, blaming, check_outputs, plain_warnings, tell
from tabchameleon.files import replacing

if TYPE_CHECKING:
    import pandas as pd


# Each chunk would list its own values after the same opening.
@plain_warnings(topic=lambda message: message.partition(": ")[0])
def harmonise(
    model: Annotated[Path, typer.Argument(help="A file from `chameleon adapt`.")],
    rows: Annotated[Path, typer.Argument(help="Rows of the new site; any number of them.")],
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="The CSV file to write, or - for standard output.")
    ],
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="A column to copy as it is, such as an id; repeat it for more."),
    ] = None,
    no_header: NoHeader = False,
    encoding: Encoding = None,
) -> None:
    """Write the matched columns in the prior's names, units and codes."""
    if str(out) == "-":
        _write(model, rows, keep or [], not no_header, encoding, sys.stdout.buffer)
        return
    check_outputs([out], [model, rows])
    with replacing(out) as scratch, scratch.open("wb") as file:
        count = _write(model, rows, keep or [], not no_header, encoding, file)
    tell(f"Wrote {out}. Rows harmonised: {count:,}.")


def _write(
    model_file: Path, rows: Path, keep: list[str], header: bool, encoding: str | None, out: IO[bytes]
) -> int:
    import pandas as pd

    from tabchameleon.cli.kept import csv_cells
    from tabchameleon.tables.names import distinct
    from tabchameleon.tables.reading.rows import read_rows
    from tabchameleon.tables.spreadsheet import csv_text
    from tabchameleon.transfer.estimators import load_model

    model, count = load_model(model_file), 0
    width = len(model.schema_.columns)
    for number, chunk in enumerate(
        read_rows(rows, model.schema_.columns, header, keep=keep, encoding=encoding)
    ):
        with blaming(model_file):
            shared, kept = model.harmonise(chunk.iloc[:, :width]), chunk.iloc[:, width:]
        if not number:  # the shared names stay as they are, if a kept column has one of them
            names = distinct([*map(str, shared), *kept])
            out.write(csv_text([names[shared.shape[1] :] + names[: shared.shape[1]]]).encode())
        columns = [csv_cells(cells).to_pylist() for _, cells in kept.items()]
        columns += [
            csv_cells(pd.Series(cells, dtype=object)).to_pylist() for cells in _texts(shared, "{:.12g}")
        ]
        out.write("".join(f"{','.join(row) or chr(34) * 2}\n" for row in zip(*columns, strict=True)).encode())
        count += len(chunk)
    out.flush()
    return count


def _texts(frame: "pd.DataFrame", number: str) -> list[list[str]]:
    """12 digits hide the rounding error of a conversion. A whole number, which may be a code, keeps all."""

    def text(cell: object) -> str:
        if not isinstance(cell, float):
            return str(cell)
        return str(int(cell)) if cell.is_integer() and abs(cell) < 2**53 else number.format(cell)

    return [
        [
            "" if missing else text(cell)
            for cell, missing in zip(cells.tolist(), cells.isna().tolist(), strict=True)
        ]
        for _, cells in frame.items()
    ]
