"""The cells' records as the data frames that `analysis` takes."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from tabchameleon.analysis.report import write_report
from tabchameleon.study.profile import Result

LABELS = ["dataset", "mode", "method", "seed"]
INNER = "inner_loss_from_"


def write(
    folder: Path, name: str, results: Sequence[Result], facts: Mapping[str, str], published: bool
) -> None:
    scores, curves, inner_curves = [], [], []
    heat_maps: dict[str, pd.DataFrame] = {}
    for result in results:
        labels, meta = [result.labels[key] for key in LABELS], result.record.meta
        scores.append([*labels, meta["metrics"]["accuracy"], meta["metrics"]["loss"]])
        curves += [[*labels, *point] for point in meta["curves"].get("curve_accuracy", [])]
        for curve, points in meta["curves"].items():
            if curve.startswith(INNER):
                inner_curves += [[*labels, int(curve.removeprefix(INNER)), *point] for point in points]
        if "heat_map" in result.record.arrays:
            heat_map = pd.DataFrame(result.record.arrays["heat_map"], meta["features"], meta["features"])
            heat_maps.setdefault(str(labels[0]), heat_map)
    write_report(
        folder,
        f"Study: {name}",
        pd.DataFrame(scores, columns=[*LABELS, "accuracy", "loss"]),
        curves=pd.DataFrame(curves, columns=[*LABELS, "step", "accuracy"]),
        inner_curves=pd.DataFrame(inner_curves, columns=[*LABELS, "checkpoint", "step", "loss"]),
        heat_maps=heat_maps,
        facts=dict(facts),
        notes=[],
        published=published,
    )
