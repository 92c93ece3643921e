"""Text and tables as LaTeX. A table needs the package booktabs alone, and fits the page of `article`."""

import re
from collections.abc import Iterator, Sequence

Cell = tuple[str, bool]
"""A text, and whether it is bold."""

ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$", "\n": " "}
    | {"λ": r"$\lambda$"}
    | {"[": "{[}", "*": "{*}"}  # at the start of a row, these would be options of the line break before
)
# In points, for `article` at 10pt. A table that is too large for that size is set at 8pt.
TEXT_WIDTH = 345.0
NORMAL, SMALL = (10.0, 6.0), (8.5, 3.0)
"""An em, and the space on each side of a column."""
WIDEST_COLUMN = 110.0
ROWS_ON_A_PAGE = {NORMAL: 40, SMALL: 48}
LETTERS = {"il.,:;'![]| ": 0.33, "fjrstI()-": 0.42, "mw%±<>=+&#@MW": 0.92, "ABCDEFGHKLNOPQRSTUVXYZ": 0.76}
"""Upper bounds of widths, in ems."""


def escaped(text: str, breakable: bool = False) -> str:
    """With `breakable`, a line may end inside a long name, such as `pad[meta.rate=1]`."""
    if not breakable:
        return text.translate(ESCAPES)
    words = (re.findall(r".{1,14}?(?:[_,=/\[]|\.(?=[a-z])|$)|.{14}", word) for word in text.split())
    return " ".join(r"\allowbreak{}".join(part.translate(ESCAPES) for part in word) for word in words)


def table(header: Sequence[str], rows: Sequence[Sequence[Cell]]) -> str:
    """One `tabular`, or else several in a smaller type, each with the first column and some of the others."""
    lines = [[(text, False) for text in header], *rows]
    columns = range(len(header))
    ems = [max(_ems(line[column]) for line in lines) for column in columns]
    parts = [r"% Needs \usepackage{booktabs}"]
    if sum(ems) * NORMAL[0] + 2 * NORMAL[1] * len(ems) <= TEXT_WIDTH and len(rows) <= ROWS_ON_A_PAGE[NORMAL]:
        return "\n".join([*parts, _tabular(lines, dict.fromkeys(columns))]) + "\n"

    # A heading may wrap, so a column is only as wide as its cells and its heading's longest word.
    widths = []
    for column in columns:
        words = (_ems((word, False)) for word in header[column].split())
        cells = (_ems(row[column]) for row in rows)
        widths.append(min(WIDEST_COLUMN, SMALL[0] * max([1.0, *words, *cells])))
    parts.append(rf"\begingroup\footnotesize\setlength{{\tabcolsep}}{{{SMALL[1]:g}pt}}")
    wrapped = [ems[column] * SMALL[0] > widths[column] + 0.01 for column in columns]
    for block in _side_by_side([width + 2 * SMALL[1] for width in widths]):
        shown = {column: widths[column] if wrapped[column] else None for column in (0, *block)}
        for page in _pages(rows, shown):
            parts += [r"\noindent", _tabular([lines[0], *page], shown), r"\par\medskip"]
    return "\n".join([*parts, r"\endgroup"]) + "\n"


def _ems(cell: Cell) -> float:
    text, bold = cell
    widths = (
        0.5 if letter.isdigit() else next((em for kind, em in LETTERS.items() if letter in kind), 0.56)
        for letter in text
    )
    return sum(widths) * (1.15 if bold else 1)


def _side_by_side(widths: Sequence[float]) -> list[list[int]]:
    """The columns after the first, in runs that fit beside it."""
    blocks: list[list[int]] = [[]]
    for column in range(1, len(widths)):
        if blocks[-1] and sum(widths[other] for other in (0, *blocks[-1], column)) > TEXT_WIDTH:
            blocks.append([])
        blocks[-1].append(column)
    return blocks


def _pages(rows: Sequence[Sequence[Cell]], shown: dict[int, float | None]) -> Iterator[list[Sequence[Cell]]]:
    page: list[Sequence[Cell]] = []
    used = 0
    for row in rows:
        # Lines that wrap are about three quarters full.
        shares = [_ems(row[column]) * SMALL[0] / width for column, width in shown.items() if width]
        lines = 1 if max(shares, default=0) <= 1 else int(max(shares) / 0.75) + 1
        if page and used + lines > ROWS_ON_A_PAGE[SMALL]:
            yield page
            page, used = [], 0
        page.append(row)
        used += lines
    yield page


def _tabular(lines: Sequence[Sequence[Cell]], shown: dict[int, float | None]) -> str:
    """`shown` has the columns, each with the width at which it wraps, if it does."""

    def cell(column: int, text: str, bold: bool) -> str:
        width = shown[column]
        text = escaped(text, breakable=width is not None)
        text = rf"\textbf{{{text}}}" if bold else text
        side = r"\raggedleft" if column else r"\raggedright"
        return text if width is None else rf"\parbox[t]{{{width:.1f}pt}}{{{side} {text}\strut}}"

    header, *rows = (" & ".join(cell(column, *line[column]) for column in shown) + r" \\" for line in lines)
    start = rf"\begin{{tabular}}{{l{'r' * (len(shown) - 1)}}}"
    return "\n".join([start, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"])
