"""How a stage or a flow tells what went wrong."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tabchameleon.cli.common import plain_warnings
from tabchameleon.errors import InputError
from tabchameleon.files import write_atomically
from tabchameleon.study.runner import StudyError

LAST_ERROR = Path("work/last_error.txt")
"""How a stage's message gets past DVC, to the pipeline's flow run."""


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turns what a user can mend into one message and status 2."""
    try:
        with plain_warnings():
            yield
    except (InputError, StudyError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        with suppress(OSError):
            write_atomically(LAST_ERROR, str(error))
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
