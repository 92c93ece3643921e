"""`chameleon adapt`."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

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
from tabchameleon.errors import InputError, suggest

if TYPE_CHECKING:
    from tabchameleon.cli.rounds import Labelled, Start
    from tabchameleon.tables.table import Table
    from tabchameleon.transfer.user_map.rules import UserMap

TARGET_OR_NONE = "Give either --target and the column of labels, or --no-labels."
LEFT_OUT = "The model left that column out of its labelled rows. To use it, adapt the prior with all of them"


@plain_warnings()
def adapt(
    prior: Annotated[
        Path,
        typer.Argument(
            metavar="PRIOR_OR_MODEL",
            help="A prior from `chameleon learn`. Or a model, to add labels to it: it keeps its prior, map, "
            "options and labelled rows.",
        ),
    ],
    labelled: Annotated[
        Path, typer.Argument(metavar="ROWS", help="The new site's rows. Any of them may lack a label.")
    ],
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
            metavar="P",
            help='The share of a class at this site, as in "sick -> 0.1". '
            "A number alone is for the positive class.",
        ),
    ] = None,
    group: Annotated[
        str | None,
        typer.Option(
            metavar="COL",
            help="A column that says which rows belong together, such as a patient's number. "
            "Cross-validation keeps them in one fold, and the column is not a predictor.",
        ),
    ] = None,
    positive: Annotated[
        str | None,
        typer.Option(
            metavar="LABEL",
            help="The class that you are looking for. Sensitivity, thresholds, reasons and plots are about "
            "it. By default it is the one that sorts last, such as yes or 1.",
        ),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="PAGE.html", help="Write a page for whoever signs the model off.")
    ] = None,
    review: options.Review = None,
    encoder: options.Encoder = None,
    encoding: Encoding = None,
    same_target: Annotated[
        bool,
        typer.Option(
            "--same-target",
            help="The target is measured as at the sources, so their level and unit carry over.",
        ),
    ] = False,
) -> None:
    """Adapt a prior to a new site. Prints the column map, whether transfer helped, and the performance."""
    if no_labels and target is not None:
        raise InputError(TARGET_OR_NONE)
    check_outputs([out, map_out, report, review], [prior, labelled, unlabelled, map_in, dictionary])
    label_map, shares = options.label_pairs(labels), _prevalence(prevalence)
    import pandas as pd

    from tabchameleon.cli.column_map import map_lines, review_lines
    from tabchameleon.cli.reviews import site_page
    from tabchameleon.cli.rounds import Command, Start, remember
    from tabchameleon.cli.written_maps import keep_corrections, lacked, site_map
    from tabchameleon.files import replacing_all, write_atomically
    from tabchameleon.tables.reading.read import read_table
    from tabchameleon.tables.reading.rows import read_rows_like
    from tabchameleon.transfer import ChameleonClassifier, ChameleonRegressor
    from tabchameleon.transfer.report.page import report_page
    from tabchameleon.transfer.user_map.files import map_csv, read_map

    heard, start = overhear_warnings(), Start.load(prior)
    if not no_labels and (target := target or start.target) is None:
        raise InputError(TARGET_OR_NONE)
    header, group = start.command.header and not no_header, group or start.command.group
    task = start.prior.task if task == "auto" else task
    table = read_table(
        labelled,
        target,
        header,
        encoding=encoding,
        numeric_target=task == "regression",
        usable_columns=options.usable_columns(map_in or start.model),
    )
    pools = [unlabelled] if unlabelled else start.unlabelled()
    has_unlabelled = bool(table.target.isna().any()) and not start.model
    rows, earlier = start.joined(_grouped(table, group, header, labelled), labelled, encoding)
    table = rows.table
    more_rows = [read_rows_like(pool, table.features, header, encoding=encoding) for pool in pools]
    chosen = _map_for(table, read_map(map_in, encoding) if map_in else None, start, group)
    descriptions = start.command.descriptions | table.descriptions
    descriptions |= options.read_dictionary(dictionary, encoding, table)
    label_map = label_map or start.label_map(table.target)
    given: dict[str, Any] = {"prevalence": shares, "positive": positive, "same_target": same_target or None}
    kind = ChameleonRegressor if task == "regression" else ChameleonClassifier
    settings = start.model.settings if start.model and not encoder else options.settings_for(encoder)
    model = kind(start.prior, settings=settings)
    with blaming(labelled, unlabelled, map_in), warnings.catch_warnings(record=True) as caught:
        model.fit(
            table.features,
            table.target if earlier or not no_labels else None,
            pd.concat(more_rows, ignore_index=True) if more_rows else None,
            chosen,
            label_map=label_map,
            descriptions=descriptions,
            groups=rows.groups,
            **start.options() | {name: value for name, value in given.items() if value is not None},
        )
    warned = list(dict.fromkeys(str(warning.message) for warning in caught))
    labelled_now = int(table.target.count())
    added = min(start.model.fitted_.checks.added + labelled_now - earlier, labelled_now) if start.model else 0
    command = Command(
        None if no_labels else str(table.target.name),
        group,
        header,
        _paired_labels(chosen, table) | label_map,
        descriptions,
        rows=rows.kept(model, header),
        lacks=list(map(str, lacked(chosen, table))) if chosen else [],
    )
    model = remember(model, command, pools + [labelled] * has_unlabelled, out, added)
    with replacing_all(*filter(None, (out, map_out, report, review))) as scratch:
        model.save(scratch[out])
        if map_out:
            keep_corrections(map_out, chosen.rules if chosen else ())
            write_atomically(scratch[map_out], map_csv(site_map(model, table, chosen)))
        if review:
            described = replace(table, descriptions=descriptions)
            page = site_page(review, model, labelled.stem, described, more_rows, command.labels or {}, chosen)
            write_atomically(scratch[review], page)
        if report:
            inputs = {"Model": out, "Prior": prior, "Rows": labelled, "Target": target, "Groups": group}
            inputs |= {"More rows": ", ".join(map(str, pools)), "Map": map_in, "Dictionary": dictionary}
            inputs |= {"Prevalence": prevalence, "Encoder": encoder}
            title = f"Model report: {out.name}"
            write_atomically(
                scratch[report],
                report_page(model.fitted_, model.performance_, title, inputs, [*heard, *warned]),
            )
    notes = [*review_lines(model.alignment_, review), *(note for note in model.notes_ if note not in warned)]
    if earlier:
        notes.append(f"{labelled_now - earlier:,} labelled rows were added to {earlier:,} from {prior}.")
    *others, last = (str(path) for path in (out, map_out, report, review) if path)
    written = f"Wrote {', '.join(others)}{' and ' * bool(others)}{last}."
    verdicts = [model.transfer_gain_, model.performance_]
    print(*map_lines(model.alignment_), "", *notes, *verdicts, written, sep="\n", flush=True)
    for warning in warned:
        tell(f"Warning: {warning}")


def _grouped(table: "Table", group: str | None, header: bool, path: Path) -> "Labelled":
    """The table without the group's column. Without a header it is emptied, so that positions hold."""
    from tabchameleon.cli.rounds import Labelled, fingerprints
    from tabchameleon.tables.names import Spellings

    if group is None:
        return Labelled(table, None)
    names = list(map(str, table.features))
    if (name := Spellings(names).find(group)) is None:
        raise InputError(
            f"{path} has no column {group!r} for --group, besides its target. {suggest(group, names)}"
        )
    features = table.features.drop(columns=name) if header else table.features.assign(**{name: float("nan")})
    return Labelled(replace(table, features=features), fingerprints(table.features[name]))


def _map_for(table: "Table", given: "UserMap | None", start: "Start", group: str | None) -> "UserMap | None":
    """The given map or else the model's, without the lines of columns that were taken out of the table."""
    from tabchameleon.tables.names import folded

    if (chosen := given or start.column_map()) is None:
        return None
    gone = {folded(column.name) for column in start.model.scorer_.columns} if start.model else set()
    gone = (gone | {folded(group or "")}) - set(map(folded, table.features))
    for rule in given.rules if given else ():
        if folded(rule.column) in gone and (rule.match is not None or rule.conversion) and not rule.ignore:
            reason = "It is the group's column" if folded(rule.column) == folded(group or "") else LEFT_OUT
            warnings.warn(rule.says(f"This line is not used. {reason}."), stacklevel=2)
    return replace(chosen, rules=tuple(rule for rule in chosen.rules if folded(rule.column) not in gone))


def _paired_labels(chosen: "UserMap | None", table: "Table") -> dict[str, str]:
    from tabchameleon.transfer.user_map.binding import columns_of, pairs_labels

    columns, rules = columns_of(table.features.columns), chosen.rules if chosen else ()
    return {a: b for rule in rules if pairs_labels(rule, columns, table.target.name) for a, b in rule.pairs}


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
