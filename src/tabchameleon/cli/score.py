"""`chameleon score`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from tabchameleon.cli import options
from tabchameleon.cli.common import (
    Encoding,
    NoHeader,
    Target,
    blaming,
    check_outputs,
    overhear_warnings,
    plain_warnings,
    tell,
)
from tabchameleon.cli.threshold import ThresholdOption, threshold_for
from tabchameleon.errors import InputError, suggest


@plain_warnings()
def score(
    model: Annotated[Path, typer.Argument(help="A file from `chameleon adapt`.")],
    labelled: Annotated[Path, typer.Argument(help="Rows of the new site that `adapt` had no labels for.")],
    target: Target,
    no_header: NoHeader = False,
    labels: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help='Pairs the labels with the model\'s: "Cad -> 1, Normal -> 0".'),
    ] = None,
    threshold: ThresholdOption = None,
    by: Annotated[
        str | None,
        typer.Option(metavar="COL", help="Also give the figures for each value of this column, such as sex."),
    ] = None,
    report: Annotated[
        Path | None,
        typer.Option(metavar="PAGE.html", help="Write a page with the figures and a calibration plot."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    encoding: Encoding = None,
) -> None:
    """Validate a model on labelled rows that it has not seen, with its calibration and by subgroup."""
    check_outputs([report], [model, labelled])
    import pandas as pd

    from tabchameleon.cli.rounds import Command, fingerprints
    from tabchameleon.files import write_atomically
    from tabchameleon.tables.names import Spellings, quoted
    from tabchameleon.tables.reading.read import read_table
    from tabchameleon.tables.reading.rows import read_rows
    from tabchameleon.transfer.estimators import load_model
    from tabchameleon.transfer.quality.later import Scored
    from tabchameleon.transfer.report.page import validation_page

    heard = overhear_warnings()
    label_map, loaded, header = options.label_pairs(labels), load_model(model), not no_header
    limit, columns = threshold_for(threshold, loaded.scorer_), loaded.schema_.columns
    if header and Spellings(str(column.name) for column in columns if not column.left_out).find(target):
        raise InputError(
            f"The model predicts from the column {quoted(target)}, so that cannot be the target. "
            "If it holds the labels, adapt again with it as --target, or without it."
        )
    # The labels are read as `adapt` reads them, and the other columns as `predict` does.
    numeric, fitted = loaded.task == "regression", loaded.fitted_
    table = read_table(labelled, target, header, encoding=encoding, numeric_target=numeric)
    rows, names = pd.concat(read_rows(labelled, columns, header, encoding=encoding)), list(table.features)
    subgroups, group = (
        Spellings(names).find(name) if name else None for name in (by, Command.of(fitted).group)
    )
    if by and not subgroups:
        raise InputError(
            f"{labelled} has no column {quoted(by)} for --by, besides its target. {suggest(by, names)}"
        )
    with blaming(labelled):
        groups = fingerprints(table.features[group]) if group else None
        scored = Scored.of(fitted, rows, table.target, label_map, groups)
        performance = scored.performance(limit, table.features[subgroups] if subgroups else None)
    if report:
        inputs = {
            "Model": model,
            "Rows": labelled,
            "Target": target,
            "Labels": labels,
            "Threshold": threshold,
        }
        title = f"Validation report: {model.name}"
        write_atomically(report, validation_page(scored, performance, limit, title, inputs, heard))
        tell(f"Wrote {report}.")
    document = performance.to_dict() | {"warnings": heard}
    print(json.dumps(document, indent=2, allow_nan=False) if as_json else performance, flush=True)
