"""What a run holds: parameters, scores, curves, weights, data sets and the code's origin."""

import math
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from statistics import fmean
from typing import Any

import safetensors.numpy

from tabchameleon.records import Record
from tabchameleon.study.leaderboard import Entry, Row
from tabchameleon.study.profile import OWN_MAPS, Profile, Ranking
from tabchameleon.study.provenance import digest
from tabchameleon.study.tracking.runs import Curves, TrackedRun, allowed

SOURCE_TAGS = {"commit": "mlflow.source.git.commit", "dirty": "mlflow.source.git.dirty"}
ARTIFACTS = {"weights/": "weights.safetensors", OWN_MAPS: "maps.safetensors"}


def source_tags(origin: Mapping[str, Any]) -> dict[str, str]:
    return {tag: origin[key] for key, tag in SOURCE_TAGS.items() if key in origin}


def parameters(values: Mapping[str, Any], profile: Profile) -> dict[str, str]:
    """Each under the name that its unit has for it, and under that of params.yaml."""
    found = {re.sub(r"[^\w.\- ]", "_", name): str(value)[:500] for name, value in values.items()}
    prefixes, aliases = profile.yaml_prefixes(found.get("configures", "")), {}
    for name, value in found.items():
        start = next((start for start in prefixes if name.startswith(start)), None)
        if start is not None and prefixes[start] is not None:
            aliases[f"{prefixes[start]}{name.removeprefix(start)}"] = value
    return {name: value for name, value in aliases.items() if name not in ("method", "mode")} | found


def row_parameters(row: Row, profile: Profile) -> dict[str, str]:
    """Without `method` and `mode`, which are tags here, so that a search for those parameters finds cells."""
    found = parameters({**row.settings, **row.labels}, profile)
    return {name: value for name, value in found.items() if name not in ("method", "mode")}


def log_result(run: TrackedRun, record: Record) -> None:
    """Completes an interrupted run too."""
    finals = record.meta["metrics"] | record.meta.get("diagnostics", {})
    series = {name: [(0, value)] for name, value in finals.items()} | record.meta.get("curves", {})
    run.draw({allowed(name): points for name, points in series.items()})
    for prefix, file in ARTIFACTS.items():
        if arrays := {
            name.removeprefix(prefix): a for name, a in record.arrays.items() if name.startswith(prefix)
        }:
            with tempfile.TemporaryDirectory() as folder:
                safetensors.numpy.save_file(arrays, path := f"{folder}/{file}")
                run.client.log_artifact(run.id, path)


def data_sets(cells: Iterable[Entry], ranking: Ranking) -> Iterator[tuple[str, str]]:
    for cell in cells:
        if content := cell["params"].get("data_hash"):
            name = ranking.data_set(cell["labels"]) or str(cell["labels"].get("dataset", "data"))
            yield name, digest(content)[:16] if "," in content else content


def row_metrics(row: Row, ranking: Ranking) -> dict[str, float]:
    """The leaderboard's, the deciding score on each data set, and the means of the cells' diagnostics."""
    values = defaultdict(list)
    score = (row.score or "").removeprefix("mean_")
    for cell in row.finished:
        if (name := ranking.data_set(cell["labels"])) and score in cell["metrics"]:
            values[f"{score}/{name.replace('/', '_')}"].append(cell["metrics"][score])
        for name, value in cell["diagnostics"].items():
            values[f"mean_{name}"].append(value)
    means = {allowed(name): fmean(of) for name, of in values.items() if all(map(math.isfinite, of))}
    return means | {**row.metrics, "cells": len(row.finished)}


def row_curves(row: Row) -> tuple[str, Curves]:
    """The cells' mean curves, and the end of their names.

    MLflow cannot replace a curve, and a row keeps its run when seeds or data sets are added. So the names
    tell which cells they are the mean of, in a way that is the same for all the methods of one study.
    """
    grid = sorted((cell["params"].get("data_hash", ""), cell["labels"]["seed"]) for cell in row.cells)
    suffix = f"mean of {len(grid)} cells {digest(grid)[:4]}"
    values: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for cell in row.cells:
        for name, points in cell["curves"].items():
            for step, value in points:
                values[name][step].append(value)
    curves = {}
    for name, steps in values.items():
        most = max(map(len, steps.values()), default=0)  # a step that some cells lack would be a false jump
        points = [(step, sum(of) / most) for step, of in sorted(steps.items()) if len(of) == most]
        curves[allowed(f"{name}/{suffix}")] = points
    return suffix, curves
