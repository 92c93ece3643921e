"""A prior's content, in formats 2 and 3. A key that format 2 lacks is read with its default."""

from tabchameleon.stored.declared import from_plain, to_plain, unknown_kind
from tabchameleon.stored.files import Json
from tabchameleon.stored.operators.output import BoxCox
from tabchameleon.tables.columns import Column
from tabchameleon.tables.schema import Coding
from tabchameleon.transfer.links import Links
from tabchameleon.transfer.networks.distributions import Distributions
from tabchameleon.transfer.networks.network import Network, inputs_of
from tabchameleon.transfer.part import Part
from tabchameleon.transfer.sources import Sources
from tabchameleon.transfer.summary import ColumnSummary, Summary


def write_prior(sources: Sources) -> Json:
    links = sources.links
    return {
        "task": sources.task,
        "columns": links.names,
        "classes": links.classes,
        "notes": links.notes,
        "doubts": links.doubts,
        "parts": [
            _write_part(part) | {"shared_columns": columns, "shared_classes": classes}
            for part, columns, classes in zip(
                sources.parts, links.columns, links.class_positions, strict=True
            )
        ],
    }


def read_prior(stored: Json) -> Sources:
    links = Links(
        names=stored["columns"],
        columns=[part["shared_columns"] for part in stored["parts"]],
        classes=stored["classes"],
        class_positions=[part["shared_classes"] for part in stored["parts"]],
        notes=stored["notes"],
        doubts=stored["doubts"],
    )
    return Sources(stored["task"], [_read_part(part) for part in stored["parts"]], links)


def _write_part(part: Part) -> Json:
    return {
        "name": part.name,
        "rows": part.summary.rows,
        "labelled_rows": part.summary.labelled,
        "columns": [write_summary(column) for column in part.summary.columns],
        "correlations": part.summary.correlations,
        "classes": part.classes,
        "class_shares": part.class_shares,
        "informative": part.informative,
        "network": part.network and _write_network(part.network),
        "notes": part.notes,
        "declared_columns": list(part.declared.items()),
        "declared_classes": list(part.declared_classes.items()),
        "summary_only": part.summary_only,
        "target": part.target,
        "lacks": part.lacks,
        "counts_unlabelled": part.counts_unlabelled,
        "order": part.order,
        "transform": to_plain(part.transform),
        "shares_assumed": part.shares_assumed,
    }


def _read_part(stored: Json) -> Part:
    columns = [read_summary(column) for column in stored["columns"]]
    return Part(
        name=stored["name"],
        summary=Summary(columns, stored["correlations"], stored["rows"], stored["labelled_rows"]),
        classes=stored["classes"],
        class_shares=stored["class_shares"],
        informative=stored["informative"],
        network=stored["network"] and _read_network(stored["network"]),
        notes=stored["notes"],
        declared=dict(stored["declared_columns"]),
        declared_classes=dict(stored["declared_classes"]),
        summary_only=stored.get("summary_only", False),
        target=stored.get("target", ""),
        lacks=tuple(stored.get("lacks", ())),
        counts_unlabelled=stored.get("counts_unlabelled", True),
        order=stored.get("order", []),
        transform=from_plain(BoxCox, stored.get("transform")),
        shares_assumed=stored.get("shares_assumed", False),
    )


def write_summary(summary: ColumnSummary) -> Json:
    return {
        "column": summary.column.to_json(),
        "aliases": summary.aliases,
        "description": summary.description,
        "values": summary.values,
        "shares": summary.shares,
        "effects": summary.effects,
        "rows": summary.rows,
        "distinct": summary.distinct,
        "missing": summary.missing,
        "coding": {key: value for key, value in to_plain(summary.coding).items() if value not in (None, [])},
        "odd": summary.odd,
    }


def read_summary(stored: Json) -> ColumnSummary:
    return ColumnSummary(
        column=Column.from_json(stored["column"]),
        aliases=tuple(stored["aliases"]),
        description=stored["description"],
        values=stored["values"],
        shares=stored["shares"],
        effects=stored["effects"],
        rows=stored["rows"],
        distinct=stored["distinct"],
        missing=stored["missing"],
        coding=from_plain(Coding, stored.get("coding", {})),
        odd=tuple((value, rows) for value, rows in stored.get("odd", ())),
    )


def _write_network(network: Network) -> Json:
    return {
        "kind": "masked_mlp",
        "columns": network.columns,
        "categorical": network.inputs.categorical,
        "ramps": network.inputs.ramps,
        "layers": network.layers,
        "distributions": to_plain(network.distributions),
    }


def _read_network(stored: Json) -> Network:
    if stored["kind"] != "masked_mlp":
        raise unknown_kind(stored["kind"])
    source = from_plain(Distributions, stored["distributions"])
    inputs = inputs_of(source, stored["categorical"], stored["ramps"])
    return Network(stored["columns"], source, inputs, stored["layers"])
