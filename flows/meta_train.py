"""Meta-trains and scores every cell."""

from prefect import flow

from tabchameleon.pipeline import api
from tasks.batches import compute_batch


@flow
def meta_train(profile: str | None = None) -> None:
    api.compute_stage("meta_train", profile, compute_batch)
