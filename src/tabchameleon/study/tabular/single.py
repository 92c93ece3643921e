"""One cell, with no files and no orchestration."""

from collections.abc import Mapping

from tabchameleon.progress import Advance
from tabchameleon.records import Record
from tabchameleon.study.devices import best_device
from tabchameleon.study.runner import compute_here
from tabchameleon.study.store import MemoryStore
from tabchameleon.study.tabular.profile import TabularProfile
from tabchameleon.study.units import Data


def evaluate_cell(
    profile: TabularProfile, fetched: Mapping[str, Record], advance: Advance
) -> dict[str, float]:
    """The metrics of a profile's only cell. A study runs the very same units."""
    data = {name: Data(record.digest()) for name, record in fetched.items()}
    store = MemoryStore({data[name].key: record for name, record in fetched.items()})
    (cell,) = profile.plan(data, fetched, best_device(profile.wanted_device)).cells
    compute_here([cell.unit], store, advance)
    return dict(store.read(cell.unit.key).meta["metrics"])
