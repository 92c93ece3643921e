"""`chameleon adapt`."""

import warnings
from pathlib import Path
from typing import Annotated

import typer

from tabchameleon.cli.common import NoHeader, Target, blaming, check_outputs, plain_warnings, tell


@plain_warnings()
def adapt(
    prior: Annotated[Path, typer.Argument(help="A file from `chameleon learn`.")],
    labelled: Annotated[Path, typer.Argument(help="The new site's labelled rows.")],
    target: Target,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The file to write.")],
    unlabelled: Annotated[
        Path | None, typer.Option(metavar="FILE", help="More rows of the new site; they sharpen the map.")
    ] = None,
    map_in: Annotated[
        Path | None, typer.Option("--map", metavar="FILE", help="Matches to keep, as from --map-out.")
    ] = None,
    map_out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the column map as CSV.")] = None,
    no_header: NoHeader = False,
) -> None:
    """Adapt a prior to a new site. Prints the column map, and whether transfer helped."""
    check_outputs([out, map_out], [prior, labelled, unlabelled, map_in])
    from tabchameleon.cli.column_map import map_csv, map_lines, read_map
    from tabchameleon.files import replacing, write_atomically
    from tabchameleon.tables.reading.read import read_table
    from tabchameleon.tables.reading.rows import read_rows_like

    table = read_table(labelled, target, not no_header)
    more_rows = read_rows_like(unlabelled, table.features, not no_header) if unlabelled else None

    from tabchameleon.transfer import ChameleonClassifier, Prior

    learned = Prior.load(prior)
    chosen = read_map(map_in, table.features.columns, learned.columns) if map_in else None
    model = ChameleonClassifier(prior=learned, random_state=0)
    with blaming(labelled, unlabelled, map_in), warnings.catch_warnings(record=True) as caught:
        model.fit(table.features, table.target, X_unlabelled=more_rows, column_map=chosen)
    for warning in caught:
        if str(warning.message) not in model.notes_:
            tell(f"Warning: {warning.message}")
    # The model is renamed into place last, so a map that cannot be written leaves the old model as it was.
    with replacing(out) as scratch:
        model.save(scratch)
        if map_out:
            write_atomically(map_out, map_csv(model.alignment_))
    written = f"Wrote {out}{f' and {map_out}' if map_out else ''}."
    print(*map_lines(model.alignment_), "", *model.notes_, model.transfer_gain_, written, sep="\n")
