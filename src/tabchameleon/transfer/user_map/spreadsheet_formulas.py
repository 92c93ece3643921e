"""Formulas as they are typed in a spreadsheet. What a stored formula means is fixed, so text is rewritten."""

import re

from tabchameleon.stored.operators.formulas import MAX_CHARACTERS

_LITERAL = re.compile(r"""`[^`]*`|"[^"]*"|'[^']*'""")
_ROUND = re.compile(r"\bround\s*\(", re.IGNORECASE)
SURPRISES = {
    r"\b(?!log)[Ll][Oo][Gg]\s*\(": "LOG is the natural logarithm here. Write ln or log10.",
    r"%\s*[+-]": "% is a remainder here, not a percentage. For 10%, write 0.1.",
    r"(?:^|[=(,*/])\s*-\s*[\w.]+\s*(?:\^|\*\*)": "-x ^ 2 is -(x ^ 2) here. Add brackets.",
}


def rewritten(text: str) -> str:
    """With `ln` and `round(x, digits)` in terms of what a stored formula has.

    >>> rewritten("ROUND(ln(value), 2)")
    '(round((log(value)) * 1e2) / 1e2)'
    """
    if len(text) > MAX_CHARACTERS:
        return text  # to be refused
    for found in reversed(list(re.finditer(r"\bln(?=\s*\()", _masked(text), re.IGNORECASE))):
        text = f"{text[: found.start()]}log{text[found.end() :]}"
    for found in reversed(list(_ROUND.finditer(_masked(text)))):  # the innermost first
        masked, depth = _masked(text), 0
        for at in range(found.end(), len(masked)):
            digits = re.match(r"[,;]\s*(-?\d\d?)\s*\)", masked[at:]) if depth == 0 else None
            if digits:
                inner, power = text[found.end() : at], f"1e{digits[1]}"
                rounded = f"(round(({inner}) * {power}) / {power})"
                text = text[: found.start()] + rounded + text[at + digits.end() :]
            depth += (masked[at] == "(") - (masked[at] == ")")
            if digits or depth < 0:
                break
    return text


def surprises(text: str) -> list[str]:
    """Sentences on the parts that a spreadsheet would work out differently."""
    return [sentence for pattern, sentence in SURPRISES.items() if re.search(pattern, _masked(text))]


def _masked(text: str) -> str:
    """Of the same length, with nothing to be found in names and words that are quoted."""
    return _LITERAL.sub(lambda literal: "_" * len(literal[0]), text)
