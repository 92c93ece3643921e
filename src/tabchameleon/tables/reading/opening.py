"""From a path to bytes or text, however the file is packed and encoded. Content decides, never the suffix."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from tabchameleon.errors import InputError

HEAD_BYTES = 1 << 18
PACKED: dict[bytes, Any] = {b"\x1f\x8b": gzip, rb"BZh\d1AY": bz2, b"\xfd7zXZ": lzma}
MARKS = {  # UTF-32's marks begin like UTF-16's
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """A stream that can be rewound, of the unpacked content."""
    with ExitStack() as stack:
        try:
            stream: IO[bytes] = stack.enter_context(path.open("rb"))
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
        if not stream.seekable():  # a pipe
            pipe, stream = stream, stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(pipe, stream)
        start = head(stream, 8)
        try:
            for magic, module in PACKED.items():
                if re.match(magic, start):
                    stream = stack.enter_context(module.open(stream))
            yield stream
        except (EOFError, OSError, zlib.error, lzma.LZMAError, UnicodeDecodeError) as error:
            raise InputError(f"{path} is damaged or cut short ({error}). Copy it again.") from error


def head(stream: IO[bytes], size: int = HEAD_BYTES) -> bytes:
    stream.seek(0)
    start = stream.read(size)
    stream.seek(0)
    return start


def as_text(stream: IO[bytes], path: Path, encoding: str | None) -> IO[str]:
    """UTF-8, UTF-16, UTF-32 or Windows-1252, with every kind of line end as a line feed."""
    if encoding:
        return io.TextIOWrapper(stream, encoding)
    start = head(stream)
    for mark, encoding in MARKS.items():
        if start.startswith(mark):
            return io.TextIOWrapper(stream, encoding)
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) / 8 and min(even, odd) < max(even, odd) / 8:
        return io.TextIOWrapper(stream, "utf-16-be" if even > odd else "utf-16-le")
    if len(re.findall(rb"[\x01-\x08\x0e-\x19]", start)) > len(start) / 100 or start.startswith(b"%PDF"):
        raise InputError(f"{path} is not a table. Give a CSV, TSV, ARFF, xlsx or Parquet file.")
    # Western languages have an accent here and there; whole words of such bytes are another script.
    if re.search("[\udc80-\udcff]{4}", start.decode(errors="surrogateescape")):
        raise InputError(f"The encoding of {path} is not UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return io.TextIOWrapper(stream, "utf-8-sig", errors="tabchameleon-windows-1252")


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    """Byte by byte, so one pass reads either encoding, or a file that was edited in both."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("tabchameleon-windows-1252", _as_windows_1252)
