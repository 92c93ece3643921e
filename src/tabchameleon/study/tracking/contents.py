"""What a run holds: parameters, curves, weights, data sets and the code's origin."""

import re
import tempfile
from collections.abc import Mapping, Sequence
from typing import Any

import safetensors.numpy
from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, Metric, Param, Run

from tabchameleon.records import Record
from tabchameleon.study.leaderboard import Entry, Row, data_set
from tabchameleon.study.profile import Ranking
from tabchameleon.study.provenance import digest

SOURCE_TAGS = {"commit": "mlflow.source.git.commit", "dirty": "mlflow.source.git.dirty"}


def source_tags(origin: Mapping[str, Any]) -> dict[str, str]:
    return {tag: origin[key] for key, tag in SOURCE_TAGS.items() if key in origin}


def _as_parameters(values: Mapping[str, Any]) -> dict[str, str]:
    """A user's settings may be named in ways that MLflow refuses."""
    return {re.sub(r"[^\w.\- ]", "_", name): str(value)[:500] for name, value in values.items()}


def row_parameters(row: Row) -> dict[str, str]:
    """Without `method` and `mode`, which are tags here, so that a search for those parameters finds cells."""
    found = _as_parameters({**row.settings, **row.labels})
    return {name: value for name, value in found.items() if name not in ("method", "mode")}


def log_cell(client: MlflowClient, run: Run, cell: Entry, record: Record) -> None:
    """Completes an interrupted run too: MLflow ignores a point that it has, if the time is the same."""
    run_id, time = run.info.run_id, run.info.start_time
    finals = {name: [(0, value)] for name, value in record.meta["metrics"].items()}
    series = finals | record.meta.get("curves", {})
    metrics = [
        Metric(name, value, time, int(step)) for name, points in series.items() for step, value in points
    ]
    ran_on = {key: record.meta[key] for key in ("engine", "device") if key in record.meta}
    params = _as_parameters(cell["params"] | cell["labels"] | ran_on)
    due = [Param(name, value) for name, value in params.items() if name not in run.data.params]
    client.log_batch(run_id, metrics=metrics, params=due)
    weights = {
        name.removeprefix("weights/"): a for name, a in record.arrays.items() if name.startswith("weights/")
    }
    if weights:
        with tempfile.TemporaryDirectory() as folder:
            safetensors.numpy.save_file(weights, path := f"{folder}/weights.safetensors")
            client.log_artifact(run_id, path)


def log_data_sets(client: MlflowClient, run: Run, cells: Sequence[Entry], ranking: Ranking) -> None:
    """By name and content. A path would say nothing to a colleague."""
    used = set()
    for cell in cells:
        if content := cell["params"].get("data_hash"):
            name = data_set(cell, ranking) or str(cell["labels"].get("dataset", "data"))
            used.add((name, digest(content)[:16] if "," in content else content))
    had = (
        {(one.dataset.name, one.dataset.digest) for one in run.inputs.dataset_inputs} if run.inputs else set()
    )
    if due := [
        DatasetInput(Dataset(name, content, "params.yaml", "{}")) for name, content in sorted(used - had)
    ]:
        client.log_inputs(run.info.run_id, due)
