"""Splits each table's rows and features, for each mode and seed."""

from prefect import flow

from tabchameleon.pipeline import api
from tasks.batches import compute_batch


@flow
def split(profile: str | None = None) -> None:
    api.compute_stage("split", profile, compute_batch)
