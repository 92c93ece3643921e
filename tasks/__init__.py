"""The Prefect tasks of the flows. Set their retries, timeouts and tags here."""
