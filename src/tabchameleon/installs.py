"""What the light distribution, tabchameleon-lite, lacks, and how to get it."""

import importlib.util
from collections.abc import Iterator
from contextlib import contextmanager

from tabchameleon.errors import InputError

LIGHT = (
    *(
        "array-api-compat",
        "chardet",
        "jinja2",
        "liac-arff",
        "numpy",
        "pandas",
        "pint",
        "pyarrow",
        "pydantic",
        "python-calamine",
    ),
    *("rapidfuzz", "rich", "safetensors", "scikit-learn", "scipy", "simpleeval", "threadpoolctl", "typer"),
)
"""What it requires. lite/pyproject.toml has the same list, with the least versions."""


class NotInstalledError(InputError, ImportError):
    """Its message has the command that installs what is missing."""


@contextmanager
def needing(package: str, advice: str) -> Iterator[None]:
    """Gives the `advice` if that package is not installed, or if the block misses another."""
    if importlib.util.find_spec(package) is None:
        raise NotInstalledError(advice)
    try:
        yield
    except ModuleNotFoundError as error:
        raise NotInstalledError(f"{error}. {advice}") from error


@contextmanager
def needing_the_laboratory(what: str) -> Iterator[None]:
    advice = (
        f"{what} needs the full tabchameleon, with torch and the pipeline. In a clone of the project, run: "
        "pip uninstall -y tabchameleon-lite; pip install ."
    )
    with needing("torch", advice):
        yield


@contextmanager
def needing_mlflow(what: str) -> Iterator[None]:
    with needing("mlflow", f'{what} needs MLflow. Run: pip install "mlflow>=3.10,<4"'):
        yield


@contextmanager
def needing_charts(what: str) -> Iterator[None]:
    advice = f"{what} needs the extra `charts`. Run: pip install matplotlib scikit-posthocs"
    with needing("matplotlib", advice), needing("scikit_posthocs", advice):
        yield
