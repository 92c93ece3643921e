"""Pretrains the aligners, or the embeddings and target models."""

from prefect import flow

from flows.stage import run_flow
from tasks.dispatch import compute_stage


@flow
def pretrain(profile: str | None = None) -> None:
    compute_stage("pretrain", profile)


if __name__ == "__main__":
    run_flow(pretrain)
