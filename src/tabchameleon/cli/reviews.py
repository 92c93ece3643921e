"""The review pages of `adapt --review` and `learn --review`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from tabchameleon.cli.written_maps import (
    label_doubt,
    label_doubts,
    lacked,
    raw_summaries,
    source_labels,
    source_table,
)
from tabchameleon.tables.codes import write_pairs
from tabchameleon.tables.columns import spell_label
from tabchameleon.tables.table import Table
from tabchameleon.transfer.column_map import Pairing
from tabchameleon.transfer.estimators import ChameleonEstimator
from tabchameleon.transfer.review_page.content import Reviewed, content
from tabchameleon.transfer.review_page.page import review_page
from tabchameleon.transfer.sources import Sources
from tabchameleon.transfer.user_map.binding import columns_of, pairs_labels
from tabchameleon.transfer.user_map.rules import UserMap


def site_page(
    page: Path,
    model: ChameleonEstimator,
    name: str,
    table: Table,
    more_rows: Sequence[pd.DataFrame],
    paired: Mapping[str, str],
    given: UserMap | None = None,
) -> bytes:
    """`table` has the descriptions that the model was given, and `paired` the labels that the user paired."""
    findings = model.fitted_.findings
    assert findings.sources
    labels = list(zip(map(spell_label, findings.classes.tolist()), findings.source_classes, strict=True))
    reviewed = Reviewed(
        name,
        findings.pairings,
        model.alignment_,
        raw_summaries(table, more_rows),
        labels if table.target.nunique() > 1 else [],
        label_doubt(model.notes_),
        write_pairs(paired.items()),
        lacked(given or UserMap(), table),
    )
    positive = labels[model.scorer_.positive] if len(labels) == 2 else (None, None)
    shown = content([reviewed], findings.sources, False, str(table.target.name or ""), *positive)
    return review_page(f"Review the columns of {name}", shown, map_name(page)).encode(
        errors="backslashreplace"
    )


def sources_page(
    page: Path,
    sources: Sources,
    tables: Mapping[str, Table],
    rows: Sequence[list[Pairing]],
    given: Sequence[UserMap],
) -> bytes:
    reviewed = []
    for (name, table), own, told in zip(tables.items(), rows, given, strict=True):
        is_merged = {label for label, _ in source_labels(sources, name)} - set(table.target.map(spell_label))
        labels = [] if is_merged else source_labels(sources, name)
        source = Reviewed(name, own, source_table(sources, name, own), raw_summaries(table), labels)
        doubt = label_doubt(label_doubts(sources, name))
        reviewed.append(
            replace(
                source, label_doubt=doubt, given_labels=_given_labels(told, table), lacks=lacked(told, table)
            )
        )
    order = [part.name for part in sources.parts]
    reviewed.sort(key=lambda source: order.index(source.name))
    positive = max(sources.links.classes) if len(sources.links.classes) == 2 else None
    shown = content(reviewed, sources, True, "", positive, positive)
    return review_page("Review the sources' columns", shown, map_name(page)).encode(errors="backslashreplace")


def map_name(page: Path) -> str:
    return f"{page.stem}.map.csv"


def _given_labels(given: UserMap, table: Table) -> str:
    columns = columns_of(table.features.columns)
    lines = [rule for rule in given.rules if pairs_labels(rule, columns, table.target.name)]
    return write_pairs(pair for rule in lines for pair in rule.pairs)
