"""What a stored file holds, as lines of text."""

import json
import math
from collections.abc import Iterable, Sequence
from pathlib import Path

from rich.cells import cell_len
from safetensors import SafetensorError, safe_open

from tabchameleon.cli.column_map import map_lines
from tabchameleon.cli.rounds import rows_held
from tabchameleon.errors import InputError
from tabchameleon.records import DamagedRecordError, Record
from tabchameleon.stored.exporting import what_it_reveals
from tabchameleon.tables.names import listed, quoted
from tabchameleon.tables.units import symbol
from tabchameleon.transfer import Prior
from tabchameleon.transfer.estimators import load_model
from tabchameleon.transfer.quality.left_out import left_out_figures
from tabchameleon.transfer.quality.performance import performance
from tabchameleon.transfer.report.charts import number
from tabchameleon.transfer.settings import TransferSettings
from tabchameleon.transfer.summary import MAX_LEVELS, ColumnSummary

MOST_IMPORTANT = 10


def describe_file(path: Path) -> list[str]:
    if not path.is_file():
        raise InputError(f"{path} is not a file. Check the path.")
    try:
        with safe_open(path, "numpy") as file:
            arrays = {name: file.get_slice(name) for name in sorted(file.keys())}
            shapes = {name: (array.get_dtype(), array.get_shape()) for name, array in arrays.items()}
            is_record = "tabchameleon" in (file.metadata() or {})
        meta = Record.from_bytes(path.read_bytes()).meta if is_record else {}
    except SafetensorError as error:
        raise InputError(
            f"{path} is not a prior, a model or a file of weights, or it is cut short."
        ) from error
    except DamagedRecordError as error:
        raise InputError(f"{path} is damaged: {error}. Copy it again.") from error
    if meta.get("kind") == "prior":
        return _prior(Prior.load(path), meta["format"])
    if meta.get("kind") == "model":
        return _model(path, meta["format"])
    numbers = sum(math.prod(shape) for _, shape in shapes.values())
    rows = [(name, kind, " x ".join(map(str, shape))) for name, (kind, shape) in shapes.items()]
    title = "A study's result" if is_record else "Weights"
    return [
        f"{title}: {len(shapes):,} arrays of {numbers:,} numbers in all.",
        *(f"{key}: {json.dumps(value)[:500]}" for key, value in meta.items()),
        *_table(("array", "type", "shape"), rows),
    ]


def _prior(prior: Prior, version: int) -> list[str]:
    sources, figures = prior.sources, left_out_figures(prior.sources, TransferSettings())
    parts = [
        (
            part.name,
            f"{part.summary.labelled:,}" if version > 1 else "unknown",
            str(len(part.summary.columns)),
            "summaries and a network" if part.network else "summaries",
            f"{figures[part.name]:.2f}" if part.name in figures else "",
        )
        for part in sources.parts
    ]
    origins = prior.origins
    columns = [
        (
            name,
            ", ".join(source if own == name else f"{source} ({own})" for source, own in origins[name]),
            _values(sources.summary_of(sources.origins[sources.positions[str(name)]][0])),
        )
        for name in sorted(origins, key=lambda name: (-len(origins[name]), str(name).casefold()))
    ]
    metric = "AUC" if prior.classes else "rank correlation"
    return [
        f"A prior of format {version}, for {_target(prior.classes)}.",
        *_table(("source", "labelled rows", "columns", "holds", f"estimated {metric} if left out"), parts),
        *_table(("column", "sources", "values"), columns),
        *(["", *prior.notes] if prior.notes else []),
    ]


def _model(path: Path, version: int) -> list[str]:
    model = load_model(path)
    if not hasattr(model, "fitted_"):
        target = _target(model.classes_.tolist() if model.task == "classification" else [])
        reveals = [f"- {sentence}" for sentence in what_it_reveals(model.scorer_)]
        return [f"An exported model of format {version}, for {target}. It reveals:", *reveals]
    fitted, findings = model.fitted_, model.fitted_.findings
    origin = "It has no prior."
    if findings.sources:
        origin = f"Its prior has the sources {listed([part.name for part in findings.sources.parts])}."
    lines = [f"A model of format {version}, for {_target(findings.classes.tolist())}. {origin}"]
    lines.append(f"It holds the values of {rows_held(fitted):,} labelled rows.")
    lines += (
        [f"Warning: {warning}" for warning in findings.sources.privacy_warnings] if findings.sources else []
    )
    if version > 1:
        most = model.importance_.nlargest(MOST_IMPORTANT)
        lines += _table(("column", "importance"), [(name, f"{value:.3f}") for name, value in most.items()])
    verdicts = [str(model.transfer_gain_), str(performance(fitted))]
    return [*lines, "", *map_lines(model.alignment_), "", *model.notes_, *verdicts]


def _target(classes: list[str]) -> str:
    return f"the classes {listed(classes)}" if classes else "a numeric target"


def _values(column: ColumnSummary) -> str:
    if column.column.worded:
        return listed(column.words, MAX_LEVELS)
    if column.has_words:
        return listed(
            [f"{code} = {text}" for code, text in zip(column.words, column.texts, strict=True)], MAX_LEVELS
        )
    unit = f" {symbol(column.unit)}" if column.unit else ""
    low, high = column.values[[0, -1]] if column.discrete else column.quantiles[[0, -1]]
    return f"{'' if column.discrete else 'mostly '}{number(low)} to {number(high)}{unit}"


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    """After an empty line. Control characters are spelled out, so that a file cannot steer the terminal."""
    cells = [[str(c) if str(c).isprintable() else quoted(c) for c in row] for row in (headings, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    padded = ([c + " " * (w - cell_len(c)) for c, w in zip(row, widths, strict=True)] for row in cells)
    return ["", *("  ".join(row).rstrip() for row in padded)]
