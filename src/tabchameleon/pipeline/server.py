"""A Prefect server on 127.0.0.1, with its database in this workspace."""

import os
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
from prefect.client.orchestration import get_client
from prefect.settings import PREFECT_API_KEY, PREFECT_API_URL, get_current_settings, temporary_settings

from tabchameleon.errors import InputError
from tabchameleon.pipeline.guarded import running
from tabchameleon.study.runner import StudyError

FOLDER = Path(".prefect")
STARTUP_SECONDS = 180


@contextmanager
def study_server() -> Iterator[None]:
    """`prefect_api`, with a server only if PREFECT_API_URL names it.

    Prefect's commands save addresses in the user's profile, even that of its cloud, and a study that is
    meant to be offline must not send its logs there.
    """
    named, saved = os.environ.get("PREFECT_API_URL"), get_current_settings().api.url
    if saved and not named:
        print(
            "Prefect's own settings name a server. A study uses one only if PREFECT_API_URL is set, "
            "so this run starts a temporary one.",
            file=sys.stderr,
        )
    with ExitStack() as stack:
        if not named:
            stack.enter_context(temporary_settings({PREFECT_API_URL: None, PREFECT_API_KEY: None}))
        stack.enter_context(prefect_api())
        yield


@contextmanager
def prefect_api() -> Iterator[None]:
    """Uses the server that Prefect is set to use, or else starts a light one for this block."""
    with ExitStack() as stack:
        if (url := get_current_settings().api.url) is None:
            url = stack.enter_context(local_server(free_port(), full=False))
            stack.enter_context(temporary_settings({PREFECT_API_URL: url}))
            stack.callback(_deliver_records)
        elif problem := get_client(sync_client=True).api_healthcheck():  # with Prefect's TLS and password
            raise InputError(
                f"No Prefect server answers at {url} ({problem}). Start it, or unset PREFECT_API_URL."
            )
        yield


@contextmanager
def local_server(port: int, full: bool) -> Iterator[str]:
    """Yields the API's address. A `full` server also has the web page, and the services that workers need."""
    FOLDER.mkdir(exist_ok=True)
    name = "server" if full else "temporary"
    database, created = FOLDER / f"{name}.db", FOLDER / f"{name}.created"
    if not created.exists():
        for part in FOLDER.glob(f"{name}.db*"):
            part.unlink()  # it was killed while it created its tables
    url = f"http://127.0.0.1:{port}/api"
    settings = {
        "PREFECT_API_URL": url,
        # Relative, because the workspace's own path may hold characters that mean something in a URL.
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{database}",
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
        "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "WARNING",
    }
    command = ["prefect", "server", "start"]
    if full:  # without these, `prefect deployment run --watch` shows no line of a run's log
        settings |= {f"PREFECT_SERVER_LOGS_STREAM_{part}_ENABLED": "true" for part in ("OUT", "PUBLISHING")}
    else:
        command = ["uvicorn", "--factory", "prefect.server.api.server:create_app", "--no-access-log"]
        settings |= {"PREFECT_UI_ENABLED": "false", "PREFECT__SERVER_EPHEMERAL": "1"}
    with (
        (FOLDER / f"{name}.log").open("wb") as log,
        running(*command, "--host", "127.0.0.1", "--port", str(port), log=log, **settings) as server,
    ):
        deadline = time.monotonic() + STARTUP_SECONDS
        while not answers(url):
            if server.poll() is not None or time.monotonic() > deadline:
                raise StudyError(f"The Prefect server did not start on port {port}. See {log.name}.")
            time.sleep(0.2)
        created.touch()
        yield url


def answers(url: str) -> bool:
    """Whether our own server does. It speaks plain HTTP, so no certificates are loaded."""
    with suppress(httpx.HTTPError):
        # Any answer will do: a server with a password refuses this request.
        return not httpx.get(f"{url}/health", timeout=30, verify=False, trust_env=False).is_server_error
    return False


def free_port(port: int = 0) -> int:
    with socket.create_server(("127.0.0.1", port)) as listener:
        return int(listener.getsockname()[1])


def check_port(port: int, example: str) -> None:
    try:
        free_port(port)
    except (OSError, OverflowError) as error:
        raise InputError(f"Port {port} cannot be used ({error}). Choose another: {example}") from None


def _deliver_records() -> None:
    """Prefect sends its records in the background, and would wait at exit for a server that is gone."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    for worker in (APILogWorker, EventsWorker):
        worker.drain_all(timeout=10)
