"""`chameleon export`."""

from pathlib import Path
from typing import Annotated

import typer

from tabchameleon.cli.common import check_inputs, check_writable, plain_warnings


@plain_warnings()
def export(
    model: Annotated[Path, typer.Argument(help="A file from `chameleon adapt`.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")],
) -> None:
    """Write an MLflow model, for `mlflow models serve` and the registry."""
    check_inputs([model])
    check_writable(out)
    from tabchameleon.mlflow import save_model
    from tabchameleon.stored.exporting import what_it_reveals
    from tabchameleon.transfer.estimators import load_model

    loaded = load_model(model)
    save_model(loaded, out)
    print(
        f"Wrote {out}. It reveals:",
        *(f"- {sentence}" for sentence in what_it_reveals(loaded.scorer_)),
        sep="\n",
    )
