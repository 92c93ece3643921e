"""The README and docs/, as Markdown's parser sees them."""

import re
from pathlib import Path

import pandas as pd
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PUBLISHED = ROOT / "reports" / "published"
PAGES = ["README.md", "CONTRIBUTING.md"]
PAGES += sorted(path.relative_to(ROOT).as_posix() for path in (ROOT / "docs").rglob("*.md"))


def text_of(page):
    return (ROOT / page).read_text("utf-8")


def _tokens(text):
    return MarkdownIt().enable("table").parse(text)


def _plain(inline):
    return "".join(child.content for child in inline.children)


def blocks(text):
    """Each fenced block's language and content."""
    return [(token.info, token.content) for token in _tokens(text) if token.type == "fence"]


def links(text):
    children = (child for token in _tokens(text) for child in token.children or ())
    return [url for child in children if (url := child.attrGet("href") or child.attrGet("src"))]


def anchors(text):
    """As GitHub makes them from headings."""
    tokens = _tokens(text)
    headings = (_plain(tokens[n + 1]) for n, token in enumerate(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def documented(language, containing):
    """The one block of the researcher's guide that has this text."""
    texts = (text_of(page) for page in PAGES if page.startswith("docs/research/"))
    (found,) = (
        code for text in texts for kind, code in blocks(text) if kind == language and containing in code
    )
    return found


def markdown_table(header, rows, alignment="---"):
    rule = "|---|" + f"{alignment}|" * (len(header) - 1)
    first, *others = (f"| {' | '.join(row)} |" for row in [header, *rows])
    return "\n".join([first, rule, *others])


def figures(corner, frame):
    """A data frame as a table, with three decimals."""

    def text(cell):
        return "" if pd.isna(cell) else cell if isinstance(cell, str) else f"{cell:.3f}"

    rows = ([name, *map(text, cells)] for name, cells in frame.iterrows())
    return markdown_table([corner, *frame], rows, "--:")
