"""Writing files so that a crash or a full disk never leaves half of one."""

import errno
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path beside `path`, and renames it into place if the block succeeds.

    A file that is replaced keeps its mode, and a symbolic link keeps pointing at it.
    """
    real = Path(os.path.realpath(path))
    real.parent.mkdir(parents=True, exist_ok=True)
    scratch = real.with_name(f".{uuid.uuid4().hex}.part")
    try:
        if real.is_file():
            scratch.touch(0o600)  # so that a private file's new content is never open to others
        yield scratch
        with suppress(FileNotFoundError):
            shutil.copymode(real, scratch)
        os.replace(scratch, real)
    except OSError as error:
        is_full = error.filename is None and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        if is_full or str(error.filename) == str(scratch):  # the user has never heard of the scratch file
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_atomically(path: Path, content: bytes | str) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


@contextmanager
def replacing_all(*paths: Path) -> Iterator[dict[Path, Path]]:
    """`replacing` for files that belong together: if one cannot be written, none is replaced."""
    with ExitStack() as stack:
        yield {path: stack.enter_context(replacing(path)) for path in paths}
