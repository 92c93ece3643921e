"""`chameleon learn`."""

import csv
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from tabchameleon.cli import options
from tabchameleon.cli.common import Encoding, NoHeader, check_inputs, check_outputs, plain_warnings
from tabchameleon.errors import InputError


@plain_warnings()
def learn(
    sources: Annotated[
        list[Path], typer.Argument(help="Labelled tables, whose columns may differ, or priors to join.")
    ],
    target: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COL",
            help="The column of labels; repeat it for each table if they differ. "
            "With --no-header: its position, from 1.",
        ),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="PRIOR", help="The file to write.")] = ...,  # type: ignore[assignment]
    no_header: NoHeader = False,
    task: options.TaskOption = "auto",
    maps: options.Maps = None,
    map_out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write each table's column map as NAME.map.csv.")
    ] = None,
    labels: options.Labels = None,
    dictionary: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A source's table of column,description.")
    ] = None,
    summary_only: Annotated[
        bool,
        typer.Option(
            "--summary-only",
            help="Keep no network, no extreme value, and no category or class of under 5 rows.",
        ),
    ] = False,
    review: options.Review = None,
    encoder: options.Encoder = None,
    encoding: Encoding = None,
    order: Annotated[
        str | None,
        typer.Option(
            metavar="TEXT", help='The classes from least to most, if they are grades: "low, middle, high".'
        ),
    ] = None,
) -> None:
    """Learn a prior from labelled source tables, or join priors that were learned apart."""
    check_inputs(sources)
    stored = [path for path in sources if _is_stored(path)]
    paths = [path for path in sources if path not in stored]
    if order and not paths:
        raise InputError("--order goes with tables. Give it where each prior is learned.")
    if paths and not target:
        raise InputError(f"Give --target and the column of labels in {paths[0]}.")
    if not paths and (maps or map_out or review or labels or dictionary):
        raise InputError(
            "--map, --map-out, --review, --labels and --dictionary describe tables, and every source is a "
            "prior. Give them when each prior is learned."
        )
    names = options.site_names(paths)
    targets = options.one_each(target if paths else None, "--target", len(paths))
    map_files = options.map_files(maps, names)
    dictionaries = options.one_each(dictionary, "--dictionary", len(paths))
    written = [options.map_path(map_out, name) for name in names] if map_out else []
    if map_out and map_out.exists() and not map_out.is_dir():
        raise InputError(f"{map_out} is a file. Give --map-out the name of a folder.")
    check_outputs([out, review, *written], [*sources, *dictionaries, *map_files])
    from rich.console import Console

    from tabchameleon.cli.column_map import read_maps
    from tabchameleon.cli.reviews import sources_page
    from tabchameleon.cli.written_maps import keep_corrections, source_map, source_rows, warn_of_odd_values
    from tabchameleon.files import replacing_all, write_atomically
    from tabchameleon.transfer import Prior
    from tabchameleon.transfer.user_map.files import map_csv

    priors, settings = [Prior.load(path) for path in stored], options.settings_for(encoder)
    task = priors[0].task if priors and task == "auto" else task
    for path, prior in zip(stored, priors, strict=True):
        if prior.task != task:
            raise InputError(
                f"{path} was learned for {prior.task}, and this prior is for {task}. Join one kind."
            )
        if summary_only and not all(part.summary_only for part in prior.sources.parts):
            raise InputError(f"{path} is more than a summary. Learn it again with --summary-only.")
    tables = options.read_sources(paths, targets, not no_header, encoding, task, has_map=bool(maps))
    user_maps = read_maps(map_files, names, tables, encoding)
    label_maps = options.label_maps(labels, [table.target for table in tables])
    descriptions = [
        {**table.descriptions, **options.read_dictionary(path, encoding, table)}
        for table, path in zip(tables, dictionaries, strict=True)
    ]
    with Console(stderr=True).status("Learning"):
        if tables:
            learned = Prior.learn(
                [(table.features, table.target) for table in tables],
                task=task,
                names=names,
                column_maps=user_maps,
                label_maps=label_maps,
                descriptions=descriptions,
                summary_only=summary_only,
                settings=settings,
                order=next(csv.reader([order], skipinitialspace=True)) if order else None,
            )
            priors.insert(0, learned)  # so that the tables keep their names, if a prior's source has one too
        prior = Prior.combine(priors, settings=settings) if stored else priors[0]
    with replacing_all(*filter(None, (out, review, *written))) as scratch:
        prior.save(scratch[out])
        reviewed = list(zip(names, tables, user_maps, strict=True)) if map_out or review else []
        rows = [source_rows(prior.sources, *source, settings) for source in reviewed]
        for file, (name, table, given), own in zip(written, reviewed, rows, strict=False):
            keep_corrections(file, given.rules)
            write_atomically(scratch[file], map_csv(source_map(prior.sources, name, table, given, own)))
        if review:
            described = [
                replace(table, descriptions=own) for table, own in zip(tables, descriptions, strict=True)
            ]
            page = sources_page(
                review, prior.sources, dict(zip(names, described, strict=True)), rows, user_maps
            )
            write_atomically(scratch[review], page)
    for name, given in zip(names, user_maps, strict=True):
        warn_of_odd_values(prior.sources, name, given)
    for name, path, table in zip(names, paths, tables, strict=True):
        print(f"Source {name} is {path}: {table.target.count():,} labelled rows of {len(table.target):,}.")
    for path, joined in zip(stored, priors[bool(tables) :], strict=True):
        for part in joined.sources.parts:
            print(f"Source {part.name} is from the prior {path}: {part.summary.labelled:,} labelled rows.")
    for note in prior.notes:
        if note not in prior.sources.links.doubts:  # those were warnings
            print(note)
    predicts = f"{len(prior.classes)} classes" if prior.task == "classification" else "a numeric target"
    print(f"Wrote {out}: a prior with {len(prior.columns):,} columns and {predicts}.")
    if map_out:
        print(f"Wrote each table's map to {map_out}. Correct them, and pass the folder back with --map.")
    if review:
        print(f"Wrote {review}. Open it in a browser, save its map, and learn again with --map.")
    elif len(tables) > 1 and not maps and not map_out:
        linked = sum(len(origins) > 1 for origins in prior.origins.values())
        print(
            f"Columns that two or more sources share: {linked:,} of {len(prior.columns):,}. Review the links "
            "before you adapt the prior: add --review PAGE.html."
        )


def _is_stored(path: Path) -> bool:
    """Whether it starts like a safetensors file: the header's length in 8 bytes, and then JSON."""
    if not path.is_file():  # a pipe can be read only once, and the reader explains anything else
        return False
    with path.open("rb") as file:
        start = file.read(10)
    return start[4:] == b'\0\0\0\0{"'
