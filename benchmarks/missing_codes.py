"""What the model would gain if it took likely missing codes for missing without asking.

    python benchmarks/missing_codes.py

Each family that has such codes is scored twice, as it is and with them blanked at every site. The draws are
the development stream's, the priors are summaries, and the constants were fitted without the family.
"""

import warnings
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd
from conversions import families

from tabchameleon.transfer.missing_codes import missing_codes
from tabchameleon.validation.drawing import draws
from tabchameleon.validation.family import Family, Site
from tabchameleon.validation.methods.chameleon import ChameleonPlus
from tabchameleon.validation.scoring import question, scores

LABELS, DRAWS = (0, 20, 100), 2


def blanked(site: Site) -> Site:
    numbers = site.features.apply(pd.to_numeric, errors="coerce").astype(float)
    is_code = numbers.apply(lambda column: column.isin(missing_codes(column.to_numpy())))
    return replace(site, features=site.features.mask(is_code)) if is_code.any(axis=None) else site


def mean_scores(family: Family) -> pd.Series:
    """By the number of labels: the mean AUC or rank correlation."""
    method = ChameleonPlus(summary_only=True).without(family.name)
    learned = {site.name: method.learn(site) for site in family.sites}

    def of_draws() -> Iterator[tuple[int, float]]:
        for site in family.sites:
            predict = method.predictor(method.combine([learned[own.name] for own in family.sources(site)]))
            for labels in LABELS:
                for drawn in draws(site, labels, 0, DRAWS, development=True):
                    found = scores(predict(question(site, drawn)), site.target[drawn.scored], site.classes)
                    yield labels, found["auc" if site.classes else "spearman"]

    return pd.DataFrame(of_draws(), columns=["labels", "score"]).groupby("labels").score.mean()


def main() -> None:
    warnings.simplefilter("ignore", UserWarning)
    gains = {}
    for family in families():
        sites = tuple(map(blanked, family.sites))
        if any(new is not old for new, old in zip(sites, family.sites, strict=True)):
            gains[family.name] = mean_scores(replace(family, sites=sites)) - mean_scores(family)
    table = pd.DataFrame(gains).T
    print(pd.concat([table, table.agg(["mean", "sem"])]).round(4).rename_axis("family").to_csv(), end="")


if __name__ == "__main__":
    main()
