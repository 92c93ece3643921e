"""Fetches and checks the data, and asks which device the study will get."""

from prefect import flow

from flows.stage import run_flow
from tabchameleon.study.workspace import Workspace
from tasks.dispatch import placement
from tasks.steps import fetch_data


@flow
def download(profile: str | None = None) -> None:
    workspace = Workspace.open(name=profile)
    with placement(workspace) as place:
        fetch_data(workspace.name, place.device(workspace.profile.wanted_device))


if __name__ == "__main__":
    run_flow(download)
