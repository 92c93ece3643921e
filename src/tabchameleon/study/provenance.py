"""Where a result came from: code, data, settings and machine."""

import hashlib
import json
import os
import platform
import subprocess
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any

from tabchameleon.errors import InputError
from tabchameleon.settings import Settings
from tabchameleon.study.params import replace_selection
from tabchameleon.study.profile import Cell, Labels
from tabchameleon.study.runner import with_needs
from tabchameleon.study.units import Data, Unit


def title(labels: Labels) -> str:
    return " ".join(
        f"{key}={value}" if not isinstance(value, str) else value for key, value in labels.items()
    )


def unit_labels(cells: Sequence[Cell]) -> dict[str, Labels]:
    """By key. A cell has its own labels, and other work those that all the cells needing it share."""
    shared: dict[str, Labels] = {}
    for cell in cells:
        for unit in with_needs([cell.unit]):
            labels = shared.get(unit.key, cell.labels)
            shared[unit.key] = {key: value for key, value in labels.items() if cell.labels.get(key) == value}
    return shared | {cell.unit.key: cell.labels for cell in cells}


def unit_names(cells: Sequence[Cell], labels: Mapping[str, Labels]) -> dict[str, str]:
    """By key. Work that is no cell has its kind before its labels."""
    names = {key: f"{key.rpartition('-')[0]} {title(own)}".strip() for key, own in labels.items()}
    return names | {cell.unit.key: title(cell.labels) for cell in cells}


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def fingerprint(path: Path) -> str:
    """Of a file's content. A folder may hold a million images, so there names, sizes and times serve."""
    if path.is_dir():
        files = ((file, file.stat()) for file in _files_in(path))
        return digest([(str(f.relative_to(path)), status.st_size, status.st_mtime_ns) for f, status in files])
    if not path.exists():
        raise InputError(f"params.yaml names {path}, which does not exist.")
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _files_in(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Enters linked folders, as the readers do, but not a link that leads back up."""
    if (real := folder.resolve()) not in above:
        for path in sorted(folder.iterdir()):
            if path.is_dir():
                yield from _files_in(path, (*above, real))
            elif path.is_file():
                yield path


def library_fingerprint(without: Collection[str] = ()) -> str:
    """Of the library's files, less those under any of these names. A wheel and its checkout agree."""
    package = Path(__file__).parents[1]
    skipped = {"__pycache__", "_workspace", *without}
    parts = (file.relative_to(package) for file in _files_in(package))
    kept = (part for part in parts if skipped.isdisjoint(part.parts) and not part.name.startswith("."))
    return digest({part.as_posix(): fingerprint(package / part) for part in kept})


def origin(root: Path) -> dict[str, str]:
    """The workspace's commit, whether its files differ from that, and the DVC experiment, if any."""

    def git(*arguments: str) -> str:
        return subprocess.check_output(["git", *arguments], cwd=root, text=True, stderr=subprocess.DEVNULL)

    found = {"experiment": name} if (name := os.environ.get("DVC_EXP_NAME")) else {}
    with suppress(OSError, ValueError, subprocess.CalledProcessError):
        found["commit"] = os.environ.get("DVC_EXP_BASELINE_REV") or git("rev-parse", "HEAD").strip()
        # The run itself writes dvc.lock.
        changes = git("--no-optional-locks", "status", "--porcelain", "--", ".", ":!dvc.lock")
        found["dirty"] = "true" if changes else "false"
        if len(changes.splitlines()) == 1 and changes.rstrip().endswith("params.yaml"):
            # Selecting another of the committed profiles changes no result.
            both = git("show", "HEAD:./params.yaml"), (root / "params.yaml").read_text()
            if len({replace_selection(text.encode(), "") for text in both}) == 1:
                found["dirty"] = "false"
    return found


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
    peak = max(unit.get("peak_megabytes", 0) for unit in used)
    facts = {
        "Engines": ", ".join(sorted(engines)),
        "Processor of the driver": processor(),
        "CPU time": f"{minutes:.1f} minutes in {len(used):,} units of work",
        "Peak memory of a worker": f"{peak:.0f} MB" if peak else "",
    }
    return {name: text for name, text in facts.items() if text}


def parameters(unit: Unit) -> dict[str, str]:
    """The settings of a unit and of what it needs, as dotted names.

    Of two alike, the nearer counts. If they are as near, as a sweep's candidates are, both are listed.
    """
    found: dict[tuple[str, int], list[str]] = defaultdict(list)
    digests: set[str] = set()
    queue = [("", 0, unit)]
    seen = set()
    for prefix, depth, current in queue:
        if isinstance(current, Data):
            digests.add(current.digest[:16])
        elif current.key not in seen:
            seen.add(current.key)
            for field in fields(current):
                if field.metadata.get("alternatives"):  # none of them stands for the unit
                    continue
                value = getattr(current, field.name)
                members = value if isinstance(value, tuple) else (value,)
                if any(isinstance(member, Unit) for member in members):
                    queue += [(f"{field.name}.", depth + 1, member) for member in members]
                elif value is not None and (current is unit or value != getattr(unit, field.name, None)):
                    for name, text in _flatten(prefix + field.name, value):
                        found[name, depth].append(text)
    nearest: dict[str, str] = {}
    for (name, _), texts in sorted(found.items()):
        nearest.setdefault(name, " | ".join(dict.fromkeys(texts)))
    return nearest | ({"data_hash": ",".join(sorted(digests))} if digests else {})


def _flatten(name: str, value: Any) -> Iterator[tuple[str, str]]:
    value = value.model_dump(mode="json") if isinstance(value, Settings) else value
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _flatten(f"{name}.{key}", member)
    else:
        yield name, str(value)[:250]
