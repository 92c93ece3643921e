"""Copies a profile's report to reports/published/, which is kept in git."""

import sys

from flows.stage import plain_errors
from tabchameleon.study.workspace import Workspace

if __name__ == "__main__":
    with plain_errors():
        print(Workspace.open(name=sys.argv[1] if sys.argv[1:] else None).publish())
