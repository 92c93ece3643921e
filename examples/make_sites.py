"""Writes the files of the worked example: `python examples/make_sites.py FOLDER`.

The 178 wines of scikit-learn's table are dealt out to three laboratories, which record different columns.
"""

import argparse
from pathlib import Path

import pandas as pd
from sklearn.datasets import load_wine

# The new site's name for each measurement that it has, in its order, and the factor to its units.
NEW_SITE = {
    "proline": ("pro_g_l", 0.001),
    "hue": ("tint", 1),
    "flavanoids": ("flav", 1),
    "alcohol": ("abv", 1),
    "magnesium": ("mg", 1),
    "color_intensity": ("colour_x10", 10),
    "malic_acid": ("malate", 1),
}
LABELS = 20


def make_sites(folder: Path) -> None:
    features, target = load_wine(return_X_y=True, as_frame=True)
    wines = features.assign(cultivar=target.map({0: "A", 1: "B", 2: "C"})).sample(frac=1, random_state=0)
    site_a, site_b, new = wines[:55], wines[55:105], wines[105:]
    new_site = pd.DataFrame({name: (new[old] * factor).round(6) for old, (name, factor) in NEW_SITE.items()})
    new_site["cultivar"] = new["cultivar"]
    files = {
        "site_a.csv": site_a.drop(columns=["ash", "magnesium", "proanthocyanins"]),
        "site_b.csv": site_b.drop(columns=["hue", "alcalinity_of_ash", "nonflavanoid_phenols"]),
        "new_labelled.csv": new_site[:LABELS],
        "new_rows.csv": new_site[LABELS:].drop(columns="cultivar"),
        "new_truth.csv": new_site[LABELS:][["cultivar"]],
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, frame in files.items():
        frame.to_csv(folder / name, index=False)
        print(f"Wrote {folder / name}: {len(frame)} rows.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write the CSV files of the worked example.")
    parser.add_argument("folder", type=Path)
    make_sites(parser.parse_args().folder)
