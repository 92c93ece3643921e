"""Prefect tasks, and the dispatcher that turns their `gpu` tag into a place to run."""
