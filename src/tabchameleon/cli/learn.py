"""`chameleon learn`."""

from pathlib import Path
from typing import Annotated

import typer

from tabchameleon.cli import options
from tabchameleon.cli.common import Encoding, NoHeader, check_outputs, plain_warnings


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
    task: options.TaskOption = "auto",
    labels: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help='Shared names for a source\'s labels: "Cad -> 1, Normal -> 0".'),
    ] = None,
    dictionary: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A source's table of column,description.")
    ] = None,
    summary_only: Annotated[
        bool, typer.Option("--summary-only", help="Keep no network, and nothing that rests on under 5 rows.")
    ] = False,
    encoder: options.Encoder = None,
    encoding: Encoding = None,
) -> None:
    """Learn a prior from labelled source tables."""
    targets = options.one_each(target, "--target", len(sources))
    label_maps = [options.label_pairs(text) for text in options.one_each(labels, "--labels", len(sources))]
    dictionaries = options.one_each(dictionary, "--dictionary", len(sources))
    check_outputs([out], [*sources, *dictionaries])
    from tabchameleon.tables.reading.read import read_table

    numeric, names = options.numeric_target(task), options.site_names(sources)
    tables = [
        read_table(path, name, not no_header, encoding=encoding, numeric_target=numeric)
        for path, name in zip(sources, targets, strict=True)
    ]
    descriptions = [
        {**table.descriptions, **options.read_dictionary(path, encoding)}
        for table, path in zip(tables, dictionaries, strict=True)
    ]

    from rich.console import Console

    from tabchameleon.transfer import Prior

    with Console(stderr=True).status("Learning"):
        prior = Prior.learn(
            [(table.features, table.target) for table in tables],
            task=task,
            names=names,
            label_maps=label_maps,
            descriptions=descriptions,
            summary_only=summary_only,
            settings=options.settings_for(encoder),
        )
    prior.save(out)
    for name, path, table in zip(names, sources, tables, strict=True):
        print(f"Source {name} is {path}: {table.target.count():,} labelled rows of {len(table.target):,}.")
    for note in prior.notes:
        print(note)
    predicts = f"{len(prior.classes)} classes" if prior.task == "classification" else "a numeric target"
    print(f"Wrote {out}: a prior with {len(prior.columns):,} columns and {predicts}.")
