"""Our accuracies beside those that the Chameleon paper prints.

published.csv holds Tables 2 and 3 of Brinkmeyer, Drumond, Scholz, Grabocka and Schmidt-Thieme,
"Chameleon: Learning Model Initializations Across Tasks With Different Schemas".
"""

from importlib.resources import files

import pandas as pd

from tabchameleon.analysis.page import Page
from tabchameleon.analysis.style import in_order
from tabchameleon.analysis.verdict import counted

TABLE_1 = {
    "hearts_to_diabetes": {"pad": 0.6526, "chameleon": 0.6647, "untrained": 0.6585, "frozen": 0.6628},
    "fashion_to_mnist": {"pad": 0.2464, "chameleon": 0.6549, "untrained": 0.3243, "frozen": 0.6365},
}
KEYS = ["dataset", "mode", "method"]


def published_accuracies() -> pd.DataFrame:
    """Columns: dataset, mode, method, accuracy."""
    with files(__package__).joinpath("published.csv").open("rb") as stream:
        within = pd.read_csv(stream, usecols=[*KEYS, "accuracy"])
    across = [(name, "cross", *cell) for name, row in TABLE_1.items() for cell in row.items()]
    return pd.concat([within, pd.DataFrame(across, columns=[*KEYS, "accuracy"])], ignore_index=True)


def add_published(page: Page, mode: str, results: pd.DataFrame) -> None:
    """`results` are those of one mode."""
    page.heading("Beside the published figures", 3)
    ours = results.groupby(KEYS, sort=False)["accuracy"].mean().rename("ours").reset_index()
    both = ours.merge(published_accuracies().rename(columns={"accuracy": "paper"}), on=KEYS)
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
    methods = in_order(both["method"])
    summary = both.groupby("method")[["ours", "paper", "difference", "absolute error"]].mean().loc[methods]
    page.table(f"{mode}/published_summary", summary, "Means over the data sets that the paper reports.")
    both["cell"] = both["ours"].map("{:.3f}".format) + both["paper"].map(" ({:.3f})".format)
    cells = both.pivot(index="dataset", columns="method", values="cell").loc[
        both["dataset"].unique(), methods
    ]
    page.table(f"{mode}/published", cells, "Our mean accuracy, with the paper's in brackets.")
