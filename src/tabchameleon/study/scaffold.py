"""Making a workspace's files, and bringing them up to this version."""

import hashlib
import json
import re
import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path

from tabchameleon.errors import InputError
from tabchameleon.files import write_atomically

GENERATED = ("flows", "tasks", "dvc.yaml", "prefect.yaml")
"""These belong to a version of the library, and an upgrade replaces them."""
SETTINGS = ("params.yaml", "prefect.toml", ".dvc/config", ".dvc/.gitignore", ".dvcignore", ".gitignore")
"""These become the user's."""
MANIFEST = ".chameleon/generated.json"
"""Each generated file's digest, by which an upgrade tells what the user has edited."""
FIRST_MANIFEST = Path(__file__).with_name("first_release_files.json")
"""The first release wrote none."""


def create(folder: Path) -> None:
    if taken := [part for part in (*GENERATED, *SETTINGS) if (folder / part).exists()]:
        raise InputError(
            f"{folder} already has {', '.join(taken)}. Nothing was changed: choose another folder, "
            "or add --upgrade if this is a workspace."
        )
    for name, content in _template(SETTINGS).items():
        write_atomically(folder / name, content)
    _generate(folder)
    if shutil.which("git"):
        subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)
    else:
        (folder / ".dvc/config.local").write_text("[core]\n    no_scm = true\n")


def upgrade(folder: Path) -> dict[Path, Path]:
    """Returns the files that the user had edited, each with the copy that was kept. Safe to run again."""
    if not (folder / "params.yaml").is_file() or not any((folder / p).exists() for p in ("flows", MANIFEST)):
        raise InputError(
            f"{folder} is not a workspace: it needs params.yaml and flows/. Nothing was changed."
        )
    old, new = _manifest(folder), _template(GENERATED)
    copies = {}
    for name in sorted({*old, *new}):
        if (path := folder / name).is_file():
            ours = (old.get(name), _digest(new[name]) if name in new else None)
            if _digest(content := path.read_bytes()) not in ours:
                copies[path] = _free_name(path)
                write_atomically(copies[path], content)
            if name not in new:
                path.unlink()
    _generate(folder)
    return copies


def _manifest(folder: Path) -> dict[str, str]:
    path = folder / MANIFEST if (folder / MANIFEST).exists() else FIRST_MANIFEST
    try:
        listed = dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError):
        raise InputError(f"{path} is damaged. Delete it and upgrade again. Nothing was changed.") from None
    # An upgrade deletes what is listed, so it heeds only names that could be ours.
    return {
        name: listed[name]
        for name in listed
        if re.fullmatch(r"(flows|tasks)/[\w.]+|\w+\.yaml", name) and name not in SETTINGS
    }


def _generate(folder: Path) -> None:
    files = _template(GENERATED)
    for name, content in files.items():
        write_atomically(folder / name, content)
    # So that `dvc repro` finds this installation, whether its environment is active or not.
    write_atomically(folder / ".chameleon/.gitignore", "/python\n")
    write_atomically(folder / ".chameleon/python", f"{sys.executable}\n")
    digests = {name: _digest(content) for name, content in files.items()}
    write_atomically(folder / MANIFEST, json.dumps(digests, indent=1) + "\n")


def _template(parts: tuple[str, ...]) -> dict[str, bytes]:
    package = Path(__file__).parents[1]
    # A wheel carries a copy of the repository's files. An editable install has the files themselves.
    root = package / "_workspace" if (package / "_workspace").is_dir() else package.parents[1]
    paths = [path for part in parts for path in (root / part, *sorted((root / part).glob("*")))]
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths if path.is_file()}


def _digest(content: bytes) -> str:
    """Blind to git's line ends, and to the interpreter's path that the first release put in dvc.yaml."""
    plain = re.sub(rb"(?m)^  - python: .*$", b"  - python: python", content.replace(b"\r\n", b"\n"))
    return hashlib.sha256(plain).hexdigest()[:16]


def _free_name(path: Path) -> Path:
    names = (path.with_name(f"{path.name}.orig{number or ''}") for number in count())
    return next(name for name in names if not name.exists())
