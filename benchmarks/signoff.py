"""Whether what a model says of itself is true, at every site of the catalogue.

    CHAMELEON_DATA_MIRROR=... python benchmarks/signoff.py --out reports/published/signoff

Each site is left out in turn, with constants that were fitted without its family. A figure's true value is
the model's on up to 10,000 other rows, by scikit-learn and SciPy. The arms are:

    true        the site as it is
    flags       only its flags and categories: the columns with at most 12 values
    permuted    with the labels shuffled, so that no model can beat chance
    suggested   the 20 rows that `suggest` chooses, in place of 20 random ones
"""

import argparse
import time
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from scipy.stats import spearmanr
from sklearn.metrics import mean_absolute_error, recall_score, roc_auc_score
from threadpoolctl import threadpool_limits

from tabchameleon import ChameleonClassifier, ChameleonRegressor, Prior
from tabchameleon.records import Array
from tabchameleon.study.sites.catalogue.building import catalogue_family
from tabchameleon.study.sites.catalogue.entries import family_names
from tabchameleon.study.sites.loading import PUBLISHED_FAMILY
from tabchameleon.tables.columns import FEW_VALUES
from tabchameleon.transfer import folds
from tabchameleon.transfer.quality.odd_sources import source_warnings
from tabchameleon.transfer.quality.unlabelled import LINES, Line, matched_spread
from tabchameleon.transfer.report.page import headline
from tabchameleon.transfer.settings import TransferSettings
from tabchameleon.validation.drawing import Draw, draw, most_labels
from tabchameleon.validation.family import Family, Site

FEW, MANY, MOST = 20, 100, 1000
TRUTH_ROWS = 10_000
"""On no more rows than the labelled ones, a true value would err as much as the figure that it checks."""
SEED = 1
"""The rules for the intervals were chosen on the draws of seed 0."""
ARMS = {
    "true": (0, FEW, MANY, MOST),
    "flags": (0, FEW, MANY),
    "permuted": (FEW, MANY, MOST),
    "permuted flags": (MANY,),
}
CAUSES = {
    "copies": "of other rows",
    "oversampling": "SMOTE",
    "leak": "at the time of a prediction",
    "identifier": "number the rows",
    "target": "far from all other labels|of the labels are 0|No label is positive",
    "source": "copy of the source",
}
"""The checks of a fit, by words of their warnings."""
Row = dict[str, Any]


def own_prior(site: Site, family: Family, cache: Path | None) -> Prior:
    path = cache and cache / f"{family.name}.{site.name}.prior"
    if path and path.exists():
        return Prior.load(path)
    prior = Prior.learn([(site.features, site.target)], task=family.task, names=[site.name])
    if path:
        prior.save(path)
    return prior


def fit(prior: Prior, site: Site, labelled: Array, others: Array, settings: TransferSettings) -> Any:
    model = (ChameleonClassifier if site.classes else ChameleonRegressor)(prior, settings=settings)
    if not len(labelled):
        return model.fit(site.features.iloc[others], None)
    return model.fit(site.features.iloc[labelled], site.target[labelled], site.features.iloc[others])


def truths(model: Any, site: Site, scored: Array) -> dict[str, float]:
    """By other code than the model's own."""
    rows, truth = site.features.iloc[scored], site.target[scored]
    if not site.classes:
        predicted = model.predict(rows)
        ordered = spearmanr(predicted, truth).statistic if np.ptp(predicted) else 0.0
        return {"mae": mean_absolute_error(truth, predicted), "spearman": ordered}
    probabilities, classes = model.predict_proba(rows), model.classes_
    areas = [
        roc_auc_score(truth == own, probabilities[:, k]) for k, own in enumerate(classes) if own in truth
    ]
    recalls = recall_score(truth, classes[probabilities.argmax(axis=1)], labels=classes, average=None)
    if len(classes) > 2:
        return {"auc": float(np.mean(areas)), "balanced_accuracy": recalls.mean()}
    return {"auc": float(np.mean(areas)), "specificity": recalls[0], "sensitivity": recalls[1]}


def judged(model: Any, site: Site, scored: Array) -> Iterator[Row]:
    """A row for each metric."""
    stated, heard = model.performance_, pd.Series(model.fitted_.checks.warnings, dtype=str)
    causes = " ".join(cause for cause, words in CAUSES.items() if heard.str.contains(words).any())
    claimed = "orders this site's rows better" in headline(replace(stated, warning=""))
    for metric, truth in truths(model, site, scored).items():
        row = {"metric": metric, "truth": truth, "warned": causes, "claimed": claimed}
        if not stated.rows:
            row |= {
                "spread": matched_spread(model.fitted_),
                "sources": pd.Series(stated.sites, dtype=float).mean(),
            }
        if found := stated.metrics.get(metric):
            unit = truth if metric == "mae" else 1  # its units differ between sites
            row |= {
                "covered": float(found.low <= truth <= found.high),
                "width": (found.high - found.low) / unit,
            }
            row["bias"] = (found.estimate - truth) / unit
        yield row


def variant(site: Site, arm: str, number: int) -> Site:
    if "flags" in arm:
        site = replace(site, features=site.features.loc[:, site.features.nunique().between(2, FEW_VALUES)])
    if "permuted" in arm:
        site = replace(
            site, target=np.random.default_rng([SEED, number, len(site.target)]).permutation(site.target)
        )
    return site


def other_rows(site: Site, drawn: Draw) -> Array:
    """The draw's scored rows, which have every class, and further rows that are not labelled."""
    further = np.setdiff1d(np.arange(len(site.target)), np.r_[drawn.labelled, drawn.scored])
    return np.r_[drawn.scored, np.random.default_rng(SEED).permutation(further)][:TRUTH_ROWS]


