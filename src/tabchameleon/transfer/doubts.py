"""What a person should check in a column map: guessed conversions, odd values, and labels that contradict.

A doubt is a clause about one column. It stands in the map's field `doubt`, and in a warning.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from tabchameleon.records import Array
from tabchameleon.tables.columns import Name, spell
from tabchameleon.tables.names import listed, quoted
from tabchameleon.transfer.column_map import Pairing
from tabchameleon.transfer.matching.conversions import PLAIN_FACTOR, carry, quantity_of
from tabchameleon.transfer.matching.names import plain_names
from tabchameleon.transfer.sources import Sources
from tabchameleon.transfer.summary import ColumnSummary, Summary
from tabchameleon.transfer.user_map.rules import SURE
from tabchameleon.transfer.words import plain

CLEAR = 2.5
"""Standard errors by which an effect must differ from 0, at the site and at the source, to contradict."""
LEAST_EFFECT = 0.1
"""A weaker correlation with the target changes its sign between sites for many reasons."""
MIRRORED = 0.3
"""Of the rows. If so many would have to move for two scales to agree, but not once one is turned, it is."""
STRAY_SHARE, STRAY_ROWS = 0.03, 4
"""The least that make a cluster of values in another unit."""
TURNED = "it goes with the other columns in the opposite way to its match, so it may be reversed"
TURNED_BY_MODEL = (
    "it seems to run the other way from its match, and the model reads it so until the map says `reversed` "
    "or `value`, or pairs its codes"
)
OPPOSITE = "the labels say that it acts in the opposite direction to its match, so it may be reversed"


def with_doubts(rows: list[Pairing], summary: Summary, sources: Sources, classes: Array) -> list[Pairing]:
    """`classes` gives the prior's class for each of the table's outputs, or -1."""
    summaries = {ours.column.name: ours for ours in summary.columns}
    checked, turned = [], _against_the_others(rows, summary, sources)
    for row in rows:
        doubts = []
        if ours := summaries.get(row.column):
            if row.match is not None and not row.confirmed:
                origin = sources.reference(row.match)
                theirs, labelled = sources.summary_of(origin), sources.parts[origin.part].summary.labelled
                outputs = sources.links.classes_of(origin.part, classes)
                if theirs is not ours:
                    is_told = row.given not in ("", "categories")
                    doubts = [] if is_told else [row.conversion.doubt, _misfit(ours, theirs, row)]
                    doubts.append(TURNED * (row.column in turned and not is_told))
                    doubts.append(
                        OPPOSITE * _contradicts(ours, theirs, row, outputs, summary.labelled, labelled)
                    )
            doubts.append("" if row.seen else odd_values(ours))
        checked.append(replace(row, doubts=tuple(filter(None, doubts))))
    return checked


def with_turned(rows: list[Pairing], turned: Collection[Name]) -> list[Pairing]:
    """With a doubt about each matched column that the model takes to run against its conversion."""
    return [
        replace(row, doubts=(*(doubt for doubt in row.doubts if doubt != TURNED), TURNED_BY_MODEL))
        if row.match is not None and row.column in turned
        else row
        for row in rows
    ]


def map_warnings(sources: Sources, summary: Summary, rows: list[Pairing]) -> list[str]:
    """One sentence for each kind of doubt, which names its columns."""
    columns = defaultdict(list)
    for row in rows:
        for doubt in row.doubts:
            # Columns with the same odd values share a warning, so it leaves out their counts.
            columns[re.sub(r" \([\d,]+ rows?\)", "", doubt)].append((row.column, doubt))
    warnings = [
        f"Check column {quoted(found[0][0])} in the map: {found[0][1]}."
        if len(found) == 1
        else f"Check the columns {listed([name for name, _ in found])} in the map. For each one, {doubt}."
        for doubt, found in columns.items()
    ]
    return warnings + _unmatched_namesakes(sources, summary, rows)


def odd_values(ours: ColumnSummary) -> str:
    found = [f"{spell(value)} ({rows:,} {'row' if rows == 1 else 'rows'})" for value, rows in ours.odd]
    return f"{', '.join(found)} may stand for missing" if found else ""


def _misfit(ours: ColumnSummary, theirs: ColumnSummary, row: Pairing) -> str:
    """Why numbers that were converted without a doubt still do not look like their match's."""
    conversion = row.conversion
    if conversion.kind not in ("as_is", "rescaled") or ours.column.worded or theirs.column.worded:
        return ""
    values = conversion.scale * ours.values + conversion.shift
    codes = {plain(label): code for code, label in theirs.coding.labels if any(map(str.isalpha, label))}
    if any(codes.get(plain(label), code) != code for code, label in ours.coding.labels):
        return "its match has the same value labels on other codes, so it may be reversed or shifted"
    if ours.discrete and theirs.discrete:
        return "its values are the mirror image of its match's, so it may be reversed" * _is_mirrored(
            ours, theirs
        )
    low, high = theirs.values[[0, -1]]
    if not ours.odd and (_has_second_cluster(values, ours, theirs) or _has_other_unit(values, ours, theirs)):
        return "some of its values lie far from the rest, as if they were in another unit"
    # In a stated unit, another population may well lie apart, but not by a large factor.
    near, far = sorted(abs(float(np.median(own))) for own in (values, theirs.values))
    if (values[0] > high or values[-1] < low) and (not ours.unit or far > PLAIN_FACTOR * near):
        return "its values and its match's do not overlap"
    return ""


