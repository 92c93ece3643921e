"""How many more categories a sentence encoder pairs than their words alone do, and how many of those rightly.

    python benchmarks/category_words.py

It takes every two columns of a family that the true map joins, if their categories are words.
"""

import warnings
from collections import Counter
from itertools import permutations

from conversions import families, summary_of

from tabchameleon.transfer.matching.categories import pair_categories
from tabchameleon.transfer.matching.meanings import category_cosines
from tabchameleon.transfer.summary import ColumnSummary
from tabchameleon.validation.family import Family

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
Worded = dict[str, tuple[ColumnSummary, list[str | None]]]
"""By concept: a site's column, and the true meaning of each of its categories."""


def worded_columns(family: Family) -> list[Worded]:
    sites = []
    for site in family.sites:
        concepts, meanings = (known.get(site.name, {}) for known in (family.true_map, family.true_values))
        found: Worded = {}
        for column in summary_of(site).sources.parts[0].summary.columns:
            meaning = meanings.get(concept := concepts.get(str(column.column.name), ""))
            if column.has_words and meaning and meaning.certain and meaning.shared_words:
                found[concept] = column, [meaning.shared_words.get(word) for word in column.words]
        sites.append(found)
    return sites


def main() -> None:
    warnings.simplefilter("ignore", UserWarning)
    counts = Counter[str]()
    for family in families():
        for site, source in permutations(worded_columns(family), 2):
            for concept in site.keys() & source.keys():
                (ours, true), (theirs, offered) = site[concept], source[concept]
                counts["true"] += sum(word is not None and word in offered for word in true)
                for way, cosines in (("words", None), ("encoder", category_cosines(ours, theirs, ENCODER))):
                    paired = pair_categories(ours, theirs, cosines)
                    for i, k in (paired.known | paired.guessed).items():
                        counts[way + ("/right" if true[i] and true[i] == offered[k] else "/wrong")] += 1
    for way, title in (("words", "By words"), ("encoder", "With the encoder")):
        right, wrong = counts[f"{way}/right"], counts[f"{way}/wrong"]
        print(f"{title}: {right} of {counts['true']} true pairs, and {wrong} wrong ones")


if __name__ == "__main__":
    main()
