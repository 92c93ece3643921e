"""Runs one DVC stage: as the workspace's Prefect flow, or directly where a server would only cost time."""

import os
import pkgutil
import sys

from tabchameleon.errors import InputError, suggest
from tabchameleon.study.devices import best_device
from tabchameleon.study.pool import WorkerPool, worker_count
from tabchameleon.study.profile import COMPUTING, Stage, stage_units
from tabchameleon.study.runner import here, missing
from tabchameleon.study.workspace import Workspace

STAGES = ("check", "download", *COMPUTING, "analyse", "track")
WORTH_A_SERVER = 60.0
"""Guessed CPU seconds of work. A temporary server takes about ten to start, and has no page to watch."""
WORTH_A_WORKER = 2.0
"""A worker process takes about this long to import the library."""


def run_stage(name: str) -> None:
    if name not in STAGES:
        raise InputError(f"There is no stage called {name!r}. {suggest(name, STAGES)}")
    workspace = Workspace.open()
    if name == "check":
        workspace.check()
    elif name == "track":
        _track(workspace)
    elif os.environ.get("PREFECT_API_URL"):  # someone may be watching
        _as_flow(name, workspace)
    elif name == "analyse":
        workspace.analyse()
    elif name == "download":
        _download(workspace)
    else:
        _compute(COMPUTING[COMPUTING.index(name)], workspace)


def _placed_elsewhere() -> bool:
    return bool(os.environ.get("CHAMELEON_POOLS") or os.environ.get("CHAMELEON_DASK_SCHEDULER"))


def _download(workspace: Workspace) -> None:
    wanted = workspace.profile.wanted_device
    if wanted != "cpu" and _placed_elsewhere():
        _as_flow("download", workspace)  # only the workers can tell their device
    else:
        workspace.download(best_device(wanted))


def _compute(stage: Stage, workspace: Workspace) -> None:
    due = missing(stage_units(workspace.plan(), stage), workspace.store)
    cost = sum(unit.cost for unit in due)
    if cost > WORTH_A_SERVER or (due and _placed_elsewhere()):
        _as_flow(stage, workspace)
    elif cost > WORTH_A_WORKER:
        with WorkerPool(workspace.store, worker_count()) as pool:
            workspace.run(stage, pool)
    else:
        workspace.run(stage, here(workspace.store))


def _as_flow(stage: str, workspace: Workspace) -> None:
    from tabchameleon.pipeline.server import prefect_api
    from tabchameleon.pipeline.view import run_as_subflow

    with prefect_api():
        run_as_subflow(pkgutil.resolve_name(f"flows.{stage}:{stage}"), stage, workspace.name)


def _track(workspace: Workspace) -> None:
    from tabchameleon.study.tracking import TrackingError, mirror

    try:
        print(f"track: {mirror(workspace)} cells were added to MLflow.", file=sys.stderr)
    except TrackingError as error:
        print(f"Warning: {error}\nAll results are kept. The next `dvc repro` tries again.", file=sys.stderr)
