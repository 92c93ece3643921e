"""What the work pools run for a stage. Their workers share its folder."""

from typing import Any

from prefect import flow
from prefect.client.schemas.objects import State
from prefect.states import Completed

from tabchameleon.study.devices import best_device
from tabchameleon.study.provenance import title
from tabchameleon.study.runner import StudyError, compute, with_needs
from tabchameleon.study.workspace import Workspace
from tasks.dispatch import on_this_machine


@flow
def cells(profile: str, keys: list[str]) -> None:
    """Computes the units with these keys into the cell store."""
    workspace = Workspace.open(name=profile)
    plan = workspace.plan()
    planned = [*plan.embed, *plan.split, *plan.task_bank, *plan.pretrain, *(cell.unit for cell in plan.cells)]
    units = {unit.key: unit for unit in with_needs(planned)}
    if unknown := set(keys) - set(units):
        raise StudyError(
            f"The profile {profile!r} has no unit {min(unknown)} on this worker. "
            "Has params.yaml changed, or does the worker have another version of tabchameleon?"
        )
    names = {cell.unit.key: title(cell.labels) for cell in plan.cells}
    with on_this_machine(workspace.store) as local:
        compute([units[key] for key in keys], workspace.store, local.run, names=names)


@flow
def device(wanted: str = "auto") -> State[Any]:
    """Tells the best device of the worker that runs it, in its final state's message."""
    return Completed(message=best_device(wanted))
