"""Rows of a grid that are no records: totals and footnotes."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from tabchameleon.records import Array
from tabchameleon.tables.names import folded, quoted
from tabchameleon.tables.numbers import decimal_marks, may_hold, parse_numbers
from tabchameleon.tables.reading.grid import Block, Grid
from tabchameleon.tables.reading.header import COLUMNS_TO_COMPARE, SAMPLE_ROWS, Values, is_missing, is_number

MAX_FOOTER_ROWS = 30
MAX_SUBTOTALS = 1000  # in a block; a word that comes more often is a category
ROWS_TO_TELL_A_SUM = 4
TOLERANCE = 0.005  # relative: totals are often rounded
COMMON = 0.02  # the share of the rows from which a number is common in its column

STATISTICS = {
    "sum": r"total[es]?|totaal|totalt|sum|summ[ae]|somm[ae]|suma|gesamt(summe|ergebnis)?|insgesamt|razem"
    r"|celkem|итого|всего|合计|总计|合計",
    "mean": r"mean|average|avg|mittelwert|durchschnitt|moyenne|promedio",
    "median": r"median",
    "min": r"min(imum)?",
    "max": r"max(imum)?",
    "count": r"count",
    "sd": r"sd|std|st(an)?d(ard)?\.? ?dev(iation)?",
}
SUMMARY = re.compile(
    r"((grand|sub|overall|column)[ -]?)?"
    rf"({'|'.join(f'(?P<{name}>{words})' for name, words in STATISTICS.items())}|all|overall)"
    r"( général| general)?[.:]?( ?\(.*\))?"
    r"|(sub)?total\b.*|.* (sub)?total"
)
NOTE = re.compile(r"[*†‡#©`(\[¹²³-].*|.*[:=](\s.*)?|(\S+\s+){3}.*|.*\s.*\.", re.DOTALL)


def records(grid: Grid) -> Iterator[Block]:
    """The grid's blocks, at least one, without the rows that are no records."""
    # The last two go as one, so that the whole footer is there, and records to tell it by.
    held, is_whole = list[Block](), True
    for block in grid.blocks:
        held.append(block)
        if len(held) > 2:
            yield _cleared(held.pop(0), grid, is_last=False, is_whole=True)
            is_whole = False
    yield _cleared(
        Block.joined(held or [grid.layout.block_of_rows([])]), grid, is_last=True, is_whole=is_whole
    )


def _cleared(block: Block, grid: Grid, is_last: bool, is_whole: bool) -> Block:
    """`is_whole` says whether a footer would be of this block's rows alone."""
    layout = grid.layout
    if not layout.request.verbatim and layout.width > 1:
        rows = _Rows(block, layout.request.streamed, is_whole)
        found = rows.subtotals() | (rows.footer() if is_last else {})
        for row, kind in sorted(found.items())[:3]:
            text = next(filter(None, rows.cells(row)), "")
            layout.request.warn(f"line {block.lines[row]}, {quoted(text)} is {kind}, and is left out.")
        if len(found) > 3:
            layout.request.warn(f"{len(found) - 3} more summaries or notes are left out.")
        block = block.without(np.isin(np.arange(len(block.lines)), list(found)))
    layout.check_fit(block)
    return block


