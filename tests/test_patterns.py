"""Regular expressions that every supported Python reads alike."""

import ast
import re
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "src"
POSSESSIVE_GROUP = re.compile(r"(?<!\\)\)([*+?]|\{[\d,]+\})\+")


def test_no_group_is_repeated_possessively():
    """Python 3.11.0 to 3.11.4 match too much with (?:...)*+ (CPython's bug 106052). (?>(?:...)*) is safe."""
    assert POSSESSIVE_GROUP.search("(?:(?!->)[^,;])*+")
    found = [
        f"{path.relative_to(SOURCE)}:{node.lineno}"
        for path in SOURCE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant) and POSSESSIVE_GROUP.search(str(node.value))
    ]
    assert not found
