"""The steps that run where their flow runs."""

from prefect import task
from prefect.cache_policies import NO_CACHE

from tabchameleon.pipeline import api


@task(cache_policy=NO_CACHE, task_run_name="fetch the data")
def fetch_data(profile: str | None, device: str) -> None:
    api.download(profile, device)


@task(cache_policy=NO_CACHE, task_run_name="write the report")
def write_report(profile: str | None) -> None:
    api.analyse(profile)
