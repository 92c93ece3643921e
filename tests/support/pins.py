"""Pinned results. The store reuses a result by its unit's key, so a result may change only with that key.

The key covers the unit's settings and version, its method's version, and the keys of all that it needs.
"""

import json
import os
from pathlib import Path

import numpy as np
import pytest

from tabchameleon.study.runner import with_needs

PINS = Path(__file__).parents[1] / "pins"
TOLERANCE = 1e-4
"""Of a number or an array's root mean square, or of `SMALL`. Rounding reaches about a tenth of it."""
SMALL = 0.05
COARSE = 0.02
"""For what rounding makes jump: accuracies at a near tie, and curves, which pass thousands of ReLU kinks."""


def check_pin(name, unit, record, tolerance=TOLERANCE):
    """Compares the record with tests/pins/<kind>/<name>.json, which UPDATE_PINS=1 writes for a new key."""
    __tracebackhide__ = True
    path, numbers = PINS / unit.kind / f"{name}.json", summary(record)
    pinned = json.loads(path.read_text()) if path.exists() else {}
    if pinned.get("key") != unit.key:
        if not os.environ.get("UPDATE_PINS"):
            was = f"was pinned as {pinned['key']} ({pinned['versions']})" if pinned else "has no pin"
            pytest.fail(
                f"{unit.kind}/{name} {was}, and is now {unit.key} ({versions(unit)}). "
                "If stored results are meant to be computed again, rerun with UPDATE_PINS=1."
            )
        pinned = {"key": unit.key, "versions": versions(unit), "numbers": numbers}
        lines = ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in numbers.items())
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(
            f'{{\n "key": "{unit.key}",\n "versions": "{versions(unit)}",\n "numbers": {{\n{lines}\n }}\n}}\n'
        )
    changed = [
        f"{key}: {pinned['numbers'].get(key)} -> {numbers.get(key)}"
        for key in {**pinned["numbers"], **numbers}
        if not _agree(key, pinned["numbers"].get(key), numbers.get(key), tolerance)
    ]
    if changed:
        pytest.fail(
            f"{unit.kind}/{name} gives another result under the same key, so users' stored results would be "
            "stale. Raise the `version` of the method or unit that changed, then rerun with UPDATE_PINS=1.\n"
            + "\n".join(changed[:12])
        )


def versions(unit):
    units = with_needs([unit])[::-1]
    methods = [
        found.method.revision for found in units if hasattr(getattr(found, "method", None), "revision")
    ]
    return " ".join(dict.fromkeys([*(f"{found.kind}/{found.version}" for found in units), *methods]))


def summary(record):
    """Each number of the record, and for each array or list three that follow all of its values."""
    found = dict(_numbers("", {key: value for key, value in record.meta.items() if key != "usage"}))
    found |= {name: array for name, array in sorted(record.arrays.items()) if array.size}
    return {name: [float(f"{number:.8g}") for number in _gauges(values)] for name, values in found.items()}


def _numbers(name, value):
    if isinstance(value, dict):
        for key, member in sorted(value.items()):
            yield from _numbers(f"{name}/{key}".lstrip("/"), member)
    elif isinstance(value, list | tuple) and value:
        if all(isinstance(member, int | float) for member in value):
            yield name, np.array(value)
        elif "curves/" in name:  # [step, value]: the steps would drown the values
            yield name, np.array(value)[:, 1]
        else:
            yield from _numbers(name, {str(place): member for place, member in enumerate(value)})
    elif isinstance(value, int | float):
        yield name, np.array([value])


def _gauges(array):
    values = np.nan_to_num(np.asarray(array, np.float64).ravel(), nan=-1, posinf=-2, neginf=-3)
    if len(values) == 1:
        return values
    wave = np.cos(np.arange(len(values)))  # so that the order of the values counts
    return np.sqrt(np.mean(values**2)), values.mean(), values @ wave / np.linalg.norm(wave)


def _agree(name, pinned, found, tolerance):
    if pinned is None or found is None or len(pinned) != len(found):
        return False
    if "accuracy" in name or name.startswith(("metrics/ci95", "curves/")):
        return np.allclose(found[:2], pinned[:2], rtol=0, atol=COARSE)
    return np.allclose(found, pinned, rtol=0, atol=tolerance * max(abs(pinned[0]), SMALL))
