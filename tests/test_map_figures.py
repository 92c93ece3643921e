"""The figures in the page on maps are those that the benchmarks printed."""

import re

from tests.support.manual import PUBLISHED, text_of


def test_the_page_on_maps_has_the_published_figures():
    page = " ".join(text_of("docs/guide/maps.md").split())
    conversions, review = (
        (PUBLISHED / f"benchmarks/{name}.txt").read_text() for name in ("conversions", "review")
    )
    factors, _, _, pairs, applied = re.findall(r": (\d+ of \d+) ", conversions)
    helped, full, first = re.search(
        r"helps (\d+ of \d+) families, by (\S+)\.\n.*?give (\S+)", review
    ).groups()
    assert f"{factors} unit factors and {pairs} code pairs were right. That is {applied} true pairs" in page
    assert (
        f"helped {helped} families, by {full} on average. The first five answers gave {first} there" in page
    )
    words, encoder = re.findall(
        r"(\d+) of (\d+) .* 0 wrong", (PUBLISHED / "benchmarks/category_words.txt").read_text()
    )
    more = int(encoder[0]) - int(words[0])
    assert (
        f"{words[0]} of {words[1]} worded categories, and an encoder guesses {more} more, none wrongly"
        in page
    )
    assert f"Over all families the gain was {review.split()[-1]}" in page
