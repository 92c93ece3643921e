"""Splits each table's rows and features, for each mode and seed."""

from prefect import flow

from flows.stage import run_flow
from tasks.dispatch import compute_stage


@flow
def split(profile: str | None = None) -> None:
    compute_stage("split", profile)


if __name__ == "__main__":
    run_flow(split)
