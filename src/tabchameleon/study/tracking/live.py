"""MLflow while a stage runs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from tabchameleon.study.profile import COMPUTING, Plan, Stage
from tabchameleon.study.runner import Failures
from tabchameleon.study.workspace import Workspace

if TYPE_CHECKING:
    from tabchameleon.study.tracking.follower import Follower


@contextmanager
def tracked(
    workspace: Workspace, plan: Plan, stage: Stage, tell: Callable[[str], None]
) -> Iterator[Callable[[Failures], None]]:
    """Run the stage within it, and give each failure to the function that it yields.

    Cells end in the last stage. An earlier one reaches MLflow only if it fails, as the cells that needed it.
    """
    failures: Failures = {}

    def new_follower() -> "Follower":
        from tabchameleon.study.tracking.follower import Follower

        return Follower(workspace, plan, failures, tell)

    follower, complete = new_follower() if stage == COMPUTING[-1] else None, False
    if follower:
        follower.start()
    try:
        yield failures.update
        complete = True
    finally:
        if follower or failures:
            (follower or new_follower()).close(complete)
