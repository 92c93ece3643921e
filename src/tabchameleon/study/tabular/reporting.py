"""The cells' records as the data frames that `analysis` takes, and what the report should compare."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean

import pandas as pd

from tabchameleon.analysis.design import Design, Floor, Gain, Variant
from tabchameleon.analysis.intervals import standard_error
from tabchameleon.analysis.modes import ON_TRAINING_ROWS
from tabchameleon.analysis.report import write_report
from tabchameleon.analysis.style import Legend
from tabchameleon.episodes.bank import BATCH
from tabchameleon.methods.registry import METHODS
from tabchameleon.study.profile import Result
from tabchameleon.study.tabular.cells import CURVE_EPISODES
from tabchameleon.study.tabular.configurations import Configuration
from tabchameleon.study.tabular.following import FOLLOWED
from tabchameleon.study.tabular.published import published_accuracies

LABELS = ["dataset", "mode", "method", "seed"]
INNER = "inner_loss_from_"
PAPERS_HEAT_MAP = "wine_quality"
USUAL = {name: position for position, name in enumerate(METHODS)}


def write(
    folder: Path,
    name: str,
    results: Sequence[Result],
    configurations: Sequence[Configuration],
    facts: Mapping[str, str],
    published: bool,
) -> None:
    scores, trials, curves, inner_curves, followed = [], [], [], [], []
    heat_maps: dict[str, pd.DataFrame] = {}
    candidates = {configuration.name: configuration.candidates for configuration in configurations}
    for result in results:
        labels, meta, arrays = (
            [result.labels[key] for key in LABELS],
            result.record.meta,
            result.record.arrays,
        )
        dataset, mode, method, seed = labels
        error = standard_error(arrays.get("episodes/accuracy"))
        scores.append([*labels, meta["metrics"]["accuracy"], meta["metrics"]["loss"], error])
        for place, candidate in enumerate(candidates[str(method)]):
            accuracy, won = meta["choice"]["validation"][place]["accuracy"], place == meta["choice"]["winner"]
            trials.append([dataset, mode, candidate.name, seed, accuracy, won])
        if not candidates[str(method)]:  # the winners' checkpoints may differ from seed to seed
            curves += [[*labels, *point] for point in meta["curves"].get("curve_accuracy", [])]
            for curve, points in meta["curves"].items():
                if curve.startswith(INNER):
                    inner_curves += [[*labels, int(curve.removeprefix(INNER)), *point] for point in points]
                elif curve.startswith(FOLLOWED):
                    _, rows, checkpoint = curve.split("/")
                    followed += [[*labels, rows, int(checkpoint), *point] for point in points]
        if "heat_map" in arrays:
            heat_maps.setdefault(
                str(dataset), pd.DataFrame(arrays["heat_map"], meta["features"], meta["features"])
            )
    write_report(
        folder,
        f"Study: {name}",
        pd.DataFrame(scores, columns=[*LABELS, "accuracy", "loss", "accuracy_error"]),
        _design(configurations, results),
        trials=pd.DataFrame(trials, columns=[*LABELS, "accuracy", "chosen"]),
        curves=pd.DataFrame(curves, columns=[*LABELS, "step", "accuracy"]),
        inner_curves=pd.DataFrame(inner_curves, columns=[*LABELS, "checkpoint", "step", "loss"]),
        followed=pd.DataFrame(followed, columns=[*LABELS, "rows", "checkpoint", "step", "loss"]),
        heat_maps=dict(sorted(heat_maps.items(), key=lambda item: item[0] != PAPERS_HEAT_MAP)),
        facts=dict(facts),
        published=published_accuracies() if published else None,
    )


def _design(configurations: Sequence[Configuration], results: Sequence[Result]) -> Design:
    ordered = sorted(configurations, key=lambda c: (USUAL.get(c.of, len(USUAL)), c.of))
    remarks = [
        f"{c.name} is told each column's true position, so it is a yardstick and not a rival."
        for c in ordered
        if c.method.sees_columns
    ]
    shots = sorted({c.split.shots for c in ordered})
    if len(shots) > 1:
        remarks.append("The methods differ in their shots, so ranks and tests compare numbers of labels too.")
    accuracies: dict[str, list[float]] = {c.name: [] for c in ordered}
    # A score on training rows must not decide which variant stands for a method.
    for result in [result for result in results if result.labels["mode"] != ON_TRAINING_ROWS] or results:
        accuracies[str(result.labels["method"])].append(result.record.meta["metrics"]["accuracy"])
    merit = {name: fmean(values) for name, values in accuracies.items()}
    gains: list[Gain] = []
    floors: list[Floor] = []
    for count in shots:
        suffix = f"_{count}_shots" if len(shots) > 1 else ""
        rivals = [c for c in ordered if c.split.shots == count]
        gains += _gains(rivals, merit, suffix)
        floors += _floors(rivals, merit, suffix)
    return Design(
        legend=Legend.of([c.name for c in ordered], USUAL),
        transductive=[c.name for c in ordered if c.method.transductive],
        remarks=remarks,
        gains=gains,
        floors=floors,
        variants={
            c.name: Variant(f"{c.of}, chosen" if c.candidates else c.of, c.settings, c.entry) for c in ordered
        },
        candidates={one.name: Variant(c.name, one.settings, c.name) for c in ordered for one in c.candidates},
        curve_episodes=CURVE_EPISODES,
        inner_curve_episodes=BATCH,
    )


def _best(of: str, rivals: Sequence[Configuration], merit: Mapping[str, float]) -> str | None:
    """The method itself, or else its best variant."""
    names = [c.name for c in rivals if c.of == of]
    return of if of in names else max(names, key=merit.__getitem__, default=None)


def _floors(rivals: Sequence[Configuration], merit: Mapping[str, float], suffix: str) -> Iterator[Floor]:
    """The paper's Figure 6: every method's gain over no meta-learning, in the order of padding's."""
    scratch = _best("scratch", rivals, merit)
    if scratch and (others := [c.name for c in rivals if c.name != scratch]):
        yield Floor(f"gain_over_scratch{suffix}", scratch, others, _best("pad", rivals, merit) or others[0])


def _gains(rivals: Sequence[Configuration], merit: Mapping[str, float], suffix: str) -> Iterator[Gain]:
    """The paper's gain over padding, and the gain of Chameleon+ over the baselines, at equal shots."""
    if (pad := _best("pad", rivals, merit)) and (others := [c.name for c in rivals if c.name != pad]):
        method = _best("chameleon", rivals, merit) or max(others, key=merit.__getitem__)
        yield Gain(f"gain_over_pad{suffix}", method, [pad], also=others)
    baselines = [c.name for c in rivals if c.method.role == "baseline"]
    if baselines and (plus := _best("chameleon_plus", rivals, merit)):
        yield Gain(f"gain_over_baselines{suffix}", plus, baselines)
