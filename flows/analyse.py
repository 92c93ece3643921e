"""Tests for significance, and writes the report."""

from prefect import flow

from tasks.steps import write_report


@flow
def analyse(profile: str | None = None) -> None:
    write_report(profile)
