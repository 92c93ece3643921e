"""Seeing what the cell store holds, and removing from it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tabchameleon.errors import InputError, suggest
from tabchameleon.study.params import profile_names
from tabchameleon.study.profile import COMPUTING, Cell, Plan, stage_units
from tabchameleon.study.runner import with_needs
from tabchameleon.study.store import Store
from tabchameleon.study.workspace import Workspace

SHARED, UNUSED = "(shared)", "(unused)"


@dataclass(frozen=True)
class Holding:
    """Stored results that a profile needs for one method alone, or for several, or that none needs."""

    profile: str
    method: str
    keys: frozenset[str]


class Cache:
    """The store as the profiles in params.yaml see it. A profile counts once its data has been fetched."""

    def __init__(self, root: Path) -> None:
        self.store = Store(root / ".cells")
        self.sizes = self.store.sizes()
        workspaces = (Workspace.open(root, name) for name in profile_names(root / "params.yaml"))
        self.workspaces = [w for w in workspaces if (w.folder("download") / "index.json").exists()]
        self.plans: dict[str, Plan] = {workspace.name: _plan(workspace) for workspace in self.workspaces}

    def holdings(self) -> Iterator[Holding]:
        for name, plan in self.plans.items():
            users = defaultdict(set)
            for cell in plan.cells:
                for key in _needed([cell]) & self.sizes.keys():
                    users[key].add(str(cell.labels["method"]))
            owned: dict[str, set[str]] = {str(cell.labels["method"]): set() for cell in plan.cells} | {
                SHARED: set()
            }
            for key, methods in users.items():
                owned[SHARED if len(methods) > 1 else min(methods)].add(key)
            yield from (Holding(name, method, frozenset(keys)) for method, keys in owned.items() if keys)
        if unused := self.unused():
            yield Holding("", UNUSED, frozenset(unused))

    def unused(self) -> set[str]:
        """What no profile needs as it is set now, and no stage's output holds from its last run."""
        units = (
            unit for plan in self.plans.values() for stage in COMPUTING for unit in stage_units(plan, stage)
        )
        return self.sizes.keys() - {unit.key for unit in with_needs(units)} - self._in_outputs()

    def of_method(self, name: str) -> set[str]:
        """The method's cells in every profile, and the work that no other method's cells need."""
        cells = [cell for plan in self.plans.values() for cell in plan.cells]
        own = [cell for cell in cells if name in _names(cell)]
        if not own:
            known = sorted({known for cell in cells for known in _names(cell)})
            hint = suggest(name, known) if known else "No profile has run here."
            raise InputError(f"No profile that has run here has a method called {name!r}. {hint}")
        others = _needed(cell for cell in cells if name not in _names(cell))
        early = {u.key for plan in self.plans.values() for u in (*plan.embed, *plan.split, *plan.task_bank)}
        keys = {cell.unit.key for cell in own} | (_needed(own) - others - early)
        return keys & (self.sizes.keys() | self._in_outputs())

    def _in_outputs(self) -> set[str]:
        folders = (workspace.folder(stage) for workspace in self.workspaces for stage in COMPUTING)
        return {key for folder in folders for key in Store(folder).sizes()}


def _plan(workspace: Workspace) -> Plan:
    try:
        return workspace.plan()
    except KeyError:
        raise InputError(
            f"The profile {workspace.name!r} names data that has not been fetched, so what it needs is "
            f"unknown. Run it first, or delete work/{workspace.name}/ to leave it out. Nothing was changed."
        ) from None


def _needed(cells: Iterable[Cell]) -> set[str]:
    return {unit.key for unit in with_needs(cell.unit for cell in cells)}


def _names(cell: Cell) -> set[str]:
    """`five[rate=1]` also answers to `five`, and to the method that it configures."""
    label = str(cell.labels["method"])
    return {label, re.sub(r"\[.*", "", label), cell.method or label}
