"""Settings on a page: what each variant sets, score against setting, and choices made on validation rows."""

import json
from collections import defaultdict
from collections.abc import Mapping

import pandas as pd

from tabchameleon.analysis.design import Variant
from tabchameleon.analysis.figures import setting_panels
from tabchameleon.analysis.intervals import intervals_by_method
from tabchameleon.analysis.page import Page


def add_settings(page: Page, variants: Mapping[str, Variant]) -> None:
    rows = {
        name: {"variant of": variant.of} | {key: _text(value) for key, value in variant.settings.items()}
        for name, variant in variants.items()
        if variant.settings
    }
    if rows:
        table = pd.DataFrame.from_dict(rows, orient="index").loc[list(rows)].rename_axis("method")
        page.table("settings", table, "What the variants set. All other settings are the profile's.")


def add_score_against_setting(
    page: Page, prefix: str, rows: pd.DataFrame, metric: str, variants: Mapping[str, Variant]
) -> None:
    """`rows` are cells, with the columns dataset, method and `metric`."""
    if panels := _panels(intervals_by_method(rows, metric), variants):
        page.heading("Score against setting", 3)
        page.figure(
            f"{prefix}settings",
            setting_panels(panels, f"Mean {metric}", page.legend),
            f"Mean {metric} against each setting that varies, with 95% intervals. A line joins variants "
            "that differ in that setting alone.",
        )


def add_choices(
    page: Page, prefix: str, trials: pd.DataFrame, metric: str, variants: Mapping[str, Variant]
) -> None:
    """`trials` are cells on validation rows, and say in the column `chosen` whether they won."""
    if trials.empty:
        return
    page.heading("Chosen on validation rows", 3)
    page.paragraph(
        "Each data set and seed chose among these on its own validation rows. Only its winner was then "
        "trained on all training rows and tested."
    )
    intervals = intervals_by_method(trials, metric)
    won = trials.groupby("method")["chosen"].agg(lambda chosen: f"{chosen.sum()} of {len(chosen)}")
    table = pd.DataFrame({f"validation {metric}": intervals["mean"], "chosen": won}).loc[intervals.index]
    page.table(f"{prefix}choices", table, f"Mean {metric} on validation rows, and how often each won.")
    if panels := _panels(intervals, variants):
        page.figure(
            f"{prefix}choices",
            setting_panels(panels, f"Validation {metric}", page.legend),
            f"Validation {metric} against each setting that was tried, with 95% intervals.",
        )


def _panels(intervals: pd.DataFrame, variants: Mapping[str, Variant]) -> dict[str, dict[str, pd.DataFrame]]:
    """Setting -> line -> the intervals at each of its values."""
    shown = {name: variants[name] for name in intervals.index if name in variants}
    sweeps: dict[str, set[str]] = defaultdict(set)
    values: dict[tuple[str, str], set[str]] = defaultdict(set)
    for variant in shown.values():
        sweeps[variant.of].add(variant.sweep)
        for key, value in variant.settings.items():
            values[variant.of, key].add(_text(value))
    lines: dict[tuple[str, str], dict[object, str]] = defaultdict(dict)
    for name, variant in shown.items():
        varying = {key: value for key, value in variant.settings.items() if len(values[variant.of, key]) > 1}
        for key, value in varying.items():
            others = ", ".join(f"{other}={_text(at)}" for other, at in varying.items() if other != key)
            title = variant.sweep if len(sweeps[variant.of]) == 1 else variant.of
            line = f"{title}[{others}]" if others else title
            lines[key, line].setdefault(value if type(value) in (int, float) else _text(value), name)
    panels: dict[str, dict[str, pd.DataFrame]] = defaultdict(dict)
    for (key, line), names in lines.items():
        if len(names) > 1:
            panels[key][line] = intervals.loc[list(names.values())].set_axis(list(names))
    return panels


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)
