"""Validates params.yaml and notes what has changed. It runs every time, so it starts no Prefect."""

from flows.stage import plain_errors
from tabchameleon.study.workspace import Workspace

if __name__ == "__main__":
    with plain_errors():
        Workspace.open().check()
