"""Small tables and studies for tests."""

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

from tabchameleon.study.pool import run_into
from tabchameleon.study.workspace import Workspace

TINY = {
    "datasets": [{"name": "blobs", "source": {"file": "blobs.csv", "target": "label"}}],
    "methods": ["scratch", "pad", "chameleon", "logistic"],
    "seeds": [0, 1],
    "episodes": 20,
    "device": "cpu",
    "split": {"shots": 4},
    "pretrain": {"epochs": 5},
    "meta": {"steps": 8, "rate": 0.5},
}


def blobs(rows=180, features=7, classes=3, seed=0):
    """Columns of different scales, each shifted by the class."""
    rng = np.random.default_rng(seed)
    labels = np.arange(rows) % classes
    values = (rng.normal(size=(rows, features)) + rng.normal(size=(classes, features))[labels]).round(3)
    frame = pd.DataFrame(values + 3 * np.arange(features)).add_prefix("x")
    return frame.assign(label=[f"class {label}" for label in labels])


def write_params(folder, **changes):
    if not (folder / "blobs.csv").exists():
        blobs().to_csv(folder / "blobs.csv", index=False)
    YAML(typ="safe").dump({"profile": "tiny", "profiles": {"tiny": TINY | changes}}, folder / "params.yaml")


def downloaded(folder, **changes):
    """A workspace in the current directory, `folder`, after its download stage."""
    write_params(folder, **changes)
    workspace = Workspace.open(folder)
    workspace.download(workspace.profile.device)
    return workspace


def run_study(workspace, executor=None):
    """Returns how many units were computed."""
    here = lambda batches: ((batch, run_into(workspace.store, batch)) for batch in batches)  # noqa: E731
    return workspace.run("meta_train", executor or here)


def metrics(workspace):
    cells = workspace.index("meta_train")["cells"]
    return {tuple(c["labels"].values()): workspace.store.read(c["key"]).meta["metrics"] for c in cells}
