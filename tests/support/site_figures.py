"""The manual's tables about real sites. Families that played no part in development come first."""

import json
from dataclasses import dataclass
from functools import cache

import pandas as pd

from tabchameleon.validation.report.families import Estimate
from tests.support.manual import PUBLISHED, figures

SCORES = {"auc": "AUC", "spearman": "Rank correlation"}
HEADLINE = {
    "logistic": "Linear model of the site's labels",
    "pooled": "The same, pooled with columns of equal name",
    "support_only": "Chameleon+ without sources (`support_only`)",
    "chameleon_plus": "**Chameleon+**",
}
TOLD = ("pooled_true_map", "boosting_true_map", "all_labels")


@dataclass(frozen=True)
class Group:
    clause: str
    means: pd.Series  # by method, metric, labels and family

    @property
    def title(self):
        return f"{self.means.index.unique('family').size} {self.clause}"

    def table(self, aggregate="mean"):
        """Methods x (metric, labels)."""
        wide = self.means.groupby(["method", "metric", "labels"]).agg(aggregate).unstack(["metric", "labels"])
        return wide.sort_index(axis=1).reindex(self.means.index.unique("method"))


def by_family(rows):
    """`ridge` is what `logistic` becomes for a numeric target."""
    rows = rows[rows["metric"].isin(SCORES)].replace({"method": {"ridge": "logistic"}})
    levels = ["method", "metric", "labels", "family"]
    return rows.groupby([*levels, "site"], sort=False)["value"].mean().groupby(levels, sort=False).mean()


@cache
def benchmark_groups():
    rows = pd.read_csv(PUBLISHED / "sites" / "results.csv")
    manifest = json.loads((PUBLISHED / "sites" / "manifest.json").read_text())
    used = rows["family"].isin(manifest["methods"]["chameleon_plus"]["developed_on"])
    parts = {
        "families that played no part in development": rows[~used],
        "families used in development (cross-validated)": rows[used],
    }
    return [Group(clause, by_family(part)) for clause, part in parts.items() if len(part)]


def groups():
    """The benchmark's own unseen families lead, as long as it has any."""
    wide = pd.read_csv(PUBLISHED / "benchmarks" / "other_families.csv").filter(regex="^(?!map_)")
    rows = wide.melt(["task", "family", "labels"], var_name="method").dropna().assign(site="all")
    rows["metric"] = rows["task"].map({"classification": "auc", "regression": "spearman"})
    outside = Group("families outside the benchmark, never used in development", by_family(rows))
    *unseen, developed = benchmark_groups()
    return [*unseen, outside, developed]


def titled(table):
    return table.set_axis([f"{SCORES[metric]}, {labels} labels" for metric, labels in table], axis=1)


def headline():
    first, *_, last = groups()
    tables = {
        group.title: group.table().loc[list(HEADLINE)].drop(columns=100, level=1) for group in (first, last)
    }
    return [figures(title, titled(table).rename(HEADLINE)) for title, table in tables.items()]


def site_means():
    """A method that could not do every family has no mean."""
    blocks = []
    for group in groups():
        counts = group.table("count")
        table = group.table().where(counts == counts.max()).dropna(how="all")
        names = {name: f"`{name}`{' (reference)' * (name in TOLD)}" for name in table.index}
        blocks.append(figures(group.title, titled(table).rename(names)))
    return blocks


def site_gains():
    """The earlier method has a row only where today's scores differ from it."""
    earlier = by_family(pd.read_csv(PUBLISHED / "baseline" / "sites.csv"))["chameleon_plus"]
    rows = {}
    for group in benchmark_groups():
        for name, rival in (("`support_only`", group.means["support_only"]), ("the baseline", earlier)):
            if (gains := (group.means["chameleon_plus"] - rival).dropna()).any():
                by_count = gains.groupby(["metric", "labels"])
                texts = {key: Estimate.of(values).text("+") for key, values in by_count}
                rows[f"Over {name}, on {group.title}"] = pd.Series(texts)
    return [figures("Gain of Chameleon+", titled(pd.DataFrame(rows).T.sort_index(axis=1)))]


def site_maps():
    metrics = json.loads((PUBLISHED / "sites" / "metrics.json").read_text())
    names = {
        "map_f1": "F1 of the column map",
        "map_confident_right": "Matches of confidence 0.9 or more that are right",
        "units_right": "Units that are right",
        "directions_right": "Directions that are right",
        "codes_right": "Codes that are paired right",
        "coverage": "Rows inside their 90% interval",
    }
    columns = {
        title: {text: metrics[task]["chameleon_plus"].get(f"{name}_at_20") for name, text in names.items()}
        for task, title in (("classification", "Classes"), ("regression", "Numbers"))
    }
    return [figures("Chameleon+ at 20 labels, on all families", pd.DataFrame(columns, dtype=float))]
