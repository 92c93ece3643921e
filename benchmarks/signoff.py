"""Whether what a model says of itself is true, on the protocol of the `sites` study.

    CHAMELEON_DATA_MIRROR=... python benchmarks/signoff.py [--draws 3] [--cache DIR] [--development]

Each site is left out in turn, with the constants that were fitted without its family. The true value of a
metric is the model's on up to 1,000 other rows. Means are over draws, then sites, then families.
"""

import argparse
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import mean_absolute_error, recall_score
from threadpoolctl import threadpool_limits

from tabchameleon import ChameleonClassifier, ChameleonRegressor, Prior
from tabchameleon.records import Array
from tabchameleon.study.sites.loading import mirror_families, mirror_family
from tabchameleon.transfer.quality.left_out import left_out_figures
from tabchameleon.transfer.settings import TransferSettings
from tabchameleon.validation.drawing import draw
from tabchameleon.validation.family import Family, Site
from tabchameleon.validation.scoring import auc, spearman

FEW, MANY = 20, 100
Row = dict[str, Any]


def own_prior(site: Site, family: Family, summary_only: bool, cache: Path | None) -> Prior:
    path = cache / f"{site.name}.prior" if cache and not summary_only else None
    if path and path.exists():
        return Prior.load(path)
    prior = Prior.learn(
        [(site.features, site.target)], task=family.task, names=[site.name], summary_only=summary_only
    )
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
        return {"mae": mean_absolute_error(truth, predicted), "spearman": spearman(predicted, truth)}
    probabilities = model.predict_proba(rows)
    predicted = model.classes_[probabilities.argmax(axis=1)]
    specificity, sensitivity = recall_score(truth, predicted, labels=model.classes_, average=None)
    ordered = auc(probabilities[:, 1], truth == model.classes_[1])
    return {"auc": ordered, "sensitivity": sensitivity, "specificity": specificity}


def halves(site: Site, rows: Array) -> tuple[Array, Array]:
    """Each with half of every class."""
    ordered = rows[np.argsort(site.target[rows], kind="stable")] if site.classes else rows
    return np.sort(ordered[1::2]), ordered[::2]


def trials(
    site: Site, priors: dict[str, Prior], settings: TransferSettings, draws: int, development: bool
) -> Iterator[Row]:
    def trial(arm: str, labels: int, number: int, model: Any, scored: Array) -> Iterator[Row]:
        stated = {} if arm == "summaries" else model.performance_.metrics
        for metric, truth in truths(model, site, scored).items():
            row = {"arm": arm, "labels": labels, "draw": number, "metric": metric, "truth": truth}
            if found := stated.get(metric):
                row |= {"covered": float(found.low <= truth <= found.high), "bias": found.estimate - truth}
                row["width"] = found.high - found.low
                if metric == "mae":  # units differ between sites
                    row |= {"bias": row["bias"] / truth, "width": row["width"] / truth}
            yield row

    for labels in (0, FEW, MANY):
        for number in range(draws if labels else 1):
            drawn = draw(site, labels, 0, number, development)
            usual = fit(priors["rows"], site, drawn.labelled, drawn.scored, settings)
            yield from trial("random", labels, number, usual, drawn.scored)
            if not labels:
                unlabelled = usual
            if site.classes and labels < MANY:  # a numeric target has no network to lose
                model = fit(priors["summaries"], site, drawn.labelled, drawn.scored, settings)
                yield from trial("summaries", labels, number, model, drawn.scored)
            if labels == FEW:
                # Both choices are scored on the same rows, which neither could choose from.
                offered, scored = halves(site, drawn.scored)
                pool = np.concatenate([drawn.labelled, offered])
                at_hand = np.concatenate([pool, scored])
                chosen = pool[unlabelled.suggest(site.features.iloc[pool], len(drawn.labelled))]
                model = fit(priors["rows"], site, chosen, np.setdiff1d(at_hand, chosen), settings)
                yield from trial("suggested", labels, number, model, scored)
                yield from trial("control", labels, number, usual, scored)


def measure(family: Family, draws: int, development: bool, cache: Path | None) -> Iterator[Row]:
    settings = TransferSettings(without=family.name)
    kinds = {"rows": False, "summaries": True} if family.task == "classification" else {"rows": False}
    own = {
        kind: {site.name: own_prior(site, family, summary_only, cache) for site in family.sites}
        for kind, summary_only in kinds.items()
    }
    estimated = left_out_figures(Prior.combine(own["rows"].values(), settings=settings).sources, settings)
    for site in family.sites:
        priors = {
            kind: Prior.combine([p for name, p in own[kind].items() if name != site.name], settings=settings)
            for kind in kinds
        }
        for row in trials(site, priors, settings, draws, development):
            row |= {"family": family.name, "site": site.name}
            yield row
            if (row["arm"], row["labels"]) == ("random", 0) and row["metric"] in ("auc", "spearman"):
                # What the family's summaries make of this very figure.
                miss = estimated.get(site.name, np.nan) - row["truth"]
                yield row | {"arm": "estimated", "bias": miss, "covered": np.nan, "width": np.nan}


def report(results: pd.DataFrame) -> None:
    keys, figures = ["arm", "labels", "metric"], ["truth", "covered", "bias", "width"]
    by_site = results.groupby([*keys, "family", "site"])[figures].mean()
    by_family = by_site.groupby([*keys, "family"]).mean()
    means = by_family.groupby(keys).mean().assign(intervals=results.groupby(keys)["covered"].count())
    means.loc[means.index.get_level_values("metric") == "mae", "truth"] = np.nan
    print(means.to_string(float_format="{:.3f}".format, na_rep=""), end="\n\n")
    misses = results.query("arm == 'estimated'")["bias"].abs().groupby(results["metric"]).mean()
    print("Mean absolute error of a left-out site's estimate:", misses.round(3).to_dict())
    truth = by_family["truth"].unstack("arm")
    for arm, other in (("summaries", "random"), ("suggested", "control")):
        gains = (truth[arm] - truth[other]).dropna().groupby(["labels", "metric"]).agg(["mean", "sem", "min"])
        print(f"{arm} less {other}, over the families:")
        print(gains.query("metric in ('auc', 'spearman')").to_string(float_format="{:+.3f}".format))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--draws", type=int, default=3, help="for each site and number of labels")
    parser.add_argument("--families", nargs="+", help="all by default")
    parser.add_argument("--cache", type=Path, metavar="DIR", help="keeps each site's prior as SITE.prior")
    parser.add_argument("--development", action="store_true", help="the random stream that tuning may use")
    parser.add_argument("--out", type=Path, metavar="CSV", help="every trial, written as families finish")
    given, rows = parser.parse_args(), list[Row]()
    warnings.simplefilter("ignore", UserWarning)
    with threadpool_limits(1):
        for name in given.families or mirror_families():
            rows += measure(mirror_family(name), given.draws, given.development, given.cache)
            print(f"{name}: {time.process_time():.0f} CPU seconds so far", flush=True)
            if given.out:
                pd.DataFrame(rows).to_csv(given.out, index=False)
    report(pd.DataFrame(rows))


if __name__ == "__main__":
    main()
