"""`chameleon learn`."""

from pathlib import Path
from typing import Annotated

import typer

from tabchameleon.cli.common import NoHeader, blaming, check_outputs, plain_warnings
from tabchameleon.errors import InputError


@plain_warnings()
def learn(
    sources: Annotated[list[Path], typer.Argument(help="Labelled tables. Their columns may differ.")],
    target: Annotated[
        list[str],
        typer.Option(
            metavar="COL",
            help="The column of labels; repeat it for each source if they differ. "
            "With --no-header: its position, from 1.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="PRIOR", help="The file to write.")],
    no_header: NoHeader = False,
) -> None:
    """Learn a prior from labelled source tables."""
    if len(target) not in (1, len(sources)):
        raise InputError(f"Give --target once, or once for each of the {len(sources)} sources.")
    check_outputs([out], sources)
    from tabchameleon.tables.reading.read import read_table

    targets = target * (len(sources) // len(target))
    tables = [read_table(path, name, not no_header) for path, name in zip(sources, targets, strict=True)]

    from rich.console import Console

    from tabchameleon.transfer import Prior

    with blaming(*sources), Console(stderr=True).status("Learning"):
        prior = Prior.learn([(table.features, table.target) for table in tables], random_state=0)
    prior.save(out)
    for number, (path, table) in enumerate(zip(sources, tables, strict=True), 1):
        print(f"Table {number} is {path}: {table.target.count():,} labelled rows of {len(table.target):,}.")
    for note in prior.notes:
        print(note)
    print(f"Wrote {out}: a prior with {len(prior.columns):,} columns and {len(prior.classes)} classes.")
