"""The manual's generated tables, and the figures in its sentences, are those of reports/published/.

UPDATE_DOCS=1 rewrites both. A sentence is known by its words: after rewording one, reword it here.
"""

import os
import re

import pytest

from tests.support.generated import GENERATORS, MODES, accuracies, report_table
from tests.support.manual import PAGES, ROOT, text_of

README, STUDIES = "README.md", "docs/research/results.md"
GENERATED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
FIGURE = r"(?<![\w.])[-+]?(?:\d+\.\d+%?|\d+%)"


def errors_from_the_paper():
    summaries = (report_table(f"paper/{mode}/published_summary.csv") for mode in MODES.values())
    return [summary["absolute error"].mean() for summary in summaries]


def share_of_the_gap():
    means = accuracies("paper", "no_split").mean()
    return [(means["chameleon"] - means["pad"]) / (means["oracle"] - means["pad"])]


def gain_from_missing_codes():
    return report_table("benchmarks/missing_codes.csv").loc[["mean", "sem"], "0"]


SENTENCES = {
    "unasked gains only # ± #": ("docs/research/training.md", gain_from_missing_codes),
    "paper's by # on average, and by #": (README, errors_from_the_paper),
    "accuracies is # in No-Split and # in Split": (STUDIES, errors_from_the_paper),
    "it closes # of the gap": (STUDIES, share_of_the_gap),
}


def regenerated(text):
    return GENERATED.sub(lambda found: "\n".join([found[1], *_blocks(found[2]), found[3]]), text)


def _blocks(name):
    return (f"{block}\n" for block in GENERATORS[name]())


def like(shown, value):
    """`value` with the digits, sign and unit of the figure that is shown."""
    unit, digits = "%" * shown.endswith("%"), len(shown.rstrip("%").partition(".")[2])
    return f"{value * (100 if unit else 1):{'' if shown[0].isdigit() else '+'}.{digits}f}{unit}"


def corrected(text, words, values):
    """`words` has a # for each figure."""
    pattern = FIGURE.join(r"\s+".join(map(re.escape, part.split(" "))) for part in words.split("#"))
    found = re.search(pattern, text)
    assert found, f"No sentence says {words!r}, with a figure for each #."
    values = iter(values)
    return text.replace(found[0], re.sub(FIGURE, lambda shown: like(shown[0], next(values)), found[0]))


def check(page, right):
    if os.environ.get("UPDATE_DOCS"):
        (ROOT / page).write_text(right, "utf-8")
    assert text_of(page).splitlines() == right.splitlines(), f"UPDATE_DOCS=1 corrects {page}."


@pytest.mark.parametrize("page", [page for page in PAGES if "<!-- generated" in text_of(page)])
def test_a_pages_generated_tables_are_current(page):
    text = text_of(page)
    assert len(GENERATED.findall(text)) == text.count("<!-- generated") == text.count("<!-- end -->")
    check(page, regenerated(text))


@pytest.mark.parametrize("words", SENTENCES)
def test_a_sentence_has_the_published_figures(words):
    page, truth = SENTENCES[words]
    check(page, corrected(text_of(page), words, truth()))


def test_a_changed_figure_is_put_right():
    right = f"{accuracies('paper', 'split')['oracle'].mean():.3f}"
    wrong = text_of(STUDIES).replace(right, "0.999")
    assert wrong != regenerated(wrong) == text_of(STUDIES)
    assert corrected("It gains\n+0.10, in 7%.", "gains #, in #", [-0.2, 0.05]) == "It gains\n-0.20, in 5%."
