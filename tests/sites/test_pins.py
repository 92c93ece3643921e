"""Results change only with a version. tests/support/pins.py says how."""

import pytest

from tabchameleon.study.runner import compute_here
from tabchameleon.study.sites.profile import METHODS
from tests.support.pins import check_pin
from tests.support.sites import workspace_of, write_clinics


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("name", METHODS)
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
    for pin, unit in pinned.items():
        check_pin(pin, unit, workspace.store.read(unit.key))
