"""`chameleon adapt`."""

import warnings
from pathlib import Path
from typing import Annotated

import typer

from tabchameleon.cli import options
from tabchameleon.cli.common import (
    Encoding,
    NoHeader,
    blaming,
    check_outputs,
    overhear_warnings,
    plain_warnings,
    tell,
)
from tabchameleon.errors import InputError


@plain_warnings()
def adapt(
    prior: Annotated[Path, typer.Argument(help="A file from `chameleon learn`.")],
    labelled: Annotated[Path, typer.Argument(help="The new site's rows. Any of them may lack a label.")],
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The file to write.")],
    target: Annotated[
        str | None,
        typer.Option(metavar="COL", help="The column of labels. With --no-header: its position, from 1."),
    ] = None,
    no_labels: Annotated[
        bool, typer.Option("--no-labels", help="The rows have no column of labels.")
    ] = False,
    unlabelled: Annotated[
        Path | None, typer.Option(metavar="FILE", help="More rows of the new site; they improve the model.")
    ] = None,
    map_in: Annotated[
        Path | None,
        typer.Option("--map", metavar="FILE", help="A column map, such as a corrected --map-out."),
    ] = None,
    map_out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the column map as CSV.")] = None,
    no_header: NoHeader = False,
    task: options.TaskOption = "auto",
    labels: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help='Pairs the labels with the prior\'s: "Cad -> 1, Normal -> 0".'),
    ] = None,
    dictionary: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table of column,description.")
    ] = None,
    prevalence: Annotated[
        str | None,
        typer.Option(
            metavar="P", help="A class's share, as \"sick -> 0.1\". 0.1 alone is the later class's."
        ),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="PAGE.html", help="Write a page for whoever signs the model off.")
    ] = None,
    encoder: options.Encoder = None,
    encoding: Encoding = None,
) -> None:
    """Adapt a prior to a new site. Prints the column map, whether transfer helped, and the performance."""
    if no_labels == (target is not None):
        raise InputError("Give either --target and the column of labels, or --no-labels.")
    check_outputs([out, map_out, report], [prior, labelled, unlabelled, map_in, dictionary])
    label_map, shares = options.label_pairs(labels), _prevalence(prevalence)
    from tabchameleon.cli.column_map import map_csv, map_lines, read_map, review_lines
    from tabchameleon.cli.written_maps import site_map
    from tabchameleon.files import replacing_all, write_atomically
    from tabchameleon.tables.reading.read import read_table
    from tabchameleon.tables.reading.rows import read_rows_like
    from tabchameleon.transfer import ChameleonClassifier, ChameleonRegressor, Prior
    from tabchameleon.transfer.report.page import report_page

    heard = overhear_warnings()
    learned, header = Prior.load(prior), not no_header
    task = learned.task if task == "auto" else task
    table = read_table(
        labelled,
        target,
        header,
        encoding=encoding,
        numeric_target=task == "regression",
        usable_columns=options.usable_columns(map_in),
    )
    more_rows = read_rows_like(unlabelled, table.features, header, encoding=encoding) if unlabelled else None
    chosen = read_map(map_in, encoding) if map_in else None
    descriptions = {**table.descriptions, **options.read_dictionary(dictionary, encoding, table)}
    kind = ChameleonRegressor if task == "regression" else ChameleonClassifier
    model = kind(learned, settings=options.settings_for(encoder))
    with blaming(labelled, unlabelled, map_in), warnings.catch_warnings(record=True) as caught:
        model.fit(
            table.features,
            None if no_labels else table.target,
            more_rows,
            chosen,
            label_map=label_map,
            descriptions=descriptions,
            prevalence=shares,
        )
    warned = list(dict.fromkeys(str(warning.message) for warning in caught))
    with replacing_all(*filter(None, (out, map_out, report))) as scratch:
        model.save(scratch[out])
        if map_out:
            write_atomically(scratch[map_out], map_csv(site_map(model, table, chosen)))
        if report:
            inputs = {"Model": out, "Prior": prior, "Rows": labelled, "Target": target}
            inputs |= {"More rows": unlabelled, "Map": map_in, "Dictionary": dictionary}
            inputs |= {"Prevalence": prevalence, "Encoder": encoder}
            page = report_page(model, f"Model report: {out.name}", inputs, [*heard, *warned])
            write_atomically(scratch[report], page)
    notes = [*review_lines(model.alignment_), *(note for note in model.notes_ if note not in warned)]
    *others, last = (str(path) for path in (out, map_out, report) if path)
    written = f"Wrote {', '.join(others)}{' and ' * bool(others)}{last}."
    verdicts = [model.transfer_gain_, model.performance_]
    print(*map_lines(model.alignment_), "", *notes, *verdicts, written, sep="\n", flush=True)
    for warning in warned:
        tell(f"Warning: {warning}")


def _prevalence(text: str | None) -> float | dict[str, float] | None:
    def share(number: str) -> float:
        try:
            return float(number.rstrip(" %").replace(",", ".")) / (100 if "%" in number else 1)
        except ValueError:
            raise InputError(
                f'--prevalence is a share such as 0.1 or "sick -> 0.1". It is {text!r}.'
            ) from None

    if text is None or "->" not in text:
        return None if text is None else share(text)
    return {label: share(number) for label, number in options.label_pairs(text).items()}
