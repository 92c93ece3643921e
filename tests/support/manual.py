"""The README and docs/, as Markdown's parser sees them."""

import re
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))]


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


def tables(text):
    """Each as rows of cells without their markup, the header first."""
    found, inside = [], False
    for token in _tokens(text):
        if token.type in ("table_open", "table_close"):
            inside = token.type == "table_open"
            found += [[]] * inside
        elif token.type == "tr_open":
            found[-1].append([])
        elif inside and token.type == "inline":
            found[-1][-1].append(_plain(token))
    return found
