"""`chameleon predict`."""

import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from tabchameleon.cli.common import NoHeader, check_outputs, plain_warnings, tell
from tabchameleon.files import replacing


@plain_warnings()
def predict(
    model: Annotated[Path, typer.Argument(help="A file from `chameleon adapt`.")],
    rows: Annotated[Path, typer.Argument(help="Rows of the new site; any number of them.")],
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="The CSV file to write, or - for standard output.")
    ],
    no_header: NoHeader = False,
) -> None:
    """Predict each row's class, with the probability of every class."""
    if str(out) == "-":
        sys.stdout.buffer.writelines(_predictions(model, rows, not no_header))
        sys.stdout.buffer.flush()
        return
    check_outputs([out], [model, rows])
    with replacing(out) as scratch, scratch.open("wb") as file:
        file.writelines(_predictions(model, rows, not no_header))
    tell(f"Wrote {out}.")


def _predictions(path: Path, rows: Path, header: bool) -> Iterator[bytes]:
    """The CSV file, a chunk at a time."""
    import pyarrow as pa
    import pyarrow.compute as pc
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn

    from tabchameleon.tables.rows import read_rows
    from tabchameleon.tables.spreadsheet import csv_line
    from tabchameleon.transfer import ChameleonClassifier

    model = ChameleonClassifier.load(path)
    fitted = model._state().schema.columns
    unused = {column.name for column in fitted if column.left_out}
    chunks = read_rows(rows, {column.name: column.levels for column in fitted}, header, unused)
    labels = pa.array([csv_line([label]) for label in model.classes_])
    # Held back until the first rows have been read, so that a wrong file writes nothing.
    lines = [csv_line(["prediction", *(f"p_{label}" for label in model.classes_)])]
    done, warned, console = 0, False, Console(stderr=True)
    shape = (SpinnerColumn(), "{task.completed:,.0f} rows")
    with Progress(
        *shape, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    ) as progress:
        counter = progress.add_task("", total=None)
        for chunk in chunks:
            if len(chunk):
                with warnings.catch_warnings(record=True) as caught:
                    probabilities = model.predict_proba(chunk)
                if caught and not warned:  # every chunk would say much the same
                    warned = True
                    tell(f"Warning: {rows}: {caught[0].message}")
                cells = [pa.array(column).cast(pa.string()) for column in probabilities.T]
                lines += pc.binary_join_element_wise(
                    labels.take(probabilities.argmax(axis=1)), *cells, ","
                ).to_pylist()
            yield "".join(f"{line}\n" for line in lines).encode()
            lines, done = [], done + len(chunk)
            progress.update(counter, completed=done)
    if not done:
        tell(f"Warning: {rows} has no rows.")
