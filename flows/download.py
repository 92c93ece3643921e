"""Fetches and checks the data, and asks which device the study will get."""

from prefect import flow

from tabchameleon.pipeline import api
from tasks.steps import fetch_data


@flow
def download(profile: str | None = None) -> None:
    fetch_data(profile, api.find_device(profile))
