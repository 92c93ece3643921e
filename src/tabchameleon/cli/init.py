"""`chameleon init`"""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer

from tabchameleon.errors import InputError

PARTS = (
    *("flows", "tasks", "params.yaml", "dvc.yaml", "prefect.yaml", "prefect.toml"),
    *(".dvc/config", ".dvc/.gitignore", ".dvcignore", ".gitignore"),
)


def init(folder: Annotated[Path, typer.Argument(metavar="DIR", help="It is created if need be.")]) -> None:
    """Make a workspace in which `dvc repro` runs a study."""
    package = Path(__file__).parents[1]
    # A wheel carries a copy of the repository's files. An editable install has the files themselves.
    template = package / "_workspace" if (package / "_workspace").is_dir() else package.parents[1]
    if taken := [part for part in PARTS if (folder / part).exists()]:
        raise InputError(
            f"{folder} already has {', '.join(taken)}. Nothing was changed: choose another folder."
        )
    (folder / ".dvc").mkdir(parents=True, exist_ok=True)
    for part in PARTS:
        if (template / part).is_dir():
            shutil.copytree(template / part, folder / part, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copyfile(template / part, folder / part)
    # So that `dvc repro` finds this installation, whether its environment is active or not.
    stages = folder / "dvc.yaml"
    python = json.dumps(shlex.quote(sys.executable))
    stages.write_text(stages.read_text().replace("- python: python", f"- python: {python}"))
    if shutil.which("git"):
        subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)
    else:
        (folder / ".dvc/config.local").write_text("[core]\n    no_scm = true\n")
    print(f"Ready. Edit params.yaml if you like, then:\n  cd {shlex.quote(str(folder))}\n  dvc repro")
