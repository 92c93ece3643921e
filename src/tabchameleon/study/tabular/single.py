"""One cell, with no store and no orchestration."""

from collections.abc import Mapping

from threadpoolctl import threadpool_limits

from tabchameleon.progress import Advance
from tabchameleon.records import Record
from tabchameleon.study.devices import best_device
from tabchameleon.study.runner import run_unit, with_needs
from tabchameleon.study.tabular.profile import TabularProfile
from tabchameleon.study.units import Data


def evaluate_cell(
    profile: TabularProfile, fetched: Mapping[str, Record], advance: Advance
) -> dict[str, float]:
    """The metrics of a profile's only cell. A study runs the very same units."""
    data = {name: Data(record.digest()) for name, record in fetched.items()}
    records = {data[name].key: record for name, record in fetched.items()}
    (cell,) = profile.plan(data, fetched, best_device(profile.wanted_device)).cells
    units = with_needs([cell.unit], lambda unit: unit.key in records)
    total = sum(unit.cost for unit in units)
    with threadpool_limits(1):
        for unit in units:
            share = _Share(advance, unit.cost / total)
            records[unit.key] = run_unit(unit, lambda need: records[need.key], share)
            share(1 - share.done)
    return dict(records[cell.unit.key].meta["metrics"])


class _Share:
    """An `Advance` for one part of the work."""

    def __init__(self, advance: Advance, weight: float) -> None:
        self.advance, self.weight, self.done = advance, weight, 0.0

    def __call__(self, share: float) -> None:
        self.done += share
        self.advance(share * self.weight)
