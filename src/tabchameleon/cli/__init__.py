"""The `chameleon` command."""

import io
import sys
from typing import Annotated

import typer

from tabchameleon import __version__, telemetry
from tabchameleon.cli.adapt import adapt
from tabchameleon.cli.cache import cache
from tabchameleon.cli.compare import compare
from tabchameleon.cli.evaluate import evaluate
from tabchameleon.cli.example import example
from tabchameleon.cli.export import export
from tabchameleon.cli.harmonise import harmonise
from tabchameleon.cli.init import init
from tabchameleon.cli.inspect import inspect
from tabchameleon.cli.learn import learn
from tabchameleon.cli.predict import predict
from tabchameleon.cli.score import score
from tabchameleon.cli.suggest import suggest
from tabchameleon.cli.validate import validate
from tabchameleon.endings import plain_endings, tidy_termination
from tabchameleon.installs import needing_charts, needing_mlflow, needing_the_laboratory

NEEDS = {
    **dict.fromkeys(("evaluate", "init", "cache"), needing_the_laboratory),
    **dict.fromkeys(("validate", "compare"), needing_charts),
    "export": needing_mlflow,
}
"""The commands that the light distribution cannot run by itself. Each then says what to install."""

app = typer.Typer(
    help="Few-shot learning across tables whose columns differ.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # plain help is half as long, and shows no Python types
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"tabchameleon {__version__}")
        raise typer.Exit


@app.callback()
def _common(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    if (command := context.invoked_subcommand) in NEEDS:
        context.with_resource(NEEDS[command](f"`chameleon {command}`"))


app.command(short_help="Learn a prior from labelled tables, or join priors.")(learn)
app.command()(adapt)
app.command(short_help="Predict a class or a number for each row.")(predict)
app.command()(score)
app.command(short_help="Write the rows that are most worth labelling.")(suggest)
app.command(short_help="Write rows in the prior's names, units and codes.")(harmonise)
app.command()(inspect)
app.command(short_help="Write a model for MLflow's registry and server.")(export)
app.command(short_help="Tell whether transfer helps on your sites.")(validate)
app.command()(example)
app.command(short_help="Score one of the paper's methods on one table.")(evaluate)
app.command(short_help="Rank methods over data sets, and test the differences.")(compare)
app.command()(init)
app.add_typer(cache, name="cache")


def main() -> None:
    telemetry.switch_off()
    if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows, redirected output has a code page
        sys.stdout.reconfigure(errors="backslashreplace")
    with plain_endings(), tidy_termination():
        app()
