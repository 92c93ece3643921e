"""A Prefect server, a worker for each pool and the deployments, until stopped."""

import signal
import sys
import time
from contextlib import ExitStack

from tabchameleon.errors import InputError
from tabchameleon.pipeline.errors import plain_errors
from tabchameleon.pipeline.guarded import running
from tabchameleon.pipeline.server import FOLDER, free_port, local_server
from tabchameleon.study.runner import StudyError

# A pipeline run holds one place in the cpu pool while it waits for its batches.
LIMITS = {"cpu": 2, "gpu": 1}


def serve(port: int) -> None:
    try:
        free_port(port)
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Port {port} cannot be used ({error}). Choose another: make serve PORT=4201"
        ) from None
    with ExitStack() as stack:  # ends the workers before the server, or they would hang
        url = stack.enter_context(local_server(port, full=True))
        log = stack.enter_context((FOLDER / "workers.log").open("wb"))
        settings = {
            "PREFECT_API_URL": url,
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
            f"Prefect is at {url.removesuffix('/api')}. Ctrl-C stops it. In another terminal:\n"
            f"  export PREFECT_API_URL={url}\n"
            "  prefect deployment run pipeline/cpu --param profile=quick --watch",
            flush=True,
        )
        while all(worker.poll() is None for worker in workers):
            time.sleep(0.5)
        raise StudyError(f"A worker has stopped. See {log.name}.")


def serve_command() -> None:
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, lambda *_: sys.exit(0))
    with plain_errors():
        if sys.argv[1:] and not sys.argv[1].isdecimal():
            raise InputError(f"The port must be a number, not {sys.argv[1]!r}.")
        serve(int(sys.argv[1]) if sys.argv[1:] else 4200)
