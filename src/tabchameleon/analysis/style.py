"""The look that all figures share, and their SVG and PDF bytes."""

import io
import itertools
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Self

import matplotlib.style
from matplotlib.figure import Figure

INK, FAINT = "#222222", "#e3e3e3"
WIDTH = 9.0  # inches; fills the page's column

# Okabe and Ito's colours, and Paul Tol's. Markers tell lines apart without colour.
PALETTE = (
    ("#888888", "x"),
    ("#E69F00", "s"),
    ("#CC79A7", "v"),
    ("#56B4E9", "^"),
    ("#0072B2", "o"),
    ("#332288", "<"),
    ("#44AA99", ">"),
    ("#882255", "p"),
    ("#CC6677", "X"),
    ("#000000", "*"),
    ("#009E73", "D"),
    ("#999933", "P"),
    ("#D55E00", "h"),
    ("#AA4499", "d"),
    ("#117733", "8"),
)
# For methods without a position: those that are easiest to tell apart come first.
SPARE = (4, 1, 10, 2, 12, 3, 5, 11, 7, 6, 13, 8, 14, 9, 0)

RC: dict[str, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": "#777777",
    "axes.formatter.useoffset": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "figure.constrained_layout.use": True,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "font.size": 9,
    "grid.color": FAINT,
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "lines.markersize": 4,
    "pdf.fonttype": 42,  # journals refuse the default, Type 3
    "svg.fonttype": "none",  # text stays text: small, and searchable
    "svg.hashsalt": "tabchameleon",  # ids are random without one
    "text.color": INK,
    "text.parse_math": False,  # `$` in a user's name is a dollar sign
}


@contextmanager
def styled() -> Iterator[None]:
    """Draw inside `with styled():`, or in a function marked `@styled()`. Ignores the user's matplotlibrc."""
    with matplotlib.style.context(["default", RC]), warnings.catch_warnings():
        # The browser draws the SVG's text with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


@dataclass(frozen=True)
class Legend:
    """The order and the looks of a report's methods, so that each is the same in every table and figure."""

    positions: Mapping[str, int] = field(default_factory=dict)
    """Each method's place in `PALETTE`, in the order in which tables list them."""

    @classmethod
    def of(cls, methods: Iterable[str], usual: Mapping[str, int]) -> Self:
        """In the order given. A method keeps its `usual` position, and the others get what is left over."""
        names = list(methods)
        taken = {usual[name] for name in names if name in usual}
        spare = itertools.cycle([position for position in SPARE if position not in taken] or SPARE)
        return cls({name: usual[name] if name in usual else next(spare) for name in names})

    def in_order(self, methods: Iterable[str]) -> list[str]:
        """Those that it knows, then any others by name."""
        present = set(methods)
        return [name for name in self.positions if name in present] + sorted(present - set(self.positions))

    def looks(self, methods: Iterable[str]) -> dict[str, dict[str, Any]]:
        """Each method's `color` and `marker`."""
        positions = self.of(self.in_order(methods), self.positions).positions
        chosen = {name: PALETTE[position % len(PALETTE)] for name, position in positions.items()}
        return {name: {"color": colour, "marker": marker} for name, (colour, marker) in chosen.items()}


@styled()
def render(figure: Figure) -> tuple[str, bytes]:
    """The figure as SVG and as PDF, with nothing in them that differs from run to run."""
    svg, pdf = io.StringIO(), io.BytesIO()
    figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    figure.set_layout_engine("none")  # laid out once is enough
    figure.savefig(pdf, format="pdf", metadata=dict.fromkeys(("CreationDate", "Creator", "Producer")))
    return _compact(svg.getvalue()), pdf.getvalue()


def _compact(svg: str) -> str:
    def shorten(tag: re.Match[str]) -> str:
        text = re.sub(r"(\.\d\d)\d+", r"\1", " ".join(tag[0].split()))
        return "<g>" if re.fullmatch(r'<g id="[^"]*">', text) else text

    return re.sub(r">\s+<", "><", re.sub(r"<[^>]+>", shorten, svg[svg.index("<svg") :]))
