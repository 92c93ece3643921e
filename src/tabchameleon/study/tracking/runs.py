"""A run with a copy of what MLflow holds of it, so that only differences are sent."""

import re
import time
from collections.abc import Iterable, Mapping, Sequence

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, Metric, Param, Run, RunTag

Curves = Mapping[str, Sequence[Sequence[float]]]
"""By name, the pairs of step and value."""


def now() -> int:
    return round(1000 * time.time())


def allowed(name: str) -> str:
    """A user's name as MLflow takes it: few signs, and nothing that a path would read otherwise."""
    parts = re.sub(r"[^\w.\-/ ]", "_", name[:240]).split("/")
    return "/".join(re.sub(r"^\.+|^$", "_", part) for part in parts)


class TrackedRun:
    def __init__(self, client: MlflowClient, run: Run) -> None:
        self.client, self.id, self.artifacts = client, str(run.info.run_id), str(run.info.artifact_uri)
        self.status, self.start, self.end = run.info.status, run.info.start_time, run.info.end_time
        self.tags: dict[str, str] = {"mlflow.runName": run.info.run_name} | run.data.tags
        self.params: dict[str, str] = dict(run.data.params)
        self.metrics: dict[str, float] = dict(run.data.metrics)
        inputs = run.inputs.dataset_inputs if run.inputs else ()
        self._data_sets = {(used.dataset.name, used.dataset.digest) for used in inputs}

    def write(
        self,
        *,
        tags: Mapping[str, str] | None = None,
        params: Mapping[str, str] | None = None,
        metrics: Mapping[str, float] | None = None,
    ) -> None:
        """MLflow cannot change a parameter, so one that the run has stays as it is."""
        tags = {key: value for key, value in (tags or {}).items() if self.tags.get(key) != value}
        params = {name: value for name, value in (params or {}).items() if name not in self.params}
        metrics = {
            name: float(value)
            for name, value in (metrics or {}).items()
            if str(self.metrics.get(name)) != str(float(value))  # as text, in which NaN equals itself
        }
        if tags or params or metrics:
            self.client.log_batch(
                self.id,
                metrics=[Metric(name, value, now(), 0) for name, value in metrics.items()],
                params=[Param(*item) for item in params.items()],
                tags=[RunTag(*item) for item in tags.items()],
            )
            self.tags, self.params, self.metrics = (
                self.tags | tags,
                self.params | params,
                self.metrics | metrics,
            )

    def draw(self, curves: Curves) -> None:
        """It may be repeated: MLflow ignores a point that it has, if the time is the same."""
        points = [
            Metric(name, value, self.start, int(step))
            for name, curve in curves.items()
            for step, value in curve
        ]
        if points:
            self.client.log_batch(self.id, metrics=points)
            self.metrics |= {point.key: float(point.value) for point in points}

    def remove_tags(self, *keys: str) -> None:
        for key in self.tags.keys() & keys:
            self.client.delete_tag(self.id, key)
            del self.tags[key]

    def use(self, data_sets: Iterable[tuple[str, str]]) -> None:
        """By name and digest. A path would say nothing to a colleague."""
        if due := sorted(set(data_sets) - self._data_sets):
            self.client.log_inputs(self.id, [DatasetInput(Dataset(*one, "params.yaml", "{}")) for one in due])
            self._data_sets |= set(due)

    def set_status(self, status: str, seconds: float = 0) -> None:
        if status == "RUNNING":
            if self.status != status:
                self.client.update_run(self.id, status)
        elif (self.status, self.end) != (status, end := self.start + round(1000 * seconds)):
            self.client.set_terminated(self.id, status, end)
            self.end = end
        self.status = status
