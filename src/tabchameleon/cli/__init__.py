"""The `chameleon` command."""

import typer

from tabchameleon import telemetry
from tabchameleon.cli.adapt import adapt
from tabchameleon.cli.cache import cache
from tabchameleon.cli.compare import compare
from tabchameleon.cli.evaluate import evaluate
from tabchameleon.cli.harmonise import harmonise
from tabchameleon.cli.init import init
from tabchameleon.cli.inspect import inspect
from tabchameleon.cli.learn import learn
from tabchameleon.cli.predict import predict
from tabchameleon.cli.score import score
from tabchameleon.cli.suggest import suggest
from tabchameleon.cli.validate import validate
from tabchameleon.endings import plain_endings

app = typer.Typer(
    help="Few-shot learning across tables whose columns differ.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(learn)
app.command()(adapt)
app.command()(predict)
app.command()(score)
app.command()(suggest)
app.command()(harmonise)
app.command()(inspect)
app.command()(validate)
app.command()(evaluate)
app.command()(compare)
app.command()(init)
app.add_typer(cache, name="cache")


def main() -> None:
    telemetry.switch_off()
    with plain_endings():
        app()
