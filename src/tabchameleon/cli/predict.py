"""`chameleon predict`."""

from pathlib import Path
from typing import Annotated

import typer

from tabchameleon.cli.common import (
    Encoding,
    NoHeader,
    TableOut,
    check_table_output,
    is_standard_output,
    plain_warnings,
    tell,
)
from tabchameleon.cli.threshold import ThresholdOption


# Each chunk would list its own unknown values after the same opening.
@plain_warnings(topic=lambda message: message.partition(": ")[0])
def predict(
    model: Annotated[Path, typer.Argument(help="A file from `chameleon adapt`.")],
    rows: Annotated[Path, typer.Argument(help="Rows of the new site; any number of them.")],
    out: TableOut,
    no_header: NoHeader = False,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="A column to copy as it is, such as an id; repeat it for more."),
    ] = None,
    threshold: ThresholdOption = None,
    explain: Annotated[
        int,
        typer.Option(
            metavar="N",
            min=0,
            show_default=False,
            help="Add each row's N largest reasons: the columns that moved its prediction most.",
        ),
    ] = 0,
    encoding: Encoding = None,
) -> None:
    """Predict each row's class with every class's probability, or its number with a 90% interval."""
    check_table_output(out, [model, rows])
    from tabchameleon.cli.predictions import Job, write_predictions

    count = write_predictions(Job(model, rows, not no_header, encoding, keep or [], threshold, explain), out)
    if not is_standard_output(out):
        tell(f"Wrote {out}. Rows predicted: {count:,}.")
    if not count:
        tell(f"Warning: {rows} has no rows.")