def trials(
    site: Site, prior: Prior, settings: TransferSettings, draws: int, development: bool
) -> Iterator[Row]:
    for arm, counts in ARMS.items():
        for labels in counts:
            for number in range(draws if 0 < labels < MOST else 1):
                own = variant(site, arm, number)
                if not own.features.shape[1] or labels > max(most_labels(own), MANY):
                    continue
                drawn = draw(own, labels, SEED, number, development)
                model = fit(prior, own, drawn.labelled, drawn.scored, settings)
                others = other_rows(own, drawn)
                rows = list(judged(model, own, others))
                plain = rows
                if "copies" in rows[0]["warned"]:  # what the intervals would be if copies were not sought
                    with mock.patch.object(
                        folds, "with_copies", lambda *given: (pd.factorize(given[3])[0], "")
                    ):
                        alone = fit(prior, own, drawn.labelled, drawn.scored, settings)
                    plain = list(judged(alone, own, others))
                cell = {"arm": arm, "labels": labels, "draw": number}
                yield from (
                    a | cell | {"plain_width": b.get("width")} for a, b in zip(rows, plain, strict=True)
                )
                if (arm, labels) == ("true", 0):
                    yield from suggested(model, prior, own, drawn.scored, settings)


def suggested(model: Any, prior: Prior, site: Site, rows: Array, settings: TransferSettings) -> Iterator[Row]:
    """Half of each class's rows are offered, and the others are scored."""
    ordered = rows[np.argsort(site.target[rows], kind="stable")] if site.classes else rows
    offered, scored = np.sort(ordered[1::2]), ordered[::2]
    chosen = offered[model.suggest(site.features.iloc[offered], FEW)]
    for row in judged(fit(prior, site, chosen, np.setdiff1d(rows, chosen), settings), site, scored):
        yield row | {"arm": "suggested", "labels": FEW, "draw": 0}


def measure(family: Family, draws: int, development: bool, cache: Path | None) -> Iterator[Row]:
    settings = TransferSettings(without=family.name)
    own = {site.name: own_prior(site, family, cache) for site in family.sites}
    for site in family.sites:
        prior = Prior.combine([own[source.name] for source in family.sources(site)], settings=settings)
        facts = {
            "family": family.name,
            "site": site.name,
            "sources_warned": bool(source_warnings(prior.sources)),
        }
        yield from (facts | row for row in trials(site, prior, settings, draws, development))


def refitted(line: Line, trials: pd.DataFrame) -> Line:
    """The weights by least squares, and the errors' size by a line through their absolute values."""
    trials = trials.dropna(subset="sources")
    truth, known = (
        line.probit(trials["truth"]),
        np.column_stack([trials["spread"], line.probit(trials["sources"])]),
    )
    weights = np.linalg.lstsq(known, truth)[0]
    growth, error = np.polyfit(
        np.abs(known @ weights), np.abs(truth - known @ weights) * np.sqrt(np.pi / 2), 1
    )
    return replace(line, spread=weights[0], sources=weights[1], error=error, growth=growth)


def held_out_forecasts(results: pd.DataFrame) -> Iterator[Row]:
    """The package's line was fitted on these families. Here each gets one that was fitted without it."""
    for line in LINES.values():
        own = results[(results["labels"] == 0) & (results["metric"] == line.metric)].dropna(subset="spread")
        if own["family"].nunique() < 3:
            continue
        print("Fitted on all families:", refitted(line, own))
        for row in own.to_dict("records"):
            among = None if pd.isna(row["sources"]) else row["sources"]
            found = refitted(line, own[own["family"] != row["family"]]).expected(row["spread"], among)
            row |= {
                "arm": f"{row['arm']}, line refitted",
                "covered": float(found.low <= row["truth"] <= found.high),
            }
            yield row | {
                "width": found.high - found.low,
                "bias": found.estimate - row["truth"],
                "plain_width": None,
            }


def summary(results: pd.DataFrame) -> pd.DataFrame:
    """Every fit counts equally."""
    results = pd.concat([results, pd.DataFrame(held_out_forecasts(results))]).astype({"plain_width": float})
    keys = ["arm", "labels", "metric"]
    cells = results.assign(warned=results["warned"].fillna("") != "").groupby(keys)
    means = cells[["covered", "bias", "width", "plain_width", "claimed", "warned"]].mean()
    return pd.concat(
        [cells.size().rename("fits"), cells["covered"].count().rename("intervals"), means], axis=1
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--draws", type=int, default=1, help="of 20 and of 100 labels; the others have one")
    parser.add_argument("--families", nargs="+", help="all by default")
    parser.add_argument("--cache", type=Path, metavar="DIR", help="keeps each site's prior")
    parser.add_argument("--development", action="store_true", help="the random stream that tuning may use")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", required=True, help="gets trials.csv and summary.csv"
    )
    given, rows = parser.parse_args(), list[Row]()
    given.out.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore", UserWarning)
    with threadpool_limits(1):
        for name in given.families or [name for name in family_names() if name != PUBLISHED_FAMILY]:
            rows += measure(catalogue_family(name), given.draws, given.development, given.cache)
            print(f"{name}: {time.process_time():.0f} CPU seconds so far", flush=True)
            pd.DataFrame(rows).to_csv(given.out / "trials.csv", index=False, float_format="%.4g")
    table = summary(pd.read_csv(given.out / "trials.csv"))
    table.to_csv(given.out / "summary.csv", float_format="%.4g")
    print(table.to_string(float_format="{:.3f}".format, na_rep=""))


if __name__ == "__main__":
    main()
