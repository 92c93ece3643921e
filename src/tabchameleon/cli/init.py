"""`chameleon init`"""

import shlex
from pathlib import Path
from typing import Annotated

import typer


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="It is created if need be.")],
    upgrade: Annotated[
        bool,
        typer.Option(
            "--upgrade",
            help="Replace a workspace's flows/, tasks/, dvc.yaml and prefect.yaml with this version's. "
            "A file that you edited is kept as NAME.orig.",
        ),
    ] = False,
) -> None:
    """Make a workspace in which `dvc repro` runs a study."""
    from tabchameleon.study import scaffold

    if upgrade:
        for original, copy in scaffold.upgrade(folder).items():
            print(f"You had edited {original}. Your version is now {copy}.")
        print("Upgraded. Your settings and results are as they were. Next:")
    else:
        scaffold.create(folder)
        print("Ready. Edit params.yaml if you like, then:")
    print(f"  cd {shlex.quote(str(folder))}\n  dvc repro")
