"""The cells' records as the data frames that `analysis` takes."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from tabchameleon.analysis.design import Design, Gain
from tabchameleon.analysis.report import write_report
from tabchameleon.analysis.style import Legend
from tabchameleon.methods.method import Method
from tabchameleon.methods.registry import METHODS
from tabchameleon.study.profile import Result
from tabchameleon.study.tabular.published import published_accuracies

LABELS = ["dataset", "mode", "method", "seed"]
INNER = "inner_loss_from_"


def write(
    folder: Path,
    name: str,
    results: Sequence[Result],
    methods: Mapping[str, Method],
    facts: Mapping[str, str],
    published: bool,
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
        _design(methods),
        curves=pd.DataFrame(curves, columns=[*LABELS, "step", "accuracy"]),
        inner_curves=pd.DataFrame(inner_curves, columns=[*LABELS, "checkpoint", "step", "loss"]),
        heat_maps=heat_maps,
        facts=dict(facts),
        published=published_accuracies() if published else None,
    )


def _design(methods: Mapping[str, Method]) -> Design:
    usual = {name: position for position, name in enumerate(METHODS)}
    baselines = [name for name, method in methods.items() if method.role == "baseline"]
    gains = [Gain("gain_over_pad", "chameleon", ["pad"], [name for name in methods if name != "pad"])]
    return Design(
        Legend.of(Legend(usual).in_order(methods), usual),
        [name for name, method in methods.items() if method.transductive],
        [
            f"{name} is told each column's true position, so it is a yardstick and not a rival."
            for name, method in methods.items()
            if method.sees_columns
        ],
        gains + ([Gain("gain_over_baselines", "chameleon_plus", baselines)] if baselines else []),
    )
