"""What the review page's first answers gain with no labels, against answering all of its questions.

    python benchmarks/review.py [--sources-reviewed] [--development] [FAMILY ...]

Each site of the catalogue is adapted to summaries of its family's other sites, and the page's questions are
answered in their order from the true maps and values. Only answers that the page offers are given. The score
is the AUC, or the rank correlation, on up to 1,000 rows. Families count equally.
"""

import argparse
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from conversions import MOST_SOURCE_ROWS, adapted, families, summary_of

from tabchameleon import Prior
from tabchameleon.tables.codes import read_pairs, write_pairs
from tabchameleon.tables.schema import RawTable, Schema
from tabchameleon.transfer.review_page.questions import questions, strengths, that_matter
from tabchameleon.transfer.summary import ColumnSummary, summaries_of
from tabchameleon.transfer.user_map.rules import NO_COLUMN
from tabchameleon.validation.drawing import draw
from tabchameleon.validation.family import Family, Site
from tabchameleon.validation.meaning import Meaning
from tabchameleon.validation.scoring import Answer, in_class_order, question, scores, spearman

FIRST = 5
HELPS = 0.005
"""A smaller gain is noise."""
Line = dict[str, object]


@dataclass(frozen=True)
class Reviewer:
    """Knows a family's true map and values."""

    family: Family

    @cached_property
    def summaries(self) -> dict[tuple[str, str], ColumnSummary]:
        tables = {site.name: RawTable.of(site.features) for site in self.family.sites}
        return {
            (name, str(summary.column.name)): summary
            for name, table in tables.items()
            for summary in summaries_of(table, Schema.infer(table), {})
        }

    def concept(self, site: str, column: str) -> str | None:
        return self.family.true_map.get(site, {}).get(column) if (site, column) in self.summaries else None

    def meaning(self, site: str, column: str) -> Meaning:
        return self.family.true_values.get(site, {}).get(self.concept(site, column) or "") or Meaning()

    def line(self, ours: tuple[str, str], theirs: tuple[str, str], match: object) -> Line:
        """Each side is a site and its column."""
        conversion = "" if ours == theirs else self.conversion(ours, theirs)
        return {"match": match, "conversion": conversion, "missing": self.meaning(*ours).missing}

    def conversion(self, ours: tuple[str, str], theirs: tuple[str, str]) -> str:
        (a, own), (b, other) = ((self.summaries[side], self.meaning(*side)) for side in (ours, theirs))
        partner = {word: code for code, word in reversed(other.shared_words.items()) if code in b.words}
        pairs = {code: partner.get(own.shared_words.get(code, ""), "") for code in a.words}
        if a.discrete and b.discrete and len(set(pairs.values()) - {""}) > 1:
            return write_pairs((code, to) for code, to in pairs.items() if code not in own.missing)
        if own.unit and (own.unit, own.direction) == (other.unit, other.direction) and not a.column.worded:
            scale, shift = own.scale / other.scale, (own.shift - other.shift) / other.scale
            return (
                ""
                if b.column.worded
                else "value"
                if (scale, shift) == (1, 0)
                else f"value * {scale} + {shift}"
            )
        direction = _direction(a, own) * _direction(b, other)
        return "ranks" if direction > 0 else "reversed" if direction < 0 else _step_by_step(a, own, b, other)

    def reviewed_prior(self, sources: list[Site]) -> Prior:
        """Each column has its concept's name, and the units and codes of the first source that has it."""
        first: dict[str, tuple[str, str]] = {}
        maps, tables = [], []
        for site in sorted(sources, key=lambda site: -len(site.target)):
            lines = {}
            for column in map(str, site.features):
                concept = self.concept(site.name, column)
                ours = site.name, column
                lines[column] = concept and self.line(ours, first.setdefault(concept, ours), concept)
            maps.append(lines)
            rows = site.features.sample(min(len(site.features), MOST_SOURCE_ROWS), random_state=0)
            tables.append((site, rows))
        return Prior.learn(
            [
                (_with_every_code(site, rows), site.target[_with_every_code(site, rows).index])
                for site, rows in tables
            ],
            task=self.family.task,
            names=[site.name for site, _ in tables],
            descriptions=[site.descriptions for site, _ in tables],
            column_maps=maps,
            summary_only=True,
        )

    def answers(self, site: str, prior: Prior, alignment: pd.DataFrame) -> tuple[list[Line | None], int]:
        """The map's line for each question that is put, or None if it is skipped. Also how many matter."""
        strength, origins = strengths(prior.sources), prior.origins
        theirs = {name: (own[0][0], str(own[0][1])) for name, own in origins.items()}
        concepts = {name: self.concept(*own) for name, own in theirs.items()}
        ours = {name: self.concept(site, name) for name in alignment["column"]}
        asked, lines = questions(alignment, strength), list[Line | None]()
        for own in asked:
            column, match = own.column, own.match
            answered, taken = ({line[field] for line in lines if line} for field in ("column", "match"))
            if column in answered or (column is None and match in taken):
                continue  # the page passes over what an earlier answer has settled
            if column is None:
                fits = [name for name, concept in ours.items() if concept and concept == concepts[match]]
                column = next((name for name in fits if name not in answered), None)
                if column is None:  # the site lacks it, or its column has a match already
                    lines.append(None if fits else {"column": NO_COLUMN, "match": match})
                    continue
            else:
                fits = [name for name, concept in concepts.items() if concept and concept == ours[column]]
                free = [name for name in fits if name not in taken]
                match = match if match in free else max(free, key=strength.__getitem__, default=None)
            line = self.line((site, column), theirs[match], match) if match else {"match": None}
            lines.append(line | {"column": column})
        return lines, that_matter(own.value for own in asked)


