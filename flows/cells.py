"""What the work pools run for a stage. Their workers share its folder."""

from typing import Any

from prefect import flow
from prefect.client.schemas.objects import State
from prefect.states import Completed

from tabchameleon.pipeline import api
from tasks.batches import compute_batch


@flow
def cells(profile: str, keys: list[str]) -> None:
    """Computes the units with these keys into the cell store."""
    api.compute_keys(profile, keys, compute_batch)


@flow
def device(wanted: str = "auto") -> State[Any]:
    """Tells the best device of the worker that runs it, in its final state's message."""
    return Completed(message=api.best_device(wanted))
