"""The files from which MLflow builds an environment for a model.

tabchameleon is on no package index, where its name would find nothing, or a stranger's code. So the model's
folder carries the light distribution as a wheel, made from the installed files.
"""

import base64
import hashlib
import json
import platform
import zipfile
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import mlflow

from tabchameleon.installs import LIGHT
from tabchameleon.version import __version__

CONDA, PYTHON = "conda.yaml", "python_env.yaml"
PACKAGE = Path(__file__).parents[1]
NOT_PACKED = {"__pycache__", "_workspace"}


def write(folder: Path, requirements: Sequence[str] | None) -> None:
    if requirements is None:
        pinned = [f"mlflow=={mlflow.__version__}", *(f"{name}=={version(name)}" for name in LIGHT)]
        requirements = [*pinned, _write_wheel(folder / "wheels").relative_to(folder).as_posix()]
    (folder / "requirements.txt").write_text("".join(f"{line}\n" for line in requirements), "utf-8")
    python = platform.python_version()
    environments = {
        PYTHON: {"python": python, "build_dependencies": ["pip"], "dependencies": ["-r requirements.txt"]},
        CONDA: {
            "name": "mlflow-env",
            "channels": ["conda-forge"],
            "dependencies": [f"python={python}", "pip", {"pip": list(requirements)}],
        },
    }
    for name, content in environments.items():
        (folder / name).write_text(json.dumps(content, indent=2) + "\n")  # JSON is YAML


def _write_wheel(folder: Path) -> Path:
    stem = f"tabchameleon_lite-{__version__}"
    paths = (path.relative_to(PACKAGE.parent) for path in sorted(PACKAGE.rglob("*")) if path.is_file())
    files = {
        path.as_posix(): (PACKAGE.parent / path).read_bytes()
        for path in paths
        if NOT_PACKED.isdisjoint(path.parts)
    }
    about = {
        "METADATA": [
            *("Metadata-Version: 2.1", "Name: tabchameleon-lite", f"Version: {__version__}", "License: MIT"),
            *(f"Requires-Dist: {name}" for name in LIGHT),
        ],
        "WHEEL": [
            "Wheel-Version: 1.0",
            "Generator: tabchameleon",
            "Root-Is-Purelib: true",
            "Tag: py3-none-any",
        ],
        "entry_points.txt": ["[console_scripts]", "chameleon = tabchameleon.__main__:main"],
    }
    files |= {f"{stem}.dist-info/{name}": "\n".join([*lines, ""]).encode() for name, lines in about.items()}
    record = [f"{name},sha256={_digest(content)},{len(content)}" for name, content in files.items()]
    files[f"{stem}.dist-info/RECORD"] = "\n".join([*record, f"{stem}.dist-info/RECORD,,", ""]).encode()
    folder.mkdir()
    with zipfile.ZipFile(wheel := folder / f"{stem}-py3-none-any.whl", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return wheel


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
