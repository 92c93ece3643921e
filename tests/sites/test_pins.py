"""Results change only with a version. tests/support/pins.py says how."""

import pytest

from tabchameleon.study.runner import compute_here
from tabchameleon.study.sites.methods.networks import Network
from tabchameleon.study.sites.methods.registry import METHODS
from tabchameleon.study.sites.methods.told import Told
from tabchameleon.study.sites.units import Gathering
from tests.support.pins import TOLERANCE, check_pin
from tests.support.sites import workspace_of, write_clinics

NETWORKS = [name for name, method in METHODS.items() if issubclass(method, Network)]


@pytest.mark.parametrize("name", NETWORKS)
def test_a_networks_cell(folder, name):
    """So few steps that rounding tips no ReLU."""
    (folder / "truth.csv").write_text("site,column,concept\nnorth,age,age\nsouth,age,age\nwest,age,age\n")
    params = {"meta": {"steps": 3, "batch": 4, "rate": 0.5}} | (
        {} if name == "pad" else {"pretrain": {"steps": 20}}
    )
    family = write_clinics(folder) | {"true_map": "truth.csv"}
    workspace = workspace_of(folder, [family], methods=[{"name": name, "params": params}])
    cell = workspace.plan().cells[0].unit
    compute_here([cell], workspace.store)
    check_pin(name, cell.prior, workspace.store.read(cell.prior.key))
    # A near tie between two rows moves the AUC by a step, and a row may pass into another bin.
    check_pin(f"{name}_classification_20", cell, workspace.store.read(cell.key), 10 * TOLERANCE)
    if name == "chameleon":
        check_pin(name, cell.prior.aligner, workspace.store.read(cell.prior.aligner.key))


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("name", [name for name in METHODS if name not in NETWORKS])
def test_a_methods_cells(folder, name, task):
    (folder / "truth.csv").write_text("site,column,concept\nnorth,age,age\nsouth,age,age\n")
    family = write_clinics(folder, numeric=task == "regression") | {"true_map": "truth.csv"}
    family["sites"].pop()
    workspace = workspace_of(folder, [family], methods=list(METHODS))
    cells = [cell for cell in workspace.plan().cells if cell.labels["site"] == "north"]
    units = [cell.unit for cell in cells if cell.unit.method.kind == name]
    compute_here(units, workspace.store)
    pinned = {f"{name}_{task}_{unit.drawing.labels}": unit for unit in units}
    if name == "pooled":
        pinned |= {f"{name}_{task}": units[-1].prior, task: units[-1].drawing}
        check_pin(f"{name}_{task}", source := units[-1].prior.sources[0], workspace.store.read(source.key))
    if issubclass(METHODS[name], Told):
        pinned[f"{name}_{task}"] = units[-1].prior
    for pin, unit in pinned.items():
        check_pin(pin, unit, workspace.store.read(unit.key))


def test_the_sources_of_a_users_method(folder):
    workspace = workspace_of(folder, [write_clinics(folder)], methods=["pooled"])
    sources = tuple(learning.source for learning in workspace.plan().cells[0].unit.prior.sources)
    compute_here([unit := Gathering(sources, None)], workspace.store)
    check_pin("untrained", unit, workspace.store.read(unit.key))
