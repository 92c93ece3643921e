"""What Prefect's page shows of a study: linked stages, progress and the summary."""

import os
import re
import sys
import textwrap
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any
from urllib.parse import quote
from uuid import UUID

from prefect import Flow, Task, get_run_logger
from prefect.artifacts import create_markdown_artifact, create_progress_artifact, update_progress_artifact
from prefect.client.orchestration import get_client
from prefect.flow_engine import run_flow
from prefect.logging import get_logger
from prefect.runtime import flow_run
from prefect.states import Pending

from tabchameleon.errors import InputError
from tabchameleon.pipeline.report_server import REPORTS_URL
from tabchameleon.study.runner import StudyError
from tabchameleon.study.tracking.links import leaderboard_link
from tabchameleon.study.tracking.tracker import Receipt
from tabchameleon.study.workspace import Workspace

PARENT_RUN = "CHAMELEON_PARENT_RUN"
"""The variable in which the pipeline's flow run gives its id to the stages, past DVC."""
SECONDS_BETWEEN_LINES = 5
LONGEST_NAME = 200


def run_as_subflow(flow: Flow[..., Any], stage: str, profile: str) -> None:
    """Prefect knows a subflow by a task run that stands for it in the parent, as in `run_deployment`."""
    parameters = {"profile": profile}
    with get_client(sync_client=True) as client:
        link = None
        if parent := os.environ.get(PARENT_RUN):
            stand_in = Task(lambda: None, name=stage)
            link = client.create_task_run(stand_in, UUID(parent), stage, name=stage, state=Pending()).id
        run = client.create_flow_run(flow, f"{stage} {profile}", parameters, parent_task_run_id=link)
    run_flow(flow, run, parameters)


def log(message: str) -> None:
    """Into the log of the current run, and that of the whole pipeline, which is the one that people watch."""
    get_run_logger().info(message)
    _log_to_parent(message)


def tell(message: str) -> None:
    """To the terminal, and into the pipeline's log. Any thread may call it."""
    print(message, file=sys.stderr)
    _log_to_parent(message)


def _log_to_parent(message: str) -> None:
    if parent := os.environ.get(PARENT_RUN):
        get_logger("prefect.flow_runs").info(
            message, extra={"flow_run_id": parent, "flow_run_name": "pipeline"}
        )


@contextmanager
def named(name: str) -> Iterator[None]:
    """Names the current run, unless a person has. Prefect's own names are two words, such as `brave-otter`.

    The top of a run's page shows its name and no message, so a failure's cause is added to the name.
    """
    is_free = re.fullmatch("[a-z]+-[a-z]+", flow_run.name or "")

    def rename(text: str) -> None:
        if is_free:
            with get_client(sync_client=True) as client:
                client.set_flow_run_name(UUID(flow_run.id), text)

    rename(name)
    try:
        yield
    except (InputError, StudyError) as error:
        cause = str(error).partition("\n")[0]
        rename(textwrap.shorten(f"{name} failed: {cause}", LONGEST_NAME, placeholder=" ..."))
        raise


def show_summary(workspace: Workspace) -> None:
    from tabchameleon.pipeline.summary import as_code, as_markdown
    from tabchameleon.study.leaderboard import leaderboard

    page = f"reports/{workspace.name}/index.html"
    served = os.environ.get(REPORTS_URL)
    address = served and f"{served}/{quote(workspace.name)}/index.html"
    links = [f"[The report]({address})" if address else f"The report is {as_code(page)}"]
    if experiment := Receipt(workspace).read().get("experiment"):
        links.append(f"[The leaderboard in MLflow]({leaderboard_link(experiment)})")
    yardsticks = [name for name, about in workspace.profile.methods_in_brief().items() if about.yardstick]
    text = as_markdown(leaderboard(workspace), workspace.profile.ranking, workspace.conclusion(), yardsticks)
    key = re.sub("[^a-z0-9]", "-", f"summary-{workspace.name.lower()}")  # all that Prefect allows
    create_markdown_artifact(text, key, " · ".join(links))
    log(f"The study is done. Its summary is among the artifacts, and its report is {address or page}")


class Progress:
    """Lines in the log, and a bar among the run's artifacts."""

    def __init__(self, stage: str) -> None:
        self.stage, self.done = stage, 0.0
        self.started = self.told = time.monotonic()
        self.bar: Any = None
        log(f"{stage}: started")

    def advance(self, share: float) -> None:
        self.done += share
        now = time.monotonic()
        if now - self.told >= SECONDS_BETWEEN_LINES and 0 < self.done < 0.999:
            self.told = now
            left = timedelta(seconds=round((now - self.started) * (1 - self.done) / self.done))
            log(f"{self.stage}: {self.done:.0%} done, about {left} left")
            self._show(100 * self.done)

    def finish(self, computed: int) -> None:
        log(f"{self.stage}: done; {computed:,} units of work were computed")
        if self.bar:
            self._show(100)

    def _show(self, percent: float) -> None:
        if self.bar:
            update_progress_artifact(self.bar, percent)
        else:
            self.bar = create_progress_artifact(percent, description=self.stage)
