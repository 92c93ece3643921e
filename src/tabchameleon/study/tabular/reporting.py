"""The cells' records as the data frames that `analysis` takes, and what the report should compare."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import pandas as pd

from tabchameleon.analysis.design import Design, Floor, Gain, Variant
from tabchameleon.analysis.intervals import standard_error
from tabchameleon.analysis.modes import ON_TRAINING_ROWS
from tabchameleon.analysis.report import write_report
from tabchameleon.analysis.style import Legend
from tabchameleon.analysis.verdict import listed
from tabchameleon.episodes.bank import BATCH
from tabchameleon.methods.registry import METHODS
from tabchameleon.study.profile import OWN, OWN_MAPS, Result
from tabchameleon.study.tabular.cells import CURVE_EPISODES
from tabchameleon.study.tabular.configurations import Configuration
from tabchameleon.study.tabular.following import FOLLOWED
from tabchameleon.study.tabular.published import published_accuracies

LABELS = ["dataset", "mode", "method", "seed"]
INNER = "inner_loss_from_"
PAPERS_HEAT_MAP = "wine_quality"
MAX_ALIGNERS = 4
USUAL = {name: position for position, name in enumerate(METHODS)}


def write(
    folder: Path,
    name: str,
    results: Sequence[Result],
    configurations: Sequence[Configuration],
    facts: Mapping[str, str],
    published: bool,
    focus: str | None = None,
) -> None:
    scores, trials, curves, inner_curves, followed = [], [], [], [], []
    own_metrics, alignment, own_curves = [], [], []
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
                elif curve.startswith(OWN):
                    own_curves += [[*labels, curve.removeprefix(OWN), *point] for point in points]
        for metric, value in meta.get("diagnostics", {}).items():
            if metric.startswith(OWN):
                own_metrics.append([*labels, metric.removeprefix(OWN), value])
            else:
                alignment.append([*labels, metric, value])
    write_report(
        folder,
        f"Study: {name}",
        pd.DataFrame(scores, columns=[*LABELS, "accuracy", "loss", "accuracy_error"]),
        _design(configurations, results, focus),
        trials=pd.DataFrame(trials, columns=[*LABELS, "accuracy", "chosen"]),
        curves=pd.DataFrame(curves, columns=[*LABELS, "step", "accuracy"]),
        inner_curves=pd.DataFrame(inner_curves, columns=[*LABELS, "checkpoint", "step", "loss"]),
        followed=pd.DataFrame(followed, columns=[*LABELS, "rows", "checkpoint", "step", "loss"]),
        alignment=pd.DataFrame(alignment, columns=[*LABELS, "name", "value"]),
        own_metrics=pd.DataFrame(own_metrics, columns=[*LABELS, "name", "value"]),
        own_curves=pd.DataFrame(own_curves, columns=[*LABELS, "name", "step", "value"]),
        heat_maps=_heat_maps(configurations, results, focus),
        own_maps=_own_maps(results),
        facts=dict(facts),
        published=published_accuracies() if published else None,
    )


def _heat_maps(
    configurations: Sequence[Configuration], results: Sequence[Result], focus: str | None
) -> dict[str, dict[str, pd.DataFrame]]:
    """Of the first few pretrained aligners, each named by the methods that share it."""
    sharing: dict[object, list[str]] = defaultdict(list)
    for c in sorted(configurations, key=lambda c: c.name != focus):
        if recipe := c.method.pretrained_aligner:
            sharing[recipe.model_dump_json(), c.split.shots, c.name if c.candidates else ""].append(c.name)
    found = {}
    for methods in list(sharing.values())[:MAX_ALIGNERS]:
        maps: dict[str, pd.DataFrame] = {}
        for result in sorted(results, key=lambda result: result.labels["dataset"] != PAPERS_HEAT_MAP):
            dataset, record = str(result.labels["dataset"]), result.record
            if result.labels["method"] == methods[0] and dataset not in maps and "heat_map" in record.arrays:
                maps[dataset] = pd.DataFrame(record.arrays["heat_map"], record.meta["features"])
        if maps:
            found[listed(methods)] = maps
    return found


def _own_maps(results: Sequence[Result]) -> dict[str, dict[str, pd.DataFrame]]:
    found: dict[str, dict[str, pd.DataFrame]] = defaultdict(dict)
    for result in results:
        for name, matrix in result.record.arrays.items():
            if name.startswith(OWN_MAPS):
                maps = found[f"{result.labels['method']}: {name.removeprefix(OWN_MAPS)}"]
                maps.setdefault(str(result.labels["dataset"]), pd.DataFrame(matrix))
    return dict(sorted(found.items()))


def _design(configurations: Sequence[Configuration], results: Sequence[Result], focus: str | None) -> Design:
    ordered = sorted(configurations, key=lambda c: (USUAL.get(c.of, len(USUAL)), c.of))
    yardsticks = [c.name for c in ordered if c.method.sees_columns]
    remarks = [
        f"{name} is a yardstick and not a rival, so it is never marked as the best." for name in yardsticks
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
        gains += _gains(rivals, merit, suffix, focus)
        floors += _floors(rivals, merit, suffix)
    return Design(
        legend=Legend.of([c.name for c in ordered], USUAL),
        transductive=[c.name for c in ordered if c.method.transductive],
        yardsticks=yardsticks,
        remarks=remarks,
        gains=gains,
        floors=floors,
        variants={
            c.name: Variant(f"{c.of}, chosen" if c.candidates else c.of, _shown(c.settings), c.entry)
            for c in ordered
        },
        candidates={
            one.name: Variant(c.name, _shown(one.settings), c.name) for c in ordered for one in c.candidates
        },
        curve_episodes=CURVE_EPISODES,
        inner_curve_episodes=BATCH,
    )


def _shown(settings: Mapping[str, Any]) -> dict[str, Any]:
    """`aligner: null` would read as no aligner at all."""
    return {key: "the paper's" if (key, at) == ("aligner", None) else at for key, at in settings.items()}


def _best(of: str, rivals: Sequence[Configuration], merit: Mapping[str, float]) -> str | None:
    """The method itself, or else its best variant."""
    names = [c.name for c in rivals if c.of == of]
    return of if of in names else max(names, key=merit.__getitem__, default=None)


def _floors(rivals: Sequence[Configuration], merit: Mapping[str, float], suffix: str) -> Iterator[Floor]:
    """The paper's Figure 6: every method's gain over no meta-learning, in the order of padding's."""
    scratch = _best("scratch", rivals, merit)
    if scratch and (others := [c.name for c in rivals if c.name != scratch]):
        yield Floor(f"gain_over_scratch{suffix}", scratch, others, _best("pad", rivals, merit) or others[0])


def _gains(
    rivals: Sequence[Configuration], merit: Mapping[str, float], suffix: str, focus: str | None
) -> Iterator[Gain]:
    """The paper's gain over padding, and the gain of Chameleon+ over the baselines, at equal shots."""
    if (pad := _best("pad", rivals, merit)) and (others := [c.name for c in rivals if c.name != pad]):
        real = [c.name for c in rivals if c.name != pad and not c.method.sees_columns] or others
        usual = _best("chameleon", rivals, merit) or max(real, key=merit.__getitem__)
        method = focus if focus in others and focus else usual
        yield Gain(f"gain_over_pad{suffix}", method, [pad], also=others)
    baselines = [c.name for c in rivals if c.method.role == "baseline"]
    if baselines and (plus := _best("chameleon_plus", rivals, merit)):
        yield Gain(f"gain_over_baselines{suffix}", plus, baselines)
