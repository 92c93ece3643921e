"""Runs one DVC stage: as the workspace's Prefect flow, or directly where a server would only cost time."""

import os
import pkgutil
import sys
from collections.abc import Callable

from tabchameleon.errors import InputError, suggest
from tabchameleon.progress import Advance, silent
from tabchameleon.study.devices import best_device
from tabchameleon.study.pool import WorkerPool, worker_count
from tabchameleon.study.profile import COMPUTING, Stage, stage_units
from tabchameleon.study.runner import BATCH_SECONDS, Executor, here, missing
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
    elif name in COMPUTING:
        _compute(COMPUTING[COMPUTING.index(name)], workspace)
    elif _watched():
        _as_flow(name, workspace)
    elif name == "analyse":
        workspace.analyse()
    else:
        _download(workspace)


def _watched() -> bool:
    """Whether someone may be looking at a Prefect server's page."""
    return bool(os.environ.get("PREFECT_API_URL"))


def _placed_elsewhere() -> bool:
    return bool(os.environ.get("CHAMELEON_POOLS") or os.environ.get("CHAMELEON_DASK_SCHEDULER"))


def _download(workspace: Workspace) -> None:
    wanted = workspace.profile.wanted_device
    if wanted != "cpu" and _placed_elsewhere():
        _as_flow("download", workspace)  # only the workers can tell their device
    else:
        workspace.download(best_device(wanted))


def _compute(stage: Stage, workspace: Workspace) -> None:
    plan = workspace.plan()
    due = missing(stage_units(plan, stage), workspace.store)
    cost = sum(unit.cost for unit in due)
    if not due:  # neither Prefect nor MLflow is worth its seconds of imports
        workspace.run(stage, here(workspace.store), plan=plan)
    elif cost > WORTH_A_SERVER or _placed_elsewhere() or _watched():
        _as_flow(stage, workspace)
    elif cost > WORTH_A_WORKER:
        with WorkerPool(workspace.store, worker_count()) as pool:
            run_tracked(workspace, stage, pool)
    else:
        run_tracked(workspace, stage, here(workspace.store))


def _print(message: str) -> None:
    print(message, file=sys.stderr)


def run_tracked(
    workspace: Workspace,
    stage: Stage,
    executor: Executor,
    batch_seconds: float = BATCH_SECONDS,
    watch: Advance = silent,
    tell: Callable[[str], None] = _print,
) -> int:
    """`Workspace.run`, with MLflow following it."""
    from tabchameleon.study.tracking.live import tracked

    plan = workspace.plan()
    with tracked(workspace, plan, stage, tell) as on_failure:
        return workspace.run(stage, executor, batch_seconds, watch, plan=plan, on_failure=on_failure)


def _as_flow(stage: str, workspace: Workspace) -> None:
    from tabchameleon.pipeline.server import study_server
    from tabchameleon.pipeline.view import run_as_subflow

    with study_server():
        run_as_subflow(pkgutil.resolve_name(f"flows.{stage}:{stage}"), stage, workspace.name)


def _track(workspace: Workspace) -> None:
    from tabchameleon.study.tracking import TrackingError, mirror
    from tabchameleon.study.tracking.links import invitation
    from tabchameleon.study.tracking.tracker import Receipt

    try:
        added = mirror(workspace)
    except TrackingError as error:
        _print(f"Warning: {error}\nAll results are kept. The next `dvc repro` tries again.")
    else:
        _print("track: All cells are in MLflow." + f" {added} were added just now." * bool(added))
        _print(invitation(Receipt(workspace).read()["experiment"]))
