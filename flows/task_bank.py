"""Draws the test episodes that all methods share."""

from prefect import flow

from flows.stage import run_flow
from tasks.dispatch import compute_stage


@flow
def task_bank(profile: str | None = None) -> None:
    compute_stage("task_bank", profile)


if __name__ == "__main__":
    run_flow(task_bank)
