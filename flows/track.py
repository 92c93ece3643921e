"""Catches MLflow up. It runs every time, so it starts no Prefect."""

import sys

from flows.stage import plain_errors
from tabchameleon.study.tracking import TrackingError, mirror
from tabchameleon.study.workspace import Workspace

if __name__ == "__main__":
    with plain_errors():
        try:
            print(f"track: {mirror(Workspace.open())} runs were added to MLflow.", file=sys.stderr)
        except TrackingError as error:
            print(
                f"Warning: {error}\nAll results are kept. The next `dvc repro` tries again.", file=sys.stderr
            )
