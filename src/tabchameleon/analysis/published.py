"""Our accuracies beside those that a paper prints."""

import pandas as pd

from tabchameleon.analysis.page import Page
from tabchameleon.analysis.verdict import counted

KEYS = ["dataset", "mode", "method"]


def add_published(page: Page, mode: str, results: pd.DataFrame, published: pd.DataFrame) -> None:
    """`results` are those of one mode. Both frames have the `KEYS` and accuracy."""
    page.heading("Beside the published figures", 3)
    ours = results.groupby(KEYS, sort=False)["accuracy"].mean().rename("ours").reset_index()
    both = ours.merge(published.rename(columns={"accuracy": "paper"}), on=KEYS)
    if both.empty:
        page.paragraph("The paper has no figure for these data sets and methods in this mode.")
        return
    both["difference"] = both["ours"] - both["paper"]
    both["absolute error"] = both["difference"].abs()
    worst = both.loc[both["absolute error"].idxmax()]
    page.paragraph(
        f"The mean absolute error of accuracy is {both['absolute error'].mean():.4f}, over "
        f"{counted(len(both), 'published figure')}. The largest is for {worst['method']} on "
        f"{worst['dataset']}: {worst['ours']:.3f} here and {worst['paper']:.3f} in the paper."
    )
    methods = page.legend.in_order(both["method"])
    summary = both.groupby("method")[["ours", "paper", "difference", "absolute error"]].mean().loc[methods]
    page.table(f"{mode}/published_summary", summary, "Means over the data sets that the paper reports.")
    both["cell"] = both["ours"].map("{:.3f}".format) + both["paper"].map(" ({:.3f})".format)
    cells = both.pivot(index="dataset", columns="method", values="cell").loc[
        both["dataset"].unique(), methods
    ]
    page.table(f"{mode}/published", cells, "Our mean accuracy, with the paper's in brackets.")
