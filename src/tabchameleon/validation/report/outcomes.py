"""The cells of one task as data frames, and the protocol's averages of them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from tabchameleon.analysis.verdict import listed
from tabchameleon.validation.conversions import conversion_scores
from tabchameleon.validation.family import Task
from tabchameleon.validation.methods.method import Competitor
from tabchameleon.validation.report.families import by_family
from tabchameleon.validation.scoring import map_scores

SITE = ["family", "site"]
CELL = [*SITE, "method", "labels", "seed"]
MAP_COUNTS = ["matchable", "made", "right", "confident", "confident_right"]
USUAL_LABELS = 20
TITLES = {
    "auc": "AUC",
    "log_loss": "Log loss",
    "balanced_accuracy": "Balanced accuracy",
    "spearman": "Spearman",
    "r2": "R²",
    "coverage": "Coverage",
}


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Each frame has the columns of `CELL`, and those named beside it."""

    task: Task
    methods: Mapping[str, Competitor]  # by title
    counts: list[int]  # of labels
    cells: pd.DataFrame  # labelled: the rows that the site could give; cannot: why not, if not
    scores: pd.DataFrame  # metric, value
    maps: pd.DataFrame  # MAP_COUNTS
    conversions: pd.DataFrame  # kind, verdict, count
    calibration: pd.DataFrame  # bin, share, forecast, outcome; the last two times the share
    focus: str | None = None  # the `subject`, if the user chose it
    against: str | None = None  # likewise its `strongest_rival`

    @classmethod
    def of(
        cls,
        task: Task,
        results: Sequence[Mapping[str, Any]],
        methods: Mapping[str, Competitor],
        counts: Sequence[int],
    ) -> Self:
        """Each result has the keys of `CELL`, and what `assess` gave."""
        cells, scores, maps, conversions, calibration = [], [], [], [], []
        for meta in results:
            cell = [meta[key] for key in CELL]
            cells.append([*cell, meta["labelled"], meta.get("cannot")])
            scores += [[*cell, *score] for score in meta["metrics"].items()]
            calibration += [[*cell, number, *sums] for number, sums in enumerate(meta.get("calibration", []))]
            conversions += [[*cell, *key.split("/"), n] for key, n in meta.get("conversions", {}).items()]
            if "map" in meta:
                maps.append([*cell, *(meta["map"][count] for count in MAP_COUNTS)])
        return cls(
            task,
            methods,
            sorted(counts),
            pd.DataFrame(cells, columns=[*CELL, "labelled", "cannot"]),
            pd.DataFrame(scores, columns=[*CELL, "metric", "value"]).astype({"value": float}),
            pd.DataFrame(maps, columns=[*CELL, *MAP_COUNTS]),
            pd.DataFrame(conversions, columns=[*CELL, "kind", "verdict", "count"]),
            pd.DataFrame(calibration, columns=[*CELL, "bin", "share", "forecast", "outcome"]),
        )

    def only(self, families: Collection[str]) -> Self:
        frames = {name: frame for name, frame in vars(self).items() if isinstance(frame, pd.DataFrame)}
        return replace(
            self, **{name: frame[frame["family"].isin(families)] for name, frame in frames.items()}
        )

    @property
    def families(self) -> list[str]:
        return list(self.cells["family"].unique())

    @property
    def ranked(self) -> list[str]:
        """The methods, without the references that are told the truth."""
        return [name for name, method in self.methods.items() if not method.told]

    def marked(self, name: str) -> str:
        """A method's name, with what it is told if it is a reference."""
        return f"{name} (told {told})" if (told := self.methods[name].told) else name

    def is_best(self, scores: pd.DataFrame) -> pd.DataFrame:
        """Which method has each row's highest score. A reference never counts."""
        ranked = scores.where(np.broadcast_to(scores.columns.isin(self.ranked), scores.shape))
        return ranked.eq(ranked.max(axis=1), axis=0)

    @property
    def metrics(self) -> list[str]:
        """The first is the main one, which every answer has."""
        return (
            ["auc", "log_loss", "balanced_accuracy"] if self.task == "classification" else ["spearman", "r2"]
        )

    @property
    def sites(self) -> pd.MultiIndex:
        return pd.MultiIndex.from_frame(self.cells[SITE].drop_duplicates())

    @property
    def subject(self) -> str | None:
        """The method that the report is about: the first that transfers, or else the first."""
        scored = set(self.scores["method"])
        if self.focus in scored:
            return self.focus
        names = [name for name in self.ranked if name in scored]
        return next((name for name in names if self.methods[name].transfers), names[0] if names else None)

    @property
    def usual_count(self) -> int:
        """The count of labels that a summary speaks of: some, if any, and as near to 20 as may be."""
        return min(self.counts, key=lambda count: (count == 0, abs(count - USUAL_LABELS)))

    def rows(self, metric: str | None = None) -> pd.DataFrame:
        return self.scores[self.scores["metric"] == (metric or self.metrics[0])]

    def by_site(self, labels: int, metric: str | None = None) -> pd.DataFrame:
        """Sites x methods, as means over seeds. Methods with no score are left out."""
        rows = self.rows(metric)
        wide = rows[rows["labels"] == labels].groupby([*SITE, "method"])["value"].mean().unstack()
        return wide.reindex(index=self.sites, columns=[name for name in self.methods if name in wide])

    def curves(self, family: str | None = None, metric: str | None = None) -> pd.DataFrame:
        """Counts of labels x methods. A mean that would leave out a site that others count is missing."""
        means = {}
        for count in self.counts:
            wide = self.by_site(count, metric).dropna(how="all")
            wide = wide if family is None else wide[wide.index.get_level_values("family") == family]
            means[count] = over_families(wide.dropna(axis=1))
        return pd.DataFrame(means).T.reindex(columns=list(self.methods)).dropna(axis=1, how="all")

    def gains(self, labels: int, rival: str, method: str | None = None) -> pd.DataFrame:
        """`method`'s or the subject's gain at each site, draw by draw: `mean`, and `std` over seeds."""
        rows = self.rows()
        wide = rows[rows["labels"] == labels].set_index([*SITE, "seed", "method"])["value"].unstack()
        gains = (wide[method or self.subject] - wide[rival]).groupby(SITE).agg(["mean", "std"])
        return gains.reindex(self.sites).dropna(subset="mean")

    def best_rival(self, labels: int, transfers: bool) -> str | None:
        """Of the other methods that transfer, or of those that do not, the one with the best mean."""
        wide = self.by_site(labels)
        rivals = [
            name for name in self._rivals() if name in wide and self.methods[name].transfers == transfers
        ]
        if self.subject not in wide or not rivals:
            return None
        means = over_families(wide.dropna(subset=self.subject)[rivals]).dropna()
        return None if means.empty else str(means.idxmax())

    def strongest_rival(self, labels: int) -> str | None:
        """Of the other methods that were scored in every family that the subject was, the best."""
        means = by_family(self.by_site(labels))
        if self.subject not in means:
            return None
        if self.against in means and self.against != self.subject:
            return self.against
        rivals = means.dropna(subset=self.subject).filter(self._rivals()).mean(skipna=False).dropna()
        return None if rivals.empty else str(rivals.idxmax())

    def _rivals(self) -> list[str]:
        """The ranked methods, without the subject and its variants. Each estimator is a method of its own."""
        if self.subject is None:
            return []
        own = self.methods[self.subject].title(self.task)
        return [name for name in self.ranked if self.methods[name].title(self.task) != own]

    def conversions_by_family(self) -> pd.DataFrame:
        """(Method, labels, family) x `conversion_scores`, from counts pooled as in `map_by_family`."""
        rows = self.conversions.assign(key=self.conversions["kind"] + "/" + self.conversions["verdict"])
        totals = rows.groupby(["method", "labels", "family", "key"])["count"].sum().unstack(fill_value=0)
        return pd.DataFrame(list(map(conversion_scores, totals.to_dict("records"))), totals.index)

    def map_by_family(self) -> pd.DataFrame:
        """(Method, labels, family) x `map_scores`, from counts pooled over a family's sites and draws."""
        totals = self.maps.groupby(["method", "labels", "family"], sort=False)[MAP_COUNTS].sum()
        return pd.DataFrame(list(map(map_scores, totals.to_dict("records"))), totals.index)

    def reliability(self) -> pd.DataFrame:
        """(Labels, method, bin) x the share of the rows, their mean forecast and their mean outcome."""
        sums = averaged(self.calibration, ["labels", "method", "bin"], ["share", "forecast", "outcome"])
        return sums.assign(forecast=sums["forecast"] / sums["share"], outcome=sums["outcome"] / sums["share"])

    def calibration_errors(self) -> pd.DataFrame:
        """Methods x counts of labels. Taken at each site, as opposite errors at two sites would cancel."""
        keys = [*SITE, "method", "labels"]
        sums = self.calibration.groupby([*keys, "bin"])[["forecast", "outcome"]].mean()
        errors = np.abs(sums["forecast"] - sums["outcome"]).groupby(keys).sum().rename("error")
        return averaged(errors.reset_index(), ["method", "labels"], ["error"])["error"].unstack()

    def reasons(self) -> list[str]:
        """Why each method has no score where it has none."""
        planned = [
            (name, count, reason, "")
            for name, method in self.methods.items()
            for count in self.counts
            if (reason := method.cannot(self.task, count))
        ]
        met = self.cells.dropna(subset="cannot").groupby(["method", "labels", "cannot"], sort=False)["site"]
        found = [(*key, f" at {listed(sites.unique())}") for key, sites in met]
        refusals = pd.DataFrame([*planned, *found], columns=["method", "labels", "reason", "where"])
        counts = refusals.groupby(["method", "reason", "where"], sort=False)["labels"].agg(
            lambda counts: " or ".join(str(count or "no") for count in sorted(counts))
        )
        names = counts.reset_index().groupby(["where", "labels", "reason"], sort=False)["method"].agg(listed)
        return [
            f"{who} cannot do this task{where} with {labels} labels: {why}."
            for (where, labels, why), who in names.items()
        ]

    def shortfalls(self) -> list[str]:
        """The sites that were too small to give as many labels as were asked for."""
        short = self.cells[self.cells["labelled"] < self.cells["labels"]].drop_duplicates([*SITE, "labels"])
        return [
            f"Only half of a site's rows may be labelled, so in place of {count} labels "
            + ", ".join(f"{row.site} has {row.labelled}" for row in rows.itertuples())
            + "."
            for count, rows in short.groupby("labels")
        ]


def over_families(by_site: pd.DataFrame | pd.Series) -> pd.Series:
    """The mean over each family's sites and then over families, so that each family weighs the same."""
    return by_site.groupby("family").mean().mean()


def averaged(rows: pd.DataFrame, keys: list[str], values: list[str]) -> pd.DataFrame:
    """For each of `keys`: over seeds, then sites, then families."""
    by_site = rows.groupby([*keys, *SITE])[values].mean()
    return by_site.groupby([*keys, "family"]).mean().groupby(keys).mean()