class _Rows:
    """A block, seen by its first columns."""

    def __init__(self, block: Block, streamed: bool, is_whole: bool) -> None:
        self._streamed, self._is_whole = streamed, is_whole
        self._block, self._columns = block, block.columns[:COLUMNS_TO_COMPARE]

    def cells(self, row: int) -> list[str]:
        return [column[row].as_py() for column in self._columns]

    def footer(self) -> dict[int, str]:
        """The last rows, as far up as they are notes or summaries."""
        count, found = len(self._block.lines), {}
        tail = range(count - 1, max(count - 1 - MAX_FOOTER_ROWS, 0), -1)
        # The sums are of the records, which end where the rows that may be a footer begin.
        suspects = {row for row in tail if self._summary_word(row) is not None or self._is_note(row)}
        for row in tail:
            end = next(end for end in range(row, -1, -1) if end - 1 not in suspects)
            if self._is_summary(row, end):
                found[row] = "a summary"
            elif self._is_note(row):
                found[row] = "a note"
            else:
                break
        return found

    def subtotals(self) -> dict[int, str]:
        """Rows called a total anywhere, if they add up the rows since the last, or all the others."""
        is_named = np.zeros(len(self._block.lines), bool)
        for column in self._columns[:2]:
            if may_hold(column, "otal", "OTAL"):
                is_named |= np.asarray(pc.match_substring(column, "total", ignore_case=True))
        named = np.flatnonzero(is_named)
        found, start = {}, 0
        for row in named.tolist() if len(named) <= MAX_SUBTOTALS else ():
            above = slice(start, row) if row else slice(1, None)
            if self._summary_word(row) is not None and self._agrees(row, above, "sum"):
                found[row], start = "a summary", row + 1
        return found

    def _is_summary(self, row: int, end: int) -> bool:
        cells, place = self.cells(row), self._summary_word(row)
        others = [
            c
            for n, c in enumerate(cells)
            if self._usual[n].kind != "numbers" and n != place and self._used(n)
        ]
        # Under a column of words, a total may give their count.
        blank = all(is_missing(cell) or (place is not None and is_number(cell)) for cell in others)
        if place is None:  # no word, or one in a language that is not listed
            strange = all(
                is_missing(c) or self._is_alone(row, n) for n, c in enumerate(cells) if not is_number(c)
            )
            numbers = sum(map(is_number, cells))
            return (
                strange
                and end >= ROWS_TO_TELL_A_SUM
                and numbers > (not others)
                and self._agrees(row, slice(end), "sum")
            )
        if not self._is_alone(row, place):
            return False
        out_of_place = self._usual[place].kind == "numbers"
        in_every_column = bool(others) and all(cell == cells[place] for cell in others)
        word = SUMMARY.fullmatch(folded(cells[place]))
        assert word
        # A row to predict may lack its other words, and losing it does more harm than predicting a mean.
        stands_alone = blank and bool(others) and (word["sum"] or not self._streamed)
        if out_of_place or in_every_column or stands_alone:
            return True
        # The word alone proves nothing: SD is also South Dakota, and Max a name.
        statistic = next((name for name in STATISTICS if word[name]), "sum")
        if statistic == "sum":
            return self._agrees(row, slice(end), statistic, or_more=not self._is_whole)
        # With its other words filled in, a row called Average may well be a record near the mean.
        return blank and self._agrees(row, slice(end), statistic)

    def _is_note(self, row: int) -> bool:
        cells, lines = self.cells(row), self._block.lines
        filled = [place for place, cell in enumerate(cells) if cell]
        is_misfit = lines[row] in self._block.misfits
        if not filled or not self._is_alone(row, filled[0]):
            return False
        text, usual = cells[filled[0]][:1000], self._usual[filled[0]]
        if is_missing(text) or is_number(text):
            return False
        set_apart = row > 0 and lines[row] > lines[row - 1] + 1 and lines[row - 1] - lines[0] == row - 1
        is_prose = bool(NOTE.fullmatch(text)) and not self._mostly_prose(filled[0])
        if len(filled) > 1:  # "Rows:" and their number, or a sentence with separators in it
            is_sentence = is_misfit and (is_prose or (set_apart and not any(map(is_number, cells))))
            return is_sentence or (len(filled) == 2 and is_prose and text.endswith(":"))
        if is_prose or set_apart or (len(text.split()) > 1 and (is_misfit or usual.kind == "numbers")):
            return True
        # Alone, a new category has nothing to teach. It may still be a row to predict.
        return usual.kind == "categories" and len(cells) > 2 and not (self._streamed or is_misfit)

    def _mostly_prose(self, place: int) -> bool:
        counts = self._usual[place].counts
        prose = sum(count for cell, count in counts.items() if NOTE.fullmatch(cell[:1000]))
        return 2 * prose > counts.total() - counts[""] and prose > 2

    def _summary_word(self, row: int) -> int | None:
        """The place of the row's first word, if that is one like Total."""
        for place, column in enumerate(self._columns):
            if not is_missing(cell := column[row].as_py()) and re.search(r"[^\W\d]", cell):
                return place if len(cell) < 100 and SUMMARY.fullmatch(folded(cell)) else None
        return None

    def _is_alone(self, row: int, place: int) -> bool:
        column = self._columns[place]
        return bool(pc.sum(pc.equal(column, column[row])).as_py() == 1)

    def _used(self, place: int) -> bool:
        counts = self._usual[place].counts
        return 2 * counts[""] < counts.total()

    def _agrees(self, row: int, above: slice, statistic: str, or_more: bool = False) -> bool:
        """Whether most of the row's numbers are this statistic of the rows `above`.

        With `or_more`, a sum is also of earlier rows, which are no longer at hand.
        """
        votes = []
        for numbers in self._numbers:
            number, values = numbers[row], numbers[above][np.isfinite(numbers[above])]
            # A number that many records have, as a flag's 1 is its maximum, shows nothing.
            is_common = statistic != "sum" and np.count_nonzero(values == number) > 1 + COMMON * len(values)
            if np.isfinite(number) and len(values) > 1 and not is_common:
                with np.errstate(all="ignore"):
                    expected = _statistic(statistic, values)
                    is_more = or_more and number / expected > 1
                    votes.append(is_more or abs(number - expected) <= TOLERANCE * abs(expected))
        return 2 * sum(votes) > len(votes)

    @cached_property
    def _usual(self) -> list[Values]:
        return [Values(Counter(column[:SAMPLE_ROWS].to_pylist())) for column in self._columns]

    @cached_property
    def _numbers(self) -> list[Array]:
        marks = decimal_marks([column[-SAMPLE_ROWS:] for column in self._columns])
        return [parse_numbers(c, mark or ".")[0] for c, mark in zip(self._columns, marks, strict=True)]


def _statistic(name: str, values: Array) -> float:
    # A sum that a single row reaches, as in a column of zeros, shows nothing.
    if name == "sum" and abs(values.sum()) <= np.abs(values).max():
        return np.nan
    return float(pd.Series(values).agg("std" if name == "sd" else name))
