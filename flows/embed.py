"""Trains the CNNs that turn image data sets into tables."""

from prefect import flow

from tabchameleon.pipeline import api
from tasks.batches import compute_batch


@flow
def embed(profile: str | None = None) -> None:
    api.compute_stage("embed", profile, compute_batch)
