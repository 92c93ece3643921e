"""Sharing units out among batches, and naming a batch for what it holds."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from tabchameleon.study.profile import Labels
from tabchameleon.study.units import Unit

Job = tuple[Unit, ...]
"""Units that run one after another in one place, each needing the one before."""
MOST_NAMED = 2
PLURALS = {"dataset": "data sets", "mode": "modes", "family": "families", "site": "sites"}


def waves(due: Sequence[Unit], gpu: Mapping[str, bool]) -> list[list[Job]]:
    """Each wave needs only earlier ones. `due` has every unit after its needs.

    A unit joins the job of a need that is for it alone, as a cell's training is. Otherwise no cell would
    end, or show in MLflow, before all training had.
    """
    users: dict[str, set[str]] = defaultdict(set)
    for unit in due:
        for need in unit.needs:
            users[need.key].add(unit.key)
    jobs: dict[str, Job] = {}  # by the key of the last unit
    depths: dict[str, int] = {}
    for unit in due:
        needs = {need.key for need in unit.needs} & jobs.keys()
        own = [key for key in needs if len(users[key]) == 1]
        joined = own[0] if len(own) == 1 and gpu[own[0]] == gpu[unit.key] else None
        depths[unit.key] = max((depths[key] + (key != joined) for key in needs), default=0)
        jobs[unit.key] = (*(jobs.pop(joined) if joined else ()), unit)
    ordered = sorted(jobs, key=depths.__getitem__)
    return [[jobs[key] for key in keys] for _, keys in groupby(ordered, depths.__getitem__)]


def groups(jobs: Sequence[Job], labels: Mapping[str, Labels], seconds: float) -> Iterator[list[Job]]:
    """Jobs of one method that take about `seconds`, or less if that leaves too few to share among workers."""
    limit = min(seconds, max(seconds / 5, sum(unit.cost for job in jobs for unit in job) / 16))
    by_method: dict[object, list[Job]] = defaultdict(list)
    for job in jobs:
        by_method[job[-1].kind, labels.get(job[-1].key, {}).get("method")].append(job)
    for own in by_method.values():
        members: list[Job] = []
        cost = 0.0
        for job in own:
            members.append(job)
            cost += sum(unit.cost for unit in job)
            if cost >= limit or job is own[-1]:
                yield members
                members, cost = [], 0.0


def batch_title(jobs: Sequence[Job], labels: Mapping[str, Labels]) -> str:
    """Such as `chameleon: wdbc, split, seeds 0-4`. Work that several methods share is named by its kind."""
    values: dict[str, dict[str | int | float, None]] = defaultdict(dict)
    for job in jobs:
        for key, value in labels.get(job[-1].key, {}).items():
            values[key][value] = None
    subject = next(iter(values.pop("method", {})), jobs[0][-1].kind)
    parts = [_values(key, list(found)) for key, found in values.items()]
    return f"{subject}: {', '.join(parts)}" if parts else str(subject)


def _values(key: str, values: Sequence[str | int | float]) -> str:
    if key == "seed":
        seeds = sorted(map(int, values))
        in_a_row = len(seeds) > 1 and seeds[-1] - seeds[0] == len(seeds) - 1
        listed = f"{seeds[0]}-{seeds[-1]}" if in_a_row else " ".join(map(str, seeds))
        return f"seed{'s' * (len(seeds) > 1)} {listed}"
    if len(values) > MOST_NAMED:
        return f"{len(values)} {PLURALS.get(key, f'values of {key}')}"
    listed = " and ".join(map(str, values))
    return listed if isinstance(values[0], str) else f"{key}={listed}"
