"""`chameleon harmonise`."""

import itertools
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tabchameleon.cli.common import (
    Encoding,
    NoHeader,
    TableOut,
    blaming,
    check_table_output,
    is_standard_output,
    plain_warnings,
    tell,
)

if TYPE_CHECKING:
    import pandas as pd


# Each chunk would list its own values after the same opening.
@plain_warnings(topic=lambda message: message.partition(": ")[0])
def harmonise(
    model: Annotated[Path, typer.Argument(help="A file from `chameleon adapt`.")],
    rows: Annotated[Path, typer.Argument(help="Rows of the new site; any number of them.")],
    out: TableOut,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="A column to copy as it is, such as an id; repeat it for more."),
    ] = None,
    no_header: NoHeader = False,
    encoding: Encoding = None,
) -> None:
    """Write the matched columns in the prior's names, units and codes."""
    check_table_output(out, [model, rows])
    from tabchameleon.cli.output import kept_first, writing
    from tabchameleon.tables.reading.rows import read_rows
    from tabchameleon.transfer.estimators import load_model

    loaded, count = load_model(model), 0
    columns = loaded.schema_.columns

    def harmonised(chunk: "pd.DataFrame") -> tuple["pd.DataFrame", "pd.DataFrame"]:
        """The kept columns, which follow the model's in a chunk, and the shared ones."""
        with blaming(model):
            return chunk.iloc[:, len(columns) :], loaded.harmonise(chunk.iloc[:, : len(columns)])

    chunks = map(harmonised, read_rows(rows, columns, not no_header, keep=keep or [], encoding=encoding))
    first = next(chunks)
    with writing(out, kept_first(list(first[0]), list(map(str, first[1])))) as writer:
        for kept, shared in itertools.chain([first], chunks):
            cells = [*(own for _, own in kept.items()), *(_rounded(own) for _, own in shared.items())]
            writer.write(writer.prepare(cells))
            count += len(shared)
    if not is_standard_output(out):
        tell(f"Wrote {out}. Rows harmonised: {count:,}.")


def _rounded(cells: "pd.Series") -> "pd.Series":
    """12 digits hide the rounding error of a conversion. A whole number, which may be a code, keeps all."""
    if cells.dtype != float:
        return cells
    return cells.map(lambda number: number if number.is_integer() else float(f"{number:.12g}"))
