"""`chameleon inspect`."""

from pathlib import Path
from typing import Annotated

import typer

from tabchameleon.cli.common import check_inputs, plain_warnings


@plain_warnings()
def inspect(
    file: Annotated[Path, typer.Argument(help="A prior, a model, or a study's cell or weights.")],
) -> None:
    """Say what a file holds."""
    check_inputs([file])
    from tabchameleon.cli.contents import describe_file

    print(*describe_file(file), sep="\n")
