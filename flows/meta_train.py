"""Meta-trains and scores every cell."""

from prefect import flow

from flows.stage import run_flow
from tasks.dispatch import compute_stage


@flow
def meta_train(profile: str | None = None) -> None:
    compute_stage("meta_train", profile)


if __name__ == "__main__":
    run_flow(meta_train)
