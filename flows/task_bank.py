"""Draws the test episodes that all methods share."""

from prefect import flow

from tabchameleon.pipeline import api
from tasks.batches import compute_batch


@flow
def task_bank(profile: str | None = None) -> None:
    api.compute_stage("task_bank", profile, compute_batch)
