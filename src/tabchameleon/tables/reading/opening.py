"""From a path to bytes or text, however the file is compressed. Content decides, never the suffix."""

import bz2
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

import chardet

from tabchameleon.errors import InputError
from tabchameleon.tables.reading.request import LONGEST_LINE, UNPACKED_BYTES, UNPACKED_RATIO, Request, brief

DETECTED_BYTES = 32_000_000
PACKED: dict[bytes, Any] = {b"\x1f\x8b": gzip, rb"BZh\d1AY": bz2, b"\xfd7zXZ": lzma}
MARKED = ("utf-8-sig", "utf-16", "utf-32")  # these files name their own encoding
ENCODINGS = (*MARKED, "ascii", "utf-8", "utf-16-le", "utf-16-be", "cp1252")


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """A stream that can be rewound, of the unpacked content."""
    with ExitStack() as stack:
        try:
            stream: IO[bytes] = stack.enter_context(path.open("rb"))
            if not stream.seekable():  # a pipe
                pipe, stream = stream, stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(pipe, stream)
            start = head(stream, 8)
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
        for magic, module in PACKED.items():
            if re.match(magic, start):
                packed, stream = stream, stack.enter_context(tempfile.TemporaryFile())
                stream.writelines(_unpacked(module, packed, path))
        stream.seek(0)
        yield stream


def head(stream: IO[bytes], size: int) -> bytes:
    stream.seek(0)
    start = stream.read(size)
    stream.seek(0)
    return start


def text_blocks(stream: IO[bytes], request: Request, size: int) -> Iterator[str]:
    """The text in blocks of whole lines, about `size` characters each, with line feeds as their ends."""
    encoding = _encoding(stream, request)
    text = io.TextIOWrapper(stream, encoding)
    try:
        while block := text.read(size):
            begun = len(block) - block.rfind("\n") - 1
            rest = text.readline(LONGEST_LINE - begun + 1)
            if begun + len(rest.removesuffix("\n")) > LONGEST_LINE:
                raise InputError(
                    f"{request.path} has a line of more than {LONGEST_LINE:,} characters, which is the "
                    "limit. Check that it is a table, and shorten its longest cells."
                )
            yield block + rest
    except UnicodeError as error:
        raise InputError(
            f"{request.path} is not {encoding} throughout ({brief(error)}). Name its encoding with "
            "--encoding, or save it as UTF-8."
        ) from error
    finally:
        text.close()


def _encoding(stream: IO[bytes], request: Request) -> str:
    start = head(stream, DETECTED_BYTES).rstrip(b"\x00\x1a")  # padding would make it pass for binary
    # The blank line keeps a first column called BMI or ID3 from passing for an image's or a song's signature.
    start = b"\n" + start if start[:2].isalpha() else start
    found = chardet.detect(start, max_bytes=len(start) + 1, include_encodings=ENCODINGS, compat_names=False)
    detected = found["encoding"]
    if request.encoding and detected not in MARKED:
        return request.encoding
    if detected is None:
        raise InputError(
            f"{request.path} is not a table. Give a CSV, TSV, ARFF, Excel or Parquet file. If it is text, "
            "name its encoding with --encoding."
        )
    if detected == "cp1252":
        request.warn(
            "it is not Unicode, and was read as Windows-1252. If letters come out wrong, name its encoding "
            "with --encoding, such as cp1250."
        )
    return "utf-8" if detected == "ascii" else detected


def _unpacked(module: Any, packed: IO[bytes], path: Path) -> Iterator[bytes]:
    limit = max(UNPACKED_BYTES, UNPACKED_RATIO * packed.seek(0, io.SEEK_END))
    packed.seek(0)
    try:
        with module.open(packed) as stream:
            while part := stream.read(1 << 20):
                if stream.tell() > limit:
                    raise InputError(
                        f"{path} unpacks to more than {limit // 10**6:,} MB, the limit for a compressed "
                        "file of its size. If it is a table, unpack it first."
                    )
                yield part
    except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{path} is damaged or cut short ({brief(error)}). Copy it again.") from error
