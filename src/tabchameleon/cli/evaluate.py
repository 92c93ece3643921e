"""`chameleon evaluate`"""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from tabchameleon.cli.common import Encoding, NoHeader, Target, check_inputs, plain_warnings, tell
from tabchameleon.errors import InputError
from tabchameleon.limits import LIMITS


@plain_warnings()
def evaluate(
    table: Annotated[Path, typer.Argument(help="A CSV, TSV, Parquet, ARFF or xlsx file.")],
    target: Target,
    method: Annotated[
        str, typer.Option(help="A method's name, or the import path of a Method or a classifier.")
    ],
    mode: Annotated[
        Literal["no_split", "split"], typer.Option(help="split holds features back.")
    ] = "no_split",
    seed: Annotated[int, typer.Option(min=0, max=LIMITS["seeds"])] = 0,
    engine: Annotated[
        Literal["auto", "torch", "fused"],
        typer.Option(help="auto: fused. torch takes a GPU if there is one."),
    ] = "auto",
    meta_steps: Annotated[int, typer.Option(min=0, max=LIMITS["steps"])] = 20_000,
    pretrain_epochs: Annotated[int, typer.Option(min=0, max=LIMITS["epochs"])] = 4000,
    episodes: Annotated[int, typer.Option(min=1, max=LIMITS["episodes"], help="Test episodes.")] = 1600,
    no_header: NoHeader = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    encoding: Encoding = None,
) -> None:
    """Train and score one method on one table, with the paper's settings."""
    check_inputs([table])
    from tabchameleon.methods.registry import check_name
    from tabchameleon.progress import progress_bar
    from tabchameleon.study.tabular.profile import TabularProfile
    from tabchameleon.study.tabular.single import evaluate_cell

    source = {"file": table, "target": target, "header": not no_header, "encoding": encoding}
    profile = TabularProfile.model_validate(
        {
            "datasets": [{"name": str(table), "source": source}],
            "methods": [check_name(method)],
            "modes": [mode],
            "seeds": [seed],
            "engine": engine,
            "episodes": episodes,
            "meta": {"steps": meta_steps},
            "pretrain": {"epochs": pretrain_epochs},
        }
    )
    fetched = profile.fetch()
    for note in profile.notes(fetched):
        tell(note)
    try:
        with progress_bar(method) as advance:
            metrics = evaluate_cell(profile, fetched, advance)
    except FloatingPointError as error:
        raise InputError(f"{table}: {error}") from error
    print(
        json.dumps(metrics) if as_json else f"accuracy {metrics['accuracy']:.4f}  loss {metrics['loss']:.4f}"
    )
