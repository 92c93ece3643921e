"""Progress bars on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress, TimeElapsedColumn

Advance = Callable[[float], None]
"""Told what share of the whole work, from 0 to 1, has been done since its last call."""

SECONDS_BETWEEN_LOG_LINES = 30


def silent(share: float) -> None:
    """An `Advance` that shows nothing."""


@contextmanager
def progress_bar(title: str) -> Iterator[Advance]:
    """A bar with the time left. Where there is no terminal, it is printed now and then."""
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), TimeElapsedColumn())
    with Progress(*columns, console=console, speed_estimate_period=600, redirect_stdout=False) as progress:
        bar = progress.add_task(escape(title), total=1.0)
        printed = time.monotonic()

        def advance(share: float) -> None:
            nonlocal printed
            progress.advance(bar, share)
            if not console.is_terminal and time.monotonic() - printed > SECONDS_BETWEEN_LOG_LINES:
                printed = time.monotonic()
                console.print(progress.get_renderable())

        yield advance
        progress.update(bar, completed=1.0)
