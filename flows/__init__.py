"""One module for each DVC stage, the flows that deployments run, and the local Prefect server."""

import os

from tabchameleon import telemetry

telemetry.switch_off()
# The terminal gets progress bars and one message for each error. Prefect's log lines go to its server.
os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
