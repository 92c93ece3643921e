"""Trains the CNNs that turn image data sets into tables."""

from prefect import flow

from flows.stage import run_flow
from tasks.dispatch import compute_stage


@flow
def embed(profile: str | None = None) -> None:
    compute_stage("embed", profile)


if __name__ == "__main__":
    run_flow(embed)
