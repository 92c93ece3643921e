"""`chameleon predict`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from tabchameleon.cli.common import Encoding, NoHeader, check_outputs, plain_warnings, tell
from tabchameleon.cli.threshold import ThresholdOption
from tabchameleon.files import replacing


# Each chunk would list its own unknown values after the same opening.
@plain_warnings(topic=lambda message: message.partition(": ")[0])
def predict(
    model: Annotated[Path, typer.Argument(help="A file from `chameleon adapt`.")],
    rows: Annotated[Path, typer.Argument(help="Rows of the new site; any number of them.")],
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="The CSV file to write, or - for standard output.")
    ],
    no_header: NoHeader = False,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="A column to copy as it is, such as an id; repeat it for more."),
    ] = None,
    threshold: ThresholdOption = None,
    encoding: Encoding = None,
) -> None:
    """Predict each row's class with every class's probability, or its number with a 90% interval."""
    from tabchameleon.cli.predictions import Job, write_predictions

    job = Job(model, rows, not no_header, encoding, keep or [], threshold)
    if str(out) == "-":
        count = write_predictions(job, sys.stdout.buffer)
    else:
        check_outputs([out], [model, rows])
        with replacing(out) as scratch, scratch.open("wb") as file:
            count = write_predictions(job, file)
        tell(f"Wrote {out}. Rows predicted: {count:,}.")
    if not count:
        tell(f"Warning: {rows} has no rows.")
