"""The whole study: `python -m flows.pipeline [PROFILE]`, and the deployment pipeline/cpu."""

from typing import Literal

from prefect import flow

from tabchameleon.pipeline import api


@flow
def pipeline(profile: str | None = None, pools: list[Literal["cpu", "gpu"]] | None = None) -> None:
    """Selects the profile and runs `dvc repro`, with one Prefect server for all stages.

    Batches go to the work pool that their tag names, if it is one of `pools`.
    """
    api.reproduce(profile, pools)


if __name__ == "__main__":
    api.study_command(pipeline)
