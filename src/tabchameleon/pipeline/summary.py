"""A study's summary, in Markdown that both of Prefect's web pages show alike."""

import re
from collections.abc import Collection, Iterable
from itertools import groupby

from tabchameleon.study.leaderboard import Row
from tabchameleon.study.profile import Ranking
from tabchameleon.study.provenance import title

PLAIN_WORD = re.compile(r"\(?([a-zA-Z0-9]+(['-][a-zA-Z0-9]+)*|[+-]?[0-9]+(\.[0-9]+)?%?|[=<])\)?[.,:;]?")
"""A word or number that means nothing to Markdown, and that no page turns into a link."""


def as_code(text: str) -> str:
    """A user's text stays text in a code span. Prefect's pages differ in how they read other escapes."""
    plain = " ".join(text.split()).replace("`", "'").replace("|", "¦")
    return plain if re.fullmatch(r"[a-zA-Z0-9 ]*", plain) else f"`{plain}`"


def as_prose(sentence: str) -> str:
    return " ".join(word if PLAIN_WORD.fullmatch(word) else as_code(word) for word in sentence.split())


def as_markdown(
    rows: Iterable[Row], ranking: Ranking, conclusion: Iterable[str] = (), yardsticks: Collection[str] = ()
) -> str:
    """The report's conclusion, and then a table for each contest, such as a mode."""
    lines = [f"{as_prose(sentence)}\n" for sentence in conclusion]
    for contest, own in groupby(rows, lambda row: ranking.contest(row.labels)):
        lines += [f"### {as_code(title(contest))}", ""] if contest else []
        lines += ["| Place | Method | Score | Mean | 95% interval | Mean rank |", "|--:|---|---|--:|---|--:|"]
        for row in own:
            name = as_code(title({key: value for key, value in row.labels.items() if key not in contest}))
            if row.labels["method"] in yardsticks:
                name += " (yardstick)"
            if row.score is None:
                lines.append(f"| | {name} | none | | | |")
                continue
            low, high = (row.metrics.get(f"{row.score}_{end}") for end in ("low", "high"))
            interval = "" if low is None else f"{low:.3f} to {high:.3f}"
            score, mean, rank = (
                as_code(row.score.removeprefix("mean_")),
                row.metrics[row.score],
                row.metrics["mean_rank"],
            )
            lines.append(f"| {row.place} | {name} | {score} | {mean:.3f} | {interval} | {rank:.2f} |")
        lines.append("")
    return "\n".join(lines)
