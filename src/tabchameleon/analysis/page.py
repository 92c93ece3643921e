"""One self-contained HTML page, with each of its tables and figures as files beside it."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from tabchameleon.analysis import latex
from tabchameleon.analysis.style import Legend, render
from tabchameleon.files import write_atomically
from tabchameleon.tables.spreadsheet import csv_text

_frame: ContextVar[Callable[["Page"], None] | None] = ContextVar("frame", default=None)


@contextmanager
def framed(complete: Callable[["Page"], None]) -> Iterator[None]:
    """Within the block, `complete` is given each page just before it is written.

    So a study adds its opening and its manifest to the report of any kind, which need not know of them.
    """
    token = _frame.set(complete)
    try:
        yield
    finally:
        _frame.reset(token)


class Page:
    """Collects blocks in order; `write` makes index.html. All text is plain, and is escaped here.

    A `name` is a path below the folder, without a suffix, such as `split/accuracy`.
    """

    def __init__(self, folder: Path, title: str, legend: Legend | None = None) -> None:
        self.folder = folder
        self.title = title
        self.legend = legend or Legend()
        self._blocks: list[dict[str, Any]] = []
        self._conclusion: list[str] = []
        self._methods: dict[str, str] = {}

    def conclude(self, sentences: Iterable[str], first: bool = False) -> None:
        """The page opens with these, whenever they are given."""
        place = 0 if first else len(self._conclusion)
        self._conclusion[place:place] = sentences

    @property
    def conclusion(self) -> tuple[str, ...]:
        return tuple(self._conclusion)

    def describe(self, methods: Mapping[str, str]) -> None:
        """A line on what each method is. They follow the conclusion."""
        self._methods |= methods

    @contextmanager
    def at_the_top(self) -> Iterator[None]:
        """What is added within the block goes before all the blocks so far."""
        later, self._blocks = self._blocks, []
        try:
            yield
        finally:
            self._blocks += later

    def heading(self, text: str, level: int = 2) -> None:
        self._add("heading", text=text, level=level)

    def paragraph(self, text: str) -> None:
        self._add("paragraph", text=text)

    def bullets(self, sentences: Iterable[str], highlighted: bool = False) -> None:
        if listed := list(sentences):
            self._add("bullets", sentences=listed, highlighted=highlighted)

    def facts(
        self, facts: Mapping[str, str], folded: str = "", files: Mapping[str, str] | None = None
    ) -> None:
        """`folded` is a line that unfolds them. `files`, by their labels, are linked below them."""
        if facts:
            self._add("facts", facts=dict(facts), folded=folded, files=files or {})

    def table(
        self,
        name: str,
        frame: pd.DataFrame,
        caption: str,
        bold: pd.DataFrame | None = None,
        folded: bool = False,
    ) -> None:
        """Shows the frame with its index as the first column. `bold` is a mask of the same shape."""
        header = [str(frame.index.name or ""), *map(str, frame.columns)]
        cells = [[str(label), *map(_cell, row)] for label, *row in frame.itertuples(name=None)]
        mask = np.zeros(frame.shape, bool) if bold is None else bold.to_numpy(bool)
        rows = [list(zip(row, [False, *marks], strict=True)) for row, marks in zip(cells, mask, strict=True)]
        write_atomically(self.folder / f"{name}.csv", csv_text([header, *cells]))
        write_atomically(self.folder / f"{name}.tex", latex.table(header, rows))
        self._add("table", name=name, caption=caption, header=header, rows=rows, folded=folded)

    def figure(self, name: str, figure: Figure, caption: str | None) -> None:
        """Shows a figure that was drawn under `style.styled`. Without a caption, it only writes its files."""
        svg, pdf = render(figure)
        write_atomically(self.folder / f"{name}.svg", svg)
        write_atomically(self.folder / f"{name}.pdf", pdf)
        if caption is not None:
            self._add("figure", name=name, caption=caption, svg=svg)

    def write(self) -> Path:
        if complete := _frame.get():
            complete(self)
        blocks = [block | {"anchor": f"section-{place}"} for place, block in enumerate(self._blocks)]
        environment = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
        template = environment.from_string(files(__package__).joinpath("page.html.jinja").read_text("utf-8"))
        path = self.folder / "index.html"
        write_atomically(
            path,
            template.render(
                title=self.title, conclusion=self._conclusion, methods=self._methods, blocks=blocks
            ),
        )
        return path

    def _add(self, kind: str, **content: object) -> None:
        self._blocks.append({"kind": kind, **content})


def write_csv(path: Path, frame: pd.DataFrame, decimals: int = 6) -> None:
    """The frame without its index. Fixed decimals, so that a rerun gives the same bytes."""
    rows = ([_cell(value, decimals) for value in row] for row in frame.itertuples(index=False, name=None))
    write_atomically(path, csv_text([frame.columns, *rows]))


def write_json(path: Path, content: object) -> None:
    write_atomically(path, json.dumps(content, indent=2, allow_nan=False) + "\n")


def mean_and_std(mean: float, std: float, decimals: int = 3) -> str:
    """A table cell. One seed has no standard deviation."""
    return _cell(mean, decimals) if pd.isna(std) else f"{mean:z.{decimals}f} ± {std:.{decimals}f}"


def _cell(value: object, decimals: int = 3) -> str:
    if pd.isna(value):
        return ""
    return f"{value:z.{decimals}f}" if isinstance(value, float | np.floating) else str(value)
