"""All that a workspace's flows/ and tasks/ call. Workspaces outlive releases, so these signatures stay."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from prefect.runtime import deployment, flow_run
from prefect.settings import get_current_settings

from tabchameleon.pipeline import view
from tabchameleon.pipeline.dispatch import on_this_machine, placement
from tabchameleon.pipeline.dvc_state import clear_half_written
from tabchameleon.pipeline.errors import LAST_ERROR, plain_errors
from tabchameleon.pipeline.guarded import running
from tabchameleon.pipeline.local import BatchTask
from tabchameleon.pipeline.selection import PARAMS, put_back, selected_for_now
from tabchameleon.pipeline.serve import serve, until_stopped
from tabchameleon.pipeline.server import study_server
from tabchameleon.pipeline.stages import run_tracked
from tabchameleon.pipeline.ui import show_mlflow
from tabchameleon.study.devices import best_device
from tabchameleon.study.params import load_profile, select_profile, selection
from tabchameleon.study.pool import worker_count
from tabchameleon.study.profile import COMPUTING, Profile, Stage, stage_units
from tabchameleon.study.runner import StudyError, with_needs
from tabchameleon.study.tracking.links import UI_PORT
from tabchameleon.study.workspace import Workspace

__all__ = [
    "analyse",
    "best_device",
    "compute_keys",
    "compute_stage",
    "download",
    "find_device",
    "publish_command",
    "reproduce",
    "serve_command",
    "study_command",
    "ui_command",
    "worker_died",
]


def find_device(profile: str | None) -> str:
    """The best device of the place where the study's GPU work would run."""
    workspace = Workspace.open(name=profile)
    if (wanted := workspace.profile.wanted_device) == "cpu":
        return wanted
    with placement(workspace) as place:
        return place.device(wanted)


def download(profile: str | None, device: str) -> None:
    view.log(f"download: started; the study's device is {device}")
    Workspace.open(name=profile).download(device)


def compute_stage(stage: Stage, profile: str | None, task: BatchTask) -> None:
    """Computes what the stage lacks. `task` is given each batch that stays on this machine."""
    workspace = Workspace.open(name=profile)
    progress = view.Progress(stage)
    with placement(workspace, task) as place:
        progress.finish(
            run_tracked(workspace, stage, place.run, place.batch_seconds, progress.advance, view.tell)
        )


def compute_keys(profile: str, keys: Sequence[str], task: BatchTask) -> None:
    """Computes these units into the cell store, on this machine."""
    workspace = Workspace.open(name=profile)
    plan = workspace.plan()
    planned = with_needs(unit for stage in COMPUTING for unit in stage_units(plan, stage))
    units = {unit.key: unit for unit in planned}
    if unknown := set(keys) - set(units):
        raise StudyError(
            f"The profile {profile!r} has no unit {min(unknown)} on this worker. "
            "Has params.yaml changed, or does the worker have another version of tabchameleon?"
        )
    progress = view.Progress("cells")
    with on_this_machine(workspace.store, task) as local:
        progress.finish(workspace.compute(plan, [units[key] for key in keys], local.run, progress.advance))


def worker_died(task: Any, task_run: Any, state: Any) -> bool:
    """Prefect's `retry_condition_fn`. A unit that raised would only raise again."""
    return isinstance(state.data, ChildProcessError)


def analyse(profile: str | None) -> None:
    workspace = Workspace.open(name=profile)
    view.log("analyse: started")
    workspace.analyse()
    if view.PARENT_RUN not in os.environ:  # the pipeline shows it, even if this stage is not stale
        view.show_summary(workspace)


def reproduce(profile: str | None, pools: Sequence[str] | None) -> None:
    """Selects the profile and runs `dvc repro`. Its stages become subflows of the current flow run.

    A deployment puts the earlier selection back, since nobody at the keyboard has asked for another.
    """
    put_back(PARAMS)
    with view.named(f"study {profile or selection(PARAMS.read_bytes())}"), ExitStack() as stack:
        name, _ = load_profile(PARAMS, profile or None)
        if deployment.id:
            stack.enter_context(selected_for_now(PARAMS, name))
        else:
            select_profile(PARAMS, name)
        _dvc_repro(pools)
    view.show_summary(Workspace.open(name=name))


def _dvc_repro(pools: Sequence[str] | None) -> None:
    clear_half_written(Path())
    if not Path(".git").exists():  # a source archive
        subprocess.run([sys.executable, "-m", "dvc", "config", "--local", "core.no_scm", "true"], check=True)
    LAST_ERROR.unlink(missing_ok=True)
    variables = {
        "PREFECT_API_URL": str(get_current_settings().api.url),
        "CHAMELEON_POOLS": os.environ.get("CHAMELEON_POOLS", "") if pools is None else ",".join(pools),
        view.PARENT_RUN: str(flow_run.id),
    }
    view.log("Running `dvc repro`. Each stage that has work to do runs as a subflow.")
    with running("dvc", "repro", log=None, **variables) as dvc:
        if status := dvc.wait():
            raise StudyError(
                LAST_ERROR.read_text() if LAST_ERROR.exists() else f"dvc repro ended with status {status}."
            )


def study_command(pipeline: Callable[[str], object]) -> None:
    """`python -m flows.pipeline [PROFILE]`"""
    with plain_errors():
        put_back(PARAMS)
        name, profile = load_profile(PARAMS, _argument())  # before the seconds that a server takes to start
        with _compiling_ahead(profile), study_server():
            pipeline(name)


@contextmanager
def _compiling_ahead(profile: Profile) -> Iterator[None]:
    """The server's start and the first stages leave a core idle. Later, every worker would compile at once.

    Nothing waits for it, and its output is dropped: a worker that finds no kernels compiles them itself.
    """
    with ExitStack() as stack:
        if profile.may_use_fused_engine and worker_count() > 1:
            nowhere = stack.enter_context(Path(os.devnull).open("wb"))
            stack.enter_context(running("tabchameleon.fused.compiling", log=nowhere))
        yield


def serve_command() -> None:
    """`python -m flows.serve [PORT]`"""
    until_stopped(serve, 4200)


def ui_command() -> None:
    """`python -m flows.ui [PORT]`"""
    until_stopped(show_mlflow, UI_PORT)


def publish_command() -> None:
    """`python -m flows.publish [PROFILE]`"""
    with plain_errors():
        print(Workspace.open(name=_argument()).publish())


def _argument() -> str | None:
    return sys.argv[1] if sys.argv[1:] else None
