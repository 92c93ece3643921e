"""How many of the units and code pairs that are applied with no warning are right, by the true values.

    python benchmarks/conversions.py [--labels 0] [--list]

Each site of the catalogue is adapted once, to summaries of the other sites of its family. Only right matches
count. A column is "quiet" if the map has no doubt about its conversion.
"""

import argparse
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tabchameleon import ChameleonClassifier, ChameleonRegressor, Prior
from tabchameleon.study.sites.catalogue.building import catalogue_family
from tabchameleon.study.sites.catalogue.entries import family_names
from tabchameleon.tables.units import unit_in_name
from tabchameleon.transfer.estimators import ChameleonEstimator
from tabchameleon.validation.conversions import conversion_counts
from tabchameleon.validation.drawing import draw
from tabchameleon.validation.family import Family, Site
from tabchameleon.validation.scoring import Match, Question, question

MOST_SOURCE_ROWS = 5000


def families(names: list[str] | None = None) -> Iterator[Family]:
    return map(catalogue_family, names or [name for name in family_names() if name != "hdp28"])


def summary_of(site: Site) -> Prior:
    rows = site.features.sample(min(len(site.features), MOST_SOURCE_ROWS), random_state=0)
    table = (rows, site.target[rows.index])
    return Prior.learn(
        [table], task=site.task, names=[site.name], descriptions=[site.descriptions], summary_only=True
    )


def adapted(prior: Prior, asked: Question, column_map: object = None) -> ChameleonEstimator:
    model = (ChameleonClassifier if asked.classes else ChameleonRegressor)(prior)
    data = (asked.rows, asked.target, asked.unlabelled) if len(asked.rows) else (asked.unlabelled, None, None)
    return model.fit(*data, column_map, descriptions=asked.descriptions)


def counts_of(family: Family, labels: int, show: bool) -> Counter[str]:
    counts, summaries = Counter[str](), {site.name: summary_of(site) for site in family.sites}
    for site in family.sites:
        prior = Prior.combine(summaries[source.name] for source in family.sources(site))
        asked = question(site, draw(site, labels, seed=0))
        model = adapted(prior, asked)
        matched = [row for row in model.fitted_.findings.pairings if row.match is not None]
        shared = model.harmonise(asked.unlabelled) if matched else None
        for row in matched:
            source, column = prior.origins[row.match][0]
            by_rank = row.conversion.kind in ("ranks", "reversed")
            match = Match(str(row.column), source, str(column), 1.0, shared[row.match].copy, by_rank)
            found = conversion_counts(
                [match], asked.unlabelled, site.name, family.true_map, family.true_values
            )
            is_quiet = all(doubt.endswith("missing") for doubt in row.doubts)
            kinds = [
                "all",
                *["quiet"] * is_quiet,
                *["factor"] * (is_quiet and row.conversion.kind == "rescaled"),
            ]
            kinds += ["named"] * all(unit_in_name(str(name)) for name in (row.column, column))
            for verdict, count in found.items():
                topic = verdict.replace("same_unit", "units").replace("other_unit", "units")
                counts.update({f"{kind}/{topic}": count for kind in kinds})
                if show and is_quiet and verdict.endswith("wrong"):
                    print(f"  {verdict}: {site.name} {row.column} as {source} {column}, {row.conversion}")
    return counts


def labels_read_backwards(draws: int = 40) -> int:
    """In how many draws of 20 labels Tehran's `Cad` is paired with the other hospitals' 0, for health."""
    family = catalogue_family("coronary_angiography")
    site = next(site for site in family.sites if site.name == "tehran")
    numbered = [replace(own, target=np.where(own.target == "yes", "1", "0")) for own in family.sources(site)]
    prior = Prior.learn([(own.features, own.target) for own in numbered])
    site = replace(site, target=np.where(site.target == "yes", "Cad", "Normal"))
    models = (adapted(prior, question(site, draw(site, 20, 0, number))) for number in range(draws))
    return sum(model.label_map_["Cad"] != "1" for model in models)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--labels", type=int, default=0)
    parser.add_argument("--list", action="store_true", help="name each wrong conversion")
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    counts = sum((counts_of(family, options.labels, options.list) for family in families()), Counter[str]())

    def total(prefix: str, verdicts: tuple[str, ...] = ("right", "wrong", "open")) -> int:
        return sum(counts[f"{prefix}/{verdict}"] for verdict in verdicts)

    answered = ("right", "wrong")
    for title, right, among in (
        ("Factors other than 1 with no warning, right", "factor/units", total("factor/units", answered)),
        ("Units with no warning, 1 included, right", "quiet/units", total("quiet/units", answered)),
        ("Units that both headers name, applied", "named/units", total("named/units")),
        ("Code pairs with no warning, right", "quiet/codes", total("quiet/codes", answered)),
        ("True code pairs, applied with no warning", "quiet/codes", total("all/codes")),
    ):
        print(
            f"{title}: {counts[f'{right}/right']} of {among} ({counts[f'{right}/right'] / (among or 1):.1%})"
        )
    print(f"Draws of 40 in which Tehran's Cad is read as health: {labels_read_backwards()}")


if __name__ == "__main__":
    main()
