"""Running a command in the tests' own process."""

from typer.testing import CliRunner

from tabchameleon.cli import app


def run(*arguments):
    """Bad input raises its InputError."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result
