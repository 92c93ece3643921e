"""The generated parts of the manual. Each function returns the Markdown blocks that follow its marker."""

import json
from functools import cache

import pandas as pd

from tabchameleon.study.params import load_profile
from tabchameleon.study.sites.catalogue.entries import family_file
from tabchameleon.study.tabular.descriptions import LINES
from tabchameleon.study.tabular.published import published_accuracies
from tabchameleon.study.training.ablations import VARIANTS
from tests.support import keys, site_figures
from tests.support.manual import PUBLISHED, ROOT, figures, markdown_table

MODES = {"No-Split": "no_split", "Split": "split"}
TRANSFER = ["logistic", "extra_trees", "support_only", "chameleon_plus"]


@cache
def metrics(profile):
    return json.loads((PUBLISHED / profile / "metrics.json").read_text())


@cache
def accuracies(profile, mode):
    """Data sets by methods."""
    rows = pd.read_csv(PUBLISHED / profile / "results.csv").query("mode == @mode")
    return rows.pivot_table("accuracy", "dataset", "method")


def report_table(path):
    return pd.read_csv(PUBLISHED / path, index_col=0)


def code(name):
    return f"`{name}`"


def tabular_methods():
    return [markdown_table(["Method", "What it is"], ([code(name), line] for name, line in LINES.items()))]


def families():
    names = [family.catalogue for family in load_profile(ROOT / "params.yaml", "sites")[1].families]
    rows = ([code(name), str(len((file := family_file(name)).sites)), file.question] for name in names)
    return [markdown_table(["Family", "Sites", "Question"], list(rows))]


def paper():
    columns = {}
    for title, mode in MODES.items():
        columns[title] = pd.Series(
            {name: found["accuracy"] for name, found in metrics("paper")[mode].items()}
        )
        columns[f"{title}, published"] = report_table(f"paper/{mode}/published_summary.csv")["paper"]
    return [figures("Method", pd.DataFrame(columns, columns["Split"].index).rename(code))]


def across_tables():
    ours = pd.concat(accuracies("cross_table", mode) for mode in ("cross", "training_rows"))
    cells = ours[["pad", "untrained", "frozen", "chameleon", "logistic"]].map("{:.3f}".format)
    for row in published_accuracies().itertuples():
        if row.dataset in cells.index and row.method in cells:
            cells.loc[row.dataset, row.method] += f" ({row.accuracy:.3f})"
    return [figures("Data set", cells.rename(index=code, columns=code))]


def transfer():
    columns = {
        f"{code(profile)}, {title}": accuracies(profile, mode)[TRANSFER].mean()
        for profile in ("transfer", "transfer_unseen")
        for title, mode in MODES.items()
    }
    return [figures("Method", pd.DataFrame(columns).rename(code))]


def across_sites():
    scores = pd.concat(accuracies(profile, "cross") for profile in ("hospitals", "useless_priors"))
    return [figures("Data set", scores[TRANSFER].rename(index=code, columns=code))]


def defects():
    return [figures("AUC", report_table("defects/classification/published.csv").loc[["Mean"]])]


def ablations():
    table = pd.read_csv(PUBLISHED / "training" / "ablations.csv", index_col=0, dtype=str).fillna("")
    rows = ([VARIANTS[name].line, *row.str.lstrip("'")] for name, row in table.iterrows())
    return [
        markdown_table(["Variant", *table.columns], list(rows)),
        figures("The matcher reads", report_table("training/maps.csv")),
    ]


def sinusoids():
    return [figures("Sinusoids", report_table("target_models_controls/sinusoid/errors.csv"))]


def gaussians():
    theirs = report_table("target_models/gaussian/published.csv").map("{:.2f}".format)
    ours = report_table("target_models/gaussian/accuracy.csv")
    table = pd.concat([ours, theirs.rename("{}, published".format)])
    return [figures("Gaussians", table.rename(columns=lambda name: name.replace("<", "Likelihood <")))]


def authors_program():
    gains = pd.read_csv(PUBLISHED / "target_models_controls/authors_program/against_sq.csv", dtype=str)
    return [figures("Accuracy in %, minus that of S/Q", gains.set_index("arm"))]


def scarce_tasks():
    return [figures("Scarce tasks", report_table("target_models_controls/scarce_tasks/errors.csv"))]


def signoff():
    """Shares of the fits of benchmarks/signoff.py."""
    trials = pd.read_csv(PUBLISHED / "signoff/trials.csv")
    fits, real = trials[trials["metric"].isin(["auc", "spearman"])], trials[trials["arm"] == "true"]

    def shares(rows, values):
        return values[rows.index].groupby(rows["labels"]).mean().map("{:.0%}".format, na_action="ignore")

    held = trials["covered"]
    table = {
        "AUC or rank correlation is in its interval": shares(fits.query("arm == 'true'"), held),
        "The same, from flags and categories alone": shares(fits.query("arm == 'flags'"), held),
        "The same, with suggested labels": shares(fits.query("arm == 'suggested'"), held),
        "Another figure is in its interval": shares(real.drop(fits.index, errors="ignore"), held),
        "Shuffled labels are called better than chance": shares(
            fits[fits["arm"].str.contains("permuted")], trials["claimed"]
        ),
        "A warning above is given": shares(fits.query("arm == 'true'"), trials["warned"].notna()),
        "Width of the AUC's interval": real.query("metric == 'auc'").groupby("labels")["width"].mean(),
    }
    return [
        figures(
            "Labels",
            pd.DataFrame({k: v.astype(object) for k, v in table.items()}).T.rename(columns="{:,}".format),
        )
    ]


def printed_by(benchmark):
    """A benchmark prints Markdown, which is kept as it was printed."""
    return lambda: [(PUBLISHED / "benchmarks" / f"{benchmark}.md").read_text("utf-8").strip()]


GENERATORS = {
    generator.__name__: generator
    for generator in (
        *(tabular_methods, families, paper, across_tables, transfer, across_sites, defects),
        *(sinusoids, gaussians, authors_program, scarce_tasks, signoff),
        *(site_figures.headline, site_figures.site_means, site_figures.site_gains, site_figures.site_maps),
        keys.keys_limits,
        *(keys.keys_common, keys.keys_tabular, keys.keys_sites, keys.keys_target_models, keys.keys_catalogue),
        *(keys.keys_training, ablations),
    )
} | {
    benchmark: printed_by(benchmark) for benchmark in ("speed", "overhead", "explain", "gain", "many_sources")
}
