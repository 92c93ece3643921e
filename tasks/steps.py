"""The steps that run where the flow runs."""

from prefect import task
from prefect.cache_policies import NO_CACHE

from tabchameleon.study.workspace import Workspace


@task(cache_policy=NO_CACHE)
def fetch_data(profile: str, device: str) -> None:
    """Downloads retry by themselves, within their deadline."""
    Workspace.open(name=profile).download(device)


@task(cache_policy=NO_CACHE)
def write_report(profile: str) -> None:
    Workspace.open(name=profile).analyse()
