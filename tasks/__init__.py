"""The Prefect tasks of the flows. Set their retries, timeouts and tags here.

A Dask cluster has a task of its own, and does not use `batches.py`.
"""
