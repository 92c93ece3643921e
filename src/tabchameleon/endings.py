"""How a command ends when it does not succeed: with one line, and never with a traceback for a user's act."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tabchameleon.errors import InputError

BAD_INPUT = 2
INTERRUPTED = 128 + signal.SIGINT


@contextmanager
def plain_endings() -> Iterator[None]:
    interrupted = False

    def interrupt(*details: object) -> None:
        nonlocal interrupted
        interrupted = True
        sys.unraisablehook = lambda unraisable: None  # if it strikes in a destructor
        raise KeyboardInterrupt

    # A background job is told to ignore Ctrl-C, and goes on doing so.
    if listens := signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    except BaseException as error:
        # Libraries turn an interrupt into other errors, such as an ImportError while they load.
        if interrupted:
            sys.exit(INTERRUPTED)
        if not isinstance(error, InputError | OSError | MemoryError):
            raise
        print(f"Error: {_message(error)}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    finally:
        if listens:  # while Python shuts down, an interrupt would be printed
            signal.signal(signal.SIGINT, signal.SIG_DFL)


@contextmanager
def tidy_termination() -> Iterator[None]:
    """SIGTERM and a closed terminal end the program as an error would, which removes its scratch files."""
    # Windows has no SIGHUP, and `nohup` asks that it stay ignored.
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    numbers = [number for number in numbers if signal.getsignal(number) is signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, lambda received, frame: sys.exit(128 + received))
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _message(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "There is not enough memory. Use fewer rows or columns, or a larger machine."
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}."
    return str(error)
