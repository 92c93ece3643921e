"""A Prefect server, a worker for each pool and the deployments, until stopped."""

import signal
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from uuid import UUID

from prefect.client.orchestration import get_client
from prefect.client.schemas.filters import FlowRunFilter, FlowRunFilterState, FlowRunFilterStateType
from prefect.client.schemas.objects import StateType
from prefect.settings import PREFECT_API_URL, temporary_settings
from prefect.states import Crashed

from tabchameleon.errors import InputError
from tabchameleon.pipeline.errors import plain_errors
from tabchameleon.pipeline.guarded import running
from tabchameleon.pipeline.report_server import REPORTS_URL, serving_reports
from tabchameleon.pipeline.selection import PARAMS, put_back
from tabchameleon.pipeline.server import FOLDER, check_port, local_server
from tabchameleon.study.params import selection
from tabchameleon.study.runner import StudyError

# A pipeline run holds one place in the cpu pool while it waits for its batches.
LIMITS = {"cpu": 2, "gpu": 1}
REPORTS_PORT_OFFSET = 100


def serve(port: int) -> None:
    check_port(port, "make serve PORT=4201")
    with ExitStack() as stack:  # ends the workers before the server, or they would hang
        url = stack.enter_context(local_server(port, full=True))
        _end_abandoned_runs(url)
        put_back(PARAMS)
        stack.callback(put_back, PARAMS)
        selected = selection(PARAMS.read_bytes())
        reports = stack.enter_context(serving_reports(Path("reports"), port + REPORTS_PORT_OFFSET))
        log = stack.enter_context((FOLDER / "workers.log").open("wb"))
        settings = {
            "PREFECT_API_URL": url,
            REPORTS_URL: reports,
            "PREFECT_WORKER_QUERY_SECONDS": "2",
            "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "INFO",
        }
        pools = [["work-pool", "create", pool, "--type", "process", "--overwrite"] for pool in LIMITS]
        for command in (*pools, ["deploy", "--all"]):
            with running("prefect", "--no-prompt", *command, log=log, **settings) as process:
                if process.wait():
                    raise StudyError(f"`prefect {' '.join(command)}` failed. See {log.name}.")
        workers = []
        for pool, limit in LIMITS.items():
            options = ["--pool", pool, "--name", f"{pool}-worker", "--limit", str(limit), "--type", "process"]
            workers.append(
                stack.enter_context(running("prefect", "worker", "start", *options, log=log, **settings))
            )
        print(
            f"Prefect is at {url.removesuffix('/api')}, and the reports are at {reports}.\n"
            "Ctrl-C stops both. In another terminal:\n"
            f"  export PREFECT_API_URL={url}\n"
            f"  prefect deployment run pipeline/cpu --param profile={selected} --watch\n"
            "A finished run has its summary under Artifacts.",
            flush=True,
        )
        while all(worker.poll() is None for worker in workers):
            time.sleep(0.5)
        raise StudyError(f"A worker has stopped. See {log.name}.")


def _end_abandoned_runs(url: str) -> None:
    """Runs that were under way when this server last stopped would keep their deployment's one slot."""
    under_way = [StateType.PENDING, StateType.RUNNING, StateType.CANCELLING]
    state = FlowRunFilterState(type=FlowRunFilterStateType(any_=under_way))
    with temporary_settings({PREFECT_API_URL: url}), get_client(sync_client=True) as client:
        ended: set[UUID] = set()
        while (
            runs := {r.id for r in client.read_flow_runs(flow_run_filter=FlowRunFilter(state=state))} - ended
        ):
            for run in runs:
                client.set_flow_run_state(
                    run, Crashed(message="The server was stopped during this run."), force=True
                )
            ended |= runs


def until_stopped(command: Callable[[int], None], usual_port: int) -> None:
    """Runs a server's command on the port that the command line gives."""
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, lambda *_: sys.exit(0))
    with plain_errors():
        if sys.argv[1:] and not sys.argv[1].isdecimal():
            raise InputError(f"The port must be a number, not {sys.argv[1]!r}.")
        command(int(sys.argv[1]) if sys.argv[1:] else usual_port)
