"""Tests for significance, and writes the report."""

from prefect import flow

from flows.stage import run_flow
from tabchameleon.study.workspace import Workspace
from tasks.steps import write_report


@flow
def analyse(profile: str | None = None) -> None:
    write_report(Workspace.open(name=profile).name)


if __name__ == "__main__":
    run_flow(analyse)
