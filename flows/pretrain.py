"""Pretrains the aligners, or the embeddings and target models."""

from prefect import flow

from tabchameleon.pipeline import api
from tasks.batches import compute_batch


@flow
def pretrain(profile: str | None = None) -> None:
    api.compute_stage("pretrain", profile, compute_batch)
