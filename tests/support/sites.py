"""Small families of sites for tests."""

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

from tabchameleon.study.workspace import Workspace
from tabchameleon.tables.table import Table
from tabchameleon.validation.family import Family
from tests.support.studies import run_study

NAMES = ("north", "south", "west")


def clinic(seed, rows=160, numeric=False):
    """Age and pressure raise the risk, and smoking too. Each seed has its own unit of pressure."""
    rng = np.random.default_rng(seed)
    age, pressure, *noise = rng.normal(size=(6, rows))
    smoker = rng.random(rows) < 0.4
    risk = 1.2 * age + pressure + smoker + 0.7 * rng.normal(size=rows)
    frame = pd.DataFrame(
        {
            "age": (55 + 9 * age).round(),
            "pressure": ((130 + 15 * pressure) / (1 + seed)).round(1),
            "smoker": np.where(smoker, "yes", "no"),
            **{
                f"{name}_{'abcdefghij'[seed]}": values.round(2)
                for name, values in zip(("iron", "zinc", "salt", "urea"), noise, strict=True)
            },
        }
    )
    return frame.assign(
        outcome=((20 + 3 * risk) * (1 + seed)).round(2) if numeric else np.where(risk > 1, "sick", "well")
    )


def as_table(frame):
    return Table(frame.drop(columns="outcome"), frame["outcome"])


def family_of(*frames, **options):
    return Family.of("clinics", dict(zip(NAMES, map(as_table, frames), strict=False)), **options)


def write_clinics(folder, numeric=False, suffix=""):
    """Returns the family's entry in a profile."""
    files = [f"{name}{suffix}.csv" for name in NAMES]
    for seed, file in enumerate(files):
        clinic(seed, numeric=numeric).to_csv(folder / file, index=False)
    return {"name": f"clinics{suffix}", "target": "outcome", "sites": files}


def workspace_of(folder, families, **changes):
    """A workspace in the current directory, `folder`, after its download stage."""
    settings = {"study": "sites", "families": families, "labels": [0, 20], "seeds": [0], "draws": 2}
    YAML(typ="safe").dump({"profile": "own", "profiles": {"own": settings | changes}}, folder / "params.yaml")
    workspace = Workspace.open(folder)
    workspace.download("cpu")
    return workspace


def results_of(workspace):
    run_study(workspace)
    workspace.analyse()
    return pd.read_csv(workspace.report / "results.csv")
