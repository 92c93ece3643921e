"""The whole study: `python -m flows.pipeline [PROFILE]`, and the deployment pipeline/cpu."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Literal

from prefect import flow
from prefect.settings import get_current_settings

from flows.guarded import running
from flows.stage import LAST_ERROR, plain_errors, run_flow
from tabchameleon.study.params import load_profile, select_profile
from tabchameleon.study.runner import StudyError

PARAMS = Path("params.yaml")


@flow
def pipeline(profile: str | None = None, pools: list[Literal["cpu", "gpu"]] | None = None) -> None:
    """Selects the profile and runs `dvc repro`, with one Prefect server for all stages.

    Batches go to the work pool that their tag names, if it is one of `pools`.
    """
    if profile:
        select_profile(PARAMS, profile)
    if not Path(".git").exists():  # a source archive
        subprocess.run([sys.executable, "-m", "dvc", "config", "--local", "core.no_scm", "true"], check=True)
    LAST_ERROR.unlink(missing_ok=True)
    variables = {
        "PREFECT_API_URL": str(get_current_settings().api.url),
        "CHAMELEON_POOLS": os.environ.get("CHAMELEON_POOLS", "") if pools is None else ",".join(pools),
    }
    with running("dvc", "repro", log=None, **variables) as dvc:
        if status := dvc.wait():
            raise StudyError(
                LAST_ERROR.read_text() if LAST_ERROR.exists() else f"dvc repro ended with status {status}."
            )


if __name__ == "__main__":
    name = sys.argv[1] if sys.argv[1:] else None
    with plain_errors():
        load_profile(PARAMS, name)  # before the seconds that a server takes to start
    run_flow(partial(pipeline, name))