def _direction(column: ColumnSummary, meaning: Meaning) -> float:
    """Whether the concept grows along the order in which the page shows the column. 0 if it has no order."""
    if column.positions is None:
        return 0
    amounts = meaning.amounts(column.words if column.discrete else column.values)
    known = ~np.isnan(amounts)
    return spearman(column.positions[known], amounts[known]) if known.sum() > 1 else 0


def _step_by_step(a: ColumnSummary, own: Meaning, b: ColumnSummary, other: Meaning) -> str:
    """Grades whose order no word shows: each is paired with the grade as far along the source's scale."""
    if not a.discrete or not (b.discrete or a.column.worded):
        return ""
    ours, theirs = (
        [
            word
            for _, word in sorted(
                pair for pair in zip(meaning.amounts(words), words, strict=True) if pair[0] == pair[0]
            )
        ]
        for meaning, words in ((own, a.words), (other, b.words))
    )
    if min(len(ours), len(theirs)) < 2:
        return ""
    places = np.linspace(0, len(theirs) - 1, len(ours)).round().astype(int)
    return write_pairs((word, theirs[place]) for word, place in zip(ours, places, strict=True))


def _with_every_code(site: Site, rows: pd.DataFrame) -> pd.DataFrame:
    """The sample, and a row of each rare code that it lacks, since a map may name only codes that occur."""
    few = [name for name in site.features if site.features[name].nunique() <= 64]
    firsts = {row for name in few for row in site.features[name].drop_duplicates().index}
    return site.features.loc[sorted({*rows.index, *firsts})] if len(rows) < len(site.features) else rows


def family_scores(family: Family, sources_reviewed: bool, development: bool) -> pd.DataFrame:
    reviewer, found = Reviewer(family), []
    summaries = {} if sources_reviewed else {site.name: summary_of(site) for site in family.sites}
    for site in family.sites:
        sources = family.sources(site)
        prior = (
            reviewer.reviewed_prior(sources)
            if sources_reviewed
            else Prior.combine(summaries[own.name] for own in sources)
        )
        drawn = draw(site, 0, seed=0, development=development)
        asked = question(site, drawn)
        models = {"none": adapted(prior, asked)}
        lines, matter = reviewer.answers(site.name, prior, models["none"].alignment_)
        for name, count in (("first", FIRST), ("matter", matter), ("all", len(lines))):
            models[name] = adapted(prior, asked, _map_for(asked.unlabelled, filter(None, lines[:count])))
        row = {"questions": len(lines), "that matter": matter}
        for name, model in models.items():
            values = (
                in_class_order(
                    model.predict_proba(asked.unlabelled), model.classes_.astype(str), asked.classes
                )
                if asked.classes
                else model.predict(asked.unlabelled)
            )
            measured = scores(Answer(values, order_only=True), site.target[drawn.scored], asked.classes)
            row[name] = measured["auc" if asked.classes else "spearman"]
        found.append(row)
    return pd.DataFrame(found)


def _map_for(rows: pd.DataFrame, lines: Iterable[Line]) -> pd.DataFrame:
    """The page offers only the codes that the rows have, and no column that is constant in them."""
    offered = []
    for line in lines:
        present = set(Meaning().words(rows[line["column"]]).dropna()) if line["column"] in rows else None
        if present and "->" in str(line.get("conversion")):
            pairs = [pair for pair in read_pairs(str(line["conversion"])) if pair[0] in present]
            line = line | {
                "conversion": write_pairs(pairs) if len({to for _, to in pairs} - {""}) > 1 else ""
            }
        if present is None or len(present) > 1:
            offered.append(line)
    return pd.DataFrame(offered, columns=["column", "match", "conversion", "missing"], dtype=object)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("family", nargs="*")
    parser.add_argument(
        "--sources-reviewed", action="store_true", help="learn the sources with their true maps"
    )
    parser.add_argument("--development", action="store_true", help="score other rows than the reported ones")
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    means = {
        family.name: family_scores(family, options.sources_reviewed, options.development).mean()
        for family in families(options.family)
    }
    table = pd.DataFrame(means).T
    print(table.round(3).to_string())
    gains = table[["first", "matter", "all"]].sub(table["none"], axis=0)
    helped, overall = gains[gains["all"] > HELPS], gains.mean()
    first, matter, full = helped.mean()
    print(f"\nA full review helps {len(helped)} of {len(gains)} families, by {full:.3f}.")
    print(f"The first {FIRST} answers give {first:.3f} there: {first / full:.0%} of that.")
    print(f"Those that the page says matter give {matter:.3f}: {matter / full:.0%}.")
    print(f"Over all families, {FIRST} answers gain {overall['first']:.3f}, and all {overall['all']:.3f}.")


if __name__ == "__main__":
    main()
