"""Writes three real American surveys as CSV files, for docs/tutorial.md. It needs the `examples` extra.

    python examples/export_incomes.py FOLDER

Two are sources. The third is the new site, whose labels are kept apart as if they had to be looked up.
docs/sites.md credits the data.
"""

import sys
from pathlib import Path

from tabchameleon.study.sites.examples import example_family

NEW_SITE, FIRST_LABELS, LATER_LABELS = "midatlantic_men", 40, 1000


def export(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for site in example_family("high_income").sites:
        table = site.features.assign(high_income=site.target)
        if site.name != NEW_SITE:
            table.to_csv(folder / f"{site.name}.csv", index=False)
            continue
        table = table.sample(frac=1, random_state=0)
        table.insert(0, "person", [f"{number:05}" for number in range(1, len(table) + 1)])
        table[:FIRST_LABELS].to_csv(folder / "men_labelled.csv", index=False)
        table[FIRST_LABELS:-LATER_LABELS].drop(columns="high_income").to_csv(folder / "men.csv", index=False)
        table[-LATER_LABELS:].to_csv(folder / "men_later.csv", index=False)


if __name__ == "__main__":
    export(Path(sys.argv[1]))