def _has_second_cluster(values: Array, ours: ColumnSummary, theirs: ColumnSummary) -> bool:
    """Whether some bins lie beyond the source's values, across a gap that no tail would leave."""
    shares, least = ours.shares, max(STRAY_SHARE, STRAY_ROWS / max(ours.rows, 1))
    inside = (values >= theirs.values[0]) & (values <= theirs.values[-1])
    if len(values) < 6 or shares[inside].sum() < least or values[0] <= 0:
        return False
    # One bin may straddle the gap, so it is measured across two steps. Units differ by a factor.
    steps = np.log(values)
    gaps, below = steps[2:] - steps[:-2], (shares.cumsum() - shares / 2)[1:-1]
    beside = np.r_[0, 0, gaps[:-2]] + np.r_[gaps[2:], 0, 0]
    is_gap = (gaps > 2 * beside) & (gaps > np.log(2)) & ~(inside[2:] & inside[:-2])
    return bool((is_gap & (below > least) & (below < 1 - least)).any())


def _has_other_unit(values: Array, ours: ColumnSummary, theirs: ColumnSummary) -> bool:
    """Whether most rows are like the source's, and many others fit another usual unit, as pounds would."""
    quantity, beyond = quantity_of(ours, theirs), values > theirs.values[-1] + np.ptp(theirs.quantiles) / 4
    if quantity is None or not 0.1 < ours.shares[beyond].sum() < 0.7:
        return False
    inside, outside = (np.average(values[own], weights=ours.shares[own]) for own in (~beyond, beyond))
    return "" != quantity.unit_of(outside) != quantity.unit_of(inside) != "" and outside > 1.8 * inside


def _against_the_others(rows: list[Pairing], summary: Summary, sources: Sources) -> set[Name]:
    """The columns whose correlations with the other matched columns are the opposite of their matches'."""
    places, by_source = {name: j for j, name in enumerate(summary.names)}, defaultdict(list)
    for row in rows:
        is_in_order = row.conversion.kind in ("as_is", "rescaled", "ranks") and row.confidence >= SURE
        if row.match is not None and row.column in places and is_in_order:
            origin = sources.reference(row.match)
            by_source[origin.part].append((places[row.column], origin.column))
    turned = set()
    for part, pairs in by_source.items():
        (j, k), theirs = np.array(pairs).T, sources.parts[part].summary
        own, expected = (
            side.correlations[np.ix_(at, at)] * (1 - np.eye(len(at)))
            for side, at in ((summary, j), (theirs, k))
        )
        size = np.sqrt((expected**2).sum(axis=1))
        agreement = (own * expected).sum(axis=1) / size.clip(1e-9)
        noise = 1.4 * CLEAR / np.sqrt(min(summary.rows, theirs.rows) or 1)
        # One turned column also lowers the others' agreement, so only the worst is named.
        worst = int(agreement.argmin())
        if len(pairs) > 2 and agreement[worst] < -max(0.6 * size[worst], 2 * LEAST_EFFECT, noise):
            turned.add(summary.names[j[worst]])
    return turned


def _is_mirrored(ours: ColumnSummary, theirs: ColumnSummary) -> bool:
    if len(ours.values) < 3 or not np.array_equal(ours.values, theirs.values) or ours.rows < 50:
        return False
    as_is, turned = (np.abs(shares - theirs.shares).sum() / 2 for shares in (ours.shares, ours.shares[::-1]))
    return bool(as_is > MIRRORED and turned < as_is / 2)


def _contradicts(
    ours: ColumnSummary,
    theirs: ColumnSummary,
    row: Pairing,
    outputs: Array,
    labelled: int,
    theirs_labelled: int,
) -> bool:
    """Whether the column clearly bears on the target one way at the site, and the other way at the source."""
    carried = carry(ours, theirs, row.conversion) if labelled and ours.scores.any() else None
    if carried is None or (outputs < 0).any() or not theirs.effects.size:
        return False
    expected = (ours.shares * ours.scores) @ carried @ theirs.effects[:, outputs]
    # A class's latent target has a variance of about 1.6 or more, and a number's has 1.
    spread = 1.0 if len(outputs) == 1 else 1.3
    clear = [
        np.abs(slopes) > max(LEAST_EFFECT, CLEAR * spread / np.sqrt(rows * (1 - column.missing) + 1e-9))
        for slopes, rows, column in ((ours.slopes, labelled, ours), (expected, theirs_labelled, theirs))
    ]
    return bool((clear[0] & clear[1]).any() and (ours.slopes * expected)[clear[0] & clear[1]].max() < 0)


def _unmatched_namesakes(sources: Sources, summary: Summary, rows: list[Pairing]) -> list[str]:
    known, row_of, warnings = sources.plain_positions, {row.column: row for row in rows}, []
    for ours, spelled in zip(summary.columns, plain_names(summary.names), strict=True):
        row = row_of[ours.column.name]
        if spelled and spelled in known and row.decided_by != "user":
            name, origins = sources.links.names[known[spelled]], sources.origins[known[spelled]]
            if row.match != name and all(_disjoint(ours, sources.summary_of(origin)) for origin in origins):
                warnings.append(
                    f"Column {quoted(row.column)} has a name of the source column {quoted(name)}, but their "
                    "values do not overlap. It was not matched to it; check the units or the coding."
                )
    return warnings


def _disjoint(ours: ColumnSummary, theirs: ColumnSummary) -> bool:
    if ours.column.worded or theirs.column.worded:
        return set(ours.meanings).isdisjoint(theirs.meanings)
    return bool(ours.values[0] > theirs.values[-1] or ours.values[-1] < theirs.values[0])
