"""One module for each DVC stage, the flows that deployments run, and the local Prefect server."""

import os

from tabchameleon import telemetry
from tabchameleon.study.processes import end_with_parent

if "DVC_STAGE" in os.environ:
    # Before the slow imports, or a killed `dvc repro` could leave its stage writing beside the next run.
    end_with_parent()

telemetry.switch_off()
# The terminal gets progress bars and one message for each error. Prefect's log lines go to its server.
os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
