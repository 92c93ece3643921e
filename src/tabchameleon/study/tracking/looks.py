"""How MLflow's page shows the top-level runs: their names, and saved views with the right columns."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from tabchameleon.study.profile import Ranking
from tabchameleon.study.tracking.runs import TrackedRun

CURRENT, OUTDATED, EXPERIMENT = "current", "outdated", "experiment"
"""The tag `status`: in the profile's last run here; no longer; or in a queued experiment alone."""
EXPERIMENTS = "dvc.experiment"
TITLE, SCORE = "tabchameleon.title", "tabchameleon.score"
POSITION, PROGRESS = "tabchameleon.position", "tabchameleon.progress"
SETTINGS_IN_A_NAME, SETTINGS_IN_A_VIEW = 3, 6


def run_names(runs: Sequence[TrackedRun]) -> list[str]:
    """All different. The page opens without metrics, so a name holds the place and the score."""
    namesakes = defaultdict(list)
    for run in runs:
        namesakes[run.tags[TITLE]].append(run)
    differences = {title: _differing(of)[:SETTINGS_IN_A_NAME] for title, of in namesakes.items()}
    names = []
    for run in runs:
        tags, params = run.tags, run.params
        status, score = tags.get("status", OUTDATED), run.metrics.get(tags.get(SCORE, ""))
        parts = [
            (f"#{tags['place']}" if tags.get("place") else "") if status == CURRENT else f"{status}:",
            tags[TITLE],
            *(f"{name}={params[name][:24]}" for name in differences[tags[TITLE]] if name in params),
            "no score" if score is None or math.isnan(score) else f"{score:.3f}",
            tags.get(PROGRESS) and f"({tags[PROGRESS]})",
        ]
        names.append(" ".join(filter(None, parts))[:240])
    counts = Counter(names)
    return [
        f"{name} {run.id[:6]}" if counts[name] > 1 else name for name, run in zip(names, runs, strict=True)
    ]


def _differing(runs: Sequence[TrackedRun]) -> list[str]:
    """The parameters that tell the runs apart, the shortest names first."""
    values = defaultdict(set)
    for run in runs:
        for name, value in run.params.items():
            values[name].add(value)
    found: dict[tuple[str | None, ...], str] = {}
    for name in sorted(
        (name for name in values if len(values[name]) > 1), key=lambda name: (len(name), name)
    ):
        found.setdefault(tuple(run.params.get(name) for run in runs), name)  # one setting, two names
    return list(found.values())


def saved_views(runs: Sequence[TrackedRun], ranking: Ranking) -> dict[str, str]:
    """Experiment tags, in the form in which MLflow's page saves a view."""
    logged = {name for run in runs for name in run.metrics}
    score = next((name for name in ranking.scores if f"mean_{name}" in logged), ranking.scores[0])
    metrics = [f"mean_{score}", f"mean_{score}_low", f"mean_{score}_high", "mean_rank"]
    metrics += [f"mean_{name}" for name in ranking.scores if name != score]
    views = {}
    for key, name, hidden in (
        ("leaderboard", "Leaderboard", OUTDATED),
        ("history", "Every setting tried", None),
    ):
        shown = [run for run in runs if run.tags.get("status") != hidden]
        # Settings that differ within one method, since those of different methods differ all over.
        methods = defaultdict(list)
        for run in shown:
            methods[run.params.get("configures", run.tags.get("method"))].append(run)
        settings = dict.fromkeys(name for of in methods.values() for name in _differing(of))
        columns = [f"metrics.`{metric}`" for metric in metrics if metric in logged]
        columns += [f"params.`{setting}`" for setting in settings if not setting.endswith("mode")][
            :SETTINGS_IN_A_VIEW
        ]
        columns += [f"tags.`{tag}`" for tag in (*ranking.within, "status", EXPERIMENTS)]
        # In pixels, for the heading to fit.
        widths = {"attributes.`Run Name`": 440} | {
            column: 40 + 7 * len(column.split("`")[1]) for column in columns
        }
        state = {
            "searchFilter": "tags.level = 'method'" + (f" and tags.status != '{hidden}'" if hidden else ""),
            # The leaderboard has one mode after another. Outdated runs have no place in it.
            "orderByKey": f"tags.`{POSITION}`" if hidden else f"metrics.`mean_{score}`",
            "orderByAsc": bool(hidden) or score in ranking.lower_is_better,
            "selectedColumns": columns,
            "columnOrder": list(widths),
            "columnWidths": widths,
        }
        created = min((run.start for run in runs), default=0)
        views[f"mlflow.sharedViewState.{key}"] = json.dumps(
            {"name": name, "createdAt": created, "state": json.dumps(state)}
        )
    return views
