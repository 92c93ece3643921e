"""Where a result came from: code, data, settings and machine."""

import hashlib
import json
import platform
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any

from tabchameleon.errors import InputError
from tabchameleon.settings import Settings
from tabchameleon.study.profile import Labels
from tabchameleon.study.units import Data, Unit


def title(labels: Labels) -> str:
    return " ".join(
        f"{key}={value}" if not isinstance(value, str) else value for key, value in labels.items()
    )


def fingerprint(path: Path) -> str:
    """Of a file's content. A folder may hold a million images, so there names, sizes and times serve."""
    if path.is_dir():
        files = ((file, file.stat()) for file in sorted(path.rglob("*")) if file.is_file())
        listing = [
            (str(file.relative_to(path)), status.st_size, status.st_mtime_ns) for file, status in files
        ]
        return hashlib.sha256(json.dumps(listing).encode()).hexdigest()
    if not path.exists():
        raise InputError(f"params.yaml names {path}, which does not exist.")
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def library_fingerprint() -> str:
    files = sorted(Path(__file__).parents[1].rglob("*"))
    sources = (file for file in files if file.is_file() and "__pycache__" not in file.parts)
    return hashlib.sha256("".join(map(fingerprint, sources)).encode()).hexdigest()


def commit(root: Path) -> str | None:
    with suppress(OSError, subprocess.CalledProcessError):
        return subprocess.check_output(
            ["git", "rev-parse", "HEAD"], cwd=root, text=True, stderr=subprocess.DEVNULL
        ).strip()
    return None


@cache
def processor() -> str:
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def usage(metas: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    """Facts for the report, from the records of all the units that a study needs."""
    used = [meta["usage"] for meta in metas if "usage" in meta]
    engines = {f"{meta['engine']} on {meta['device']}" for meta in metas if {"engine", "device"} <= set(meta)}
    minutes = sum(unit["cpu_seconds"] for unit in used) / 60
    return {
        "Engines": ", ".join(sorted(engines)),
        "Processor of the driver": processor(),
        "CPU time": f"{minutes:.1f} minutes in {len(used):,} units of work",
        "Peak memory of a worker": f"{max(unit['peak_megabytes'] for unit in used):.0f} MB",
    }


def parameters(unit: Unit) -> dict[str, str]:
    """The settings of a unit and of what it needs, as dotted names. Of two alike, the nearer counts."""
    found: dict[str, str] = {}
    digests: set[str] = set()
    queue = [("", unit)]
    seen = set()
    for prefix, current in queue:
        if isinstance(current, Data):
            digests.add(current.digest[:16])
        elif current.key not in seen:
            seen.add(current.key)
            for field in fields(current):
                value = getattr(current, field.name)
                members = value if isinstance(value, tuple) else (value,)
                if any(isinstance(member, Unit) for member in members):
                    queue += [(f"{field.name}.", member) for member in members]
                elif value is not None and (current is unit or value != getattr(unit, field.name, None)):
                    found = dict(_flatten(prefix + field.name, value)) | found
    return dict(sorted(found.items())) | ({"data_hash": ",".join(sorted(digests))} if digests else {})


def _flatten(name: str, value: Any) -> Iterator[tuple[str, str]]:
    value = value.model_dump(mode="json") if isinstance(value, Settings) else value
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _flatten(f"{name}.{key}", member)
    else:
        yield name, str(value)[:250]
