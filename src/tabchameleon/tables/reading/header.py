"""Which of a file's first rows name the columns, and where the records begin."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from tabchameleon.tables.names import folded, tidy
from tabchameleon.tables.numbers import MISSING, MISSING_AMONG_NUMBERS, PLAIN
from tabchameleon.tables.reading.request import Request

SAMPLE_ROWS = 200
MAX_TITLE_ROWS = 50
COLUMNS_TO_COMPARE = 200  # enough to tell a record from a header
SUBHEADER_EVIDENCE = 3
"""A word above numbers counts two towards this, and a stranger among repeating categories counts one."""

Kind = Literal["numbers", "categories", "other"]
_NUMBER = re.compile(PLAIN)
NUMBER_WITH_MORE = re.compile(r"^\W{0,3}\d++(?![.):]\s)")  # <5, $12 and 0.91*, but not "2. Age?"


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)

    @property
    def has_number(self) -> bool:
        return any(map(is_number, self.cells))

    def at(self, place: int) -> str:
        return tidy(self.cells[place]) if 0 <= place < len(self.cells) else ""


def commonest(counts: Iterable[int], default: int) -> int:
    return max(Counter(counts).items(), key=lambda item: item[::-1], default=(default, 0))[0]


def is_number(cell: str) -> bool:
    return len(cell) < 100 and _NUMBER.fullmatch(cell.strip().replace(",", ".")) is not None


def is_missing(cell: str) -> bool:
    return cell in MISSING or cell in MISSING_AMONG_NUMBERS


@dataclass(frozen=True)
class Values:
    """What one column holds in some rows."""

    counts: Counter[str]

    @cached_property
    def kind(self) -> Kind:
        present = {cell: count for cell, count in self.counts.items() if not is_missing(cell)}
        total = sum(present.values())
        if 2 * sum(count for cell, count in present.items() if is_number(cell)) > total:
            return "numbers"
        # A constant column tells nothing: a survey repeats an option's name in each row that chose it.
        repeated = [count for count in present.values() if count > 1]
        return "categories" if len(repeated) > 1 and 2 * sum(repeated) > total else "other"


class Sample:
    """The first rows that hold anything, and what is usual in each of their columns."""

    def __init__(self, rows: Sequence[Row], width: int) -> None:
        self.rows, self.width = rows, width
        distinct_rows = [row for row in rows if row.cells != rows[0].cells] + [rows[0]]  # joined files
        self._columns = [
            Values(Counter(row.cells[place].strip() for row in distinct_rows if place < len(row.cells)))
            for place in range(min(width, COLUMNS_TO_COMPARE))
        ]
        self.in_use = sum(
            2 * (column.counts.total() - column.counts[""]) > len(rows) for column in self._columns
        )

    def is_record(self, row: Row) -> bool:
        familiar = sum(column.counts[cell] > 1 for column, cell in self._present(row, "categories"))
        return len(row.cells) >= self.width and (row.has_number or 2 * familiar > row.filled)

    def recurs(self, row: Row) -> bool:
        """Whether any of its cells is in that column again."""
        cells = zip(self._columns, map(str.strip, row.cells), strict=False)
        return any(cell and column.counts[cell] > 1 for column, cell in cells)

    def is_subheader(self, row: Row) -> bool:
        """Whether nothing in the row is like its column, as in a row of units, questions or options."""
        above_numbers = [cell for _, cell in self._present(row, "numbers")]
        counts = [column.counts[cell] for column, cell in self._present(row, "categories")]
        if row.has_number or any(map(NUMBER_WITH_MORE.search, above_numbers)) or max(counts, default=1) > 1:
            return False
        # One word in every numeric column, such as "refused", may just say that the numbers are missing.
        return 2 * len(set(above_numbers)) + len(counts) >= SUBHEADER_EVIDENCE

    def _present(self, row: Row, kind: Kind) -> list[tuple[Values, str]]:
        cells = zip(self._columns, map(str.strip, row.cells), strict=False)
        return [(column, cell) for column, cell in cells if column.kind == kind and not is_missing(cell)]


def find_header(rows: Sequence[Row], width: int, request: Request) -> tuple[list[str], int]:
    """The columns' names, and the header's last line. Titles and notes above it are passed over."""
    sample = Sample(rows, width)
    expected = set(map(folded, request.expected))
    best = _best_row(sample, expected)
    position = rows.index(best)
    names, last = [tidy(cell) for cell in best.cells], best
    if request.verbatim:
        return names, best.line
    below = list(rows[position + 1 : position + 1 + MAX_TITLE_ROWS])
    if _has_gaps(best, below):
        above = rows[position - 1] if position else None
        if below and below[0].line == best.line + 1 and _names_parts(below[0], best, sample):
            last = below.pop(0)
            names = _joined(best, last, expected, upper_leads=True)
        elif above and above.line == best.line - 1 and above.filled > 1 and len(above.cells) >= len(names):
            names = _joined(above, best, expected, upper_leads=not _hits(best, expected))
    while request.skip_subheaders and len(below) > 2 and sample.is_subheader(below[0]):
        last = below.pop(0)
        request.warn(f"line {last.line} describes the columns, and is left out.")
    return names, last.line


def _best_row(sample: Sample, expected: set[str]) -> Row:
    """Of the rows above the first record, the one with the expected names, or else with the most names."""

    def fullness(row: Row) -> int:
        # A column of row names often has no name.
        return len({cell.strip() for cell in row.cells} - {""}) + (not row.cells[0].strip())

    top = sample.rows[:MAX_TITLE_ROWS]
    wide = [
        row
        for row in top
        if 2 * (row.filled + (not row.cells[0].strip())) > sample.in_use or _hits(row, expected) > 1
    ] or list(top)
    records = next((n for n, row in enumerate(wide) if sample.is_record(row)), None)
    above = wide[:records] or wide[:1]  # if the first row has numbers, they are the names
    if not any(_hits(row, expected) for row in above):  # export details with numbers can look like a record
        named = [row for row in wide if _hits(row, expected) and not (row.has_number or sample.recurs(row))]
        above = named[:1] or above
    most = max(_hits(row, expected) for row in above)
    above = [row for row in above if _hits(row, expected) == most]
    best, last = max(above, key=fullness), above[-1]
    # A title with separators in it can be as full as the header, but an empty row sets it apart.
    set_apart = all(row.line != last.line - 1 for row in top) and MISSING.isdisjoint(map(tidy, last.cells))
    is_header = records and set_apart and fullness(last) == fullness(best) and not sample.recurs(last)
    return last if is_header else best


def _hits(row: Row, expected: set[str]) -> int:
    return len(expected.intersection(folded(tidy(cell)) for cell in row.cells)) if expected else 0


def _has_gaps(row: Row, below: Sequence[Row]) -> bool:
    """Whether the row alone fails to give each column a name of its own."""
    names = [cell.strip() for cell in row.cells]
    unnamed = [place for place, name in enumerate(names) if place and not name][:COLUMNS_TO_COMPARE]
    return len(set(names) - {""}) < row.filled or any(r.at(place) for place in unnamed for r in below[:3])


def _names_parts(lower: Row, upper: Row, sample: Sample) -> bool:
    """Whether `lower` is a header's second row. In text alone, that shows by its filling just the gaps."""
    fills_gaps = any(lower.at(place) and not upper.at(place) for place in range(1, len(lower.cells)))
    no_number = not any(map(NUMBER_WITH_MORE.search, lower.cells))
    under_merged = lower.at(0) == upper.at(0) or (fills_gaps and not lower.at(0) and bool(upper.at(0)))
    return sample.is_subheader(lower) or (under_merged and no_number and not sample.is_record(lower))


def _joined(upper: Row, lower: Row, expected: set[str], upper_leads: bool) -> list[str]:
    """One name for each column, from a row of groups or questions above a row of their parts."""
    repeats, names, group = Counter(map(tidy, lower.cells)), [], ""
    for place in range(max(len(upper.cells), len(lower.cells))):
        own, part = upper.at(place), lower.at(place)
        continues = own in ("", group)
        begins = upper.at(place + 1) in ("", own) and bool(lower.at(place + 1))
        group = own or group
        if not part or (folded(own) in expected and not continues):
            names.append(own)
        elif (continues or begins) and repeats[part] > 1 and upper_leads:
            names.append(f"{group} {part}".strip())
        else:
            names.append(own if upper_leads and not (continues or begins) else part)
    return names
