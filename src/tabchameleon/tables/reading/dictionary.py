"""A data dictionary: a table that describes another table's columns."""

import re
from pathlib import Path

from tabchameleon.errors import InputError
from tabchameleon.tables.names import listed
from tabchameleon.tables.reading.read import read_frame
from tabchameleon.tables.spreadsheet import unguard
from tabchameleon.tables.units import spelled_unit

# Headings without case, spaces or signs. The first that a dictionary has is taken.
NAMES = (
    *("column", "columnname", "variablefieldname", "variablename", "variable", "varname", "var"),
    *("fieldname", "field", "featurename", "feature", "attributename", "attribute", "name"),
)
DESCRIPTIONS = (
    *("description", "fieldlabel", "variablelabel", "varlabel", "variabledescription", "columndescription"),
    *("fielddescription", "label", "definition", "meaning", "question", "questiontext", "title", "desc"),
)
UNITS = (
    "unit",
    "units",
    "unitofmeasure",
    "measurementunit",
    "fieldnote",
)  # REDCap's users put it in the note


def read_descriptions(path: Path, encoding: str | None) -> dict[str, str]:
    """A unit that has a column of its own joins the description, in brackets."""
    frame = read_frame(path, verbatim=True, encoding=encoding).astype(object).fillna("")
    headings = {re.sub(r"[\W_]", "", str(heading).casefold()): heading for heading in reversed(frame.columns)}
    names, texts, units = (
        next((frame[headings[usual]].map(str).tolist() for usual in kind if usual in headings), None)
        for kind in (NAMES, DESCRIPTIONS, UNITS)
    )
    if names is None or (texts is None and units is None):
        raise InputError(
            f"{path} must have the columns 'column' and 'description' to serve as a dictionary. "
            f"It has {listed(list(frame), 8)}."
        )
    blank = [""] * len(names)
    described = {
        unguard(name): f"{text} ({unit})".strip() if spelled_unit(unit) else text
        for name, text, unit in zip(names, texts or blank, units or blank, strict=True)
    }
    return {name: text for name, text in described.items() if name and text}
