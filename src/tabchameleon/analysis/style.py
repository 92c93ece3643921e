"""The look that all figures share, and their SVG and PDF bytes."""

import io
import itertools
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

INK, FAINT = "#222222", "#e3e3e3"
WIDTH = 9.0  # inches; fills the page's column

# Okabe and Ito's colours, then Paul Tol's. Markers tell lines apart without colour. Tables use this order.
METHODS = {
    "scratch": ("#888888", "x"),
    "pad": ("#E69F00", "s"),
    "untrained": ("#CC79A7", "v"),
    "frozen": ("#56B4E9", "^"),
    "chameleon": ("#0072B2", "o"),
    "chameleon_maml": ("#332288", "<"),
    "chameleon_protonet": ("#44AA99", ">"),
    "chameleon_st": ("#882255", "p"),
    "chameleon_st_hard": ("#CC6677", "X"),
    "oracle": ("#000000", "*"),
    "logistic": ("#009E73", "D"),
    "extra_trees": ("#999933", "P"),
    "chameleon_plus": ("#D55E00", "h"),
}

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


def in_order(methods: Iterable[str]) -> list[str]:
    """Our methods in their usual order, then any others by name."""
    present = set(methods)
    return [method for method in METHODS if method in present] + sorted(present - set(METHODS))


def looks(methods: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Each method's `color` and `marker`. Ours always get the same; others get what is left over."""
    ordered = in_order(methods)
    left_over = [look for method, look in METHODS.items() if method not in ordered]
    spare = itertools.cycle(left_over[1:] or METHODS.values())
    chosen = {method: METHODS.get(method) or next(spare) for method in ordered}
    return {method: {"color": colour, "marker": marker} for method, (colour, marker) in chosen.items()}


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
