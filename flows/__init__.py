"""A Prefect flow for each DVC stage that works, and the flows that deployments run."""

import tabchameleon.pipeline  # noqa: F401 (switches telemetry off, before Prefect is imported)
