"""`chameleon score`."""

from pathlib import Path
from typing import Annotated

import typer

from tabchameleon.cli import options
from tabchameleon.cli.common import Encoding, NoHeader, Target, blaming, check_inputs, plain_warnings
from tabchameleon.cli.threshold import ThresholdOption, threshold_for
from tabchameleon.errors import InputError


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
    encoding: Encoding = None,
) -> None:
    """Measure a model on labels that arrived later."""
    check_inputs([model, labelled])
    import pandas as pd

    from tabchameleon.tables.names import Spellings, quoted
    from tabchameleon.tables.reading.read import read_table
    from tabchameleon.tables.reading.rows import read_rows
    from tabchameleon.transfer.estimators import load_model
    from tabchameleon.transfer.quality.later import on_later_labels

    label_map, loaded, header = options.label_pairs(labels), load_model(model), not no_header
    limit, columns = threshold_for(threshold, loaded.scorer_.output), loaded.schema_.columns
    if header and Spellings(str(column.name) for column in columns if not column.left_out).find(target):
        raise InputError(
            f"The model predicts from the column {quoted(target)}, so that cannot be the target. "
            "If it holds the labels, adapt again with it as --target, or without it."
        )
    # The labels are read as `adapt` reads them, and the other columns as `predict` does.
    numeric, fitted = loaded.task == "regression", loaded.fitted_
    truth = read_table(labelled, target, header, encoding=encoding, numeric_target=numeric).target
    rows = pd.concat(read_rows(labelled, columns, header, encoding=encoding))
    with blaming(labelled):
        print(on_later_labels(fitted, rows, truth, label_map, limit), flush=True)
