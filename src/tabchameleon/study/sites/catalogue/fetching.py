"""Downloading a public file into the cache, with progress, retries and its checksum."""

import hashlib
import os
import sys
import time
from pathlib import Path
from urllib.parse import unquote

import httpx

from tabchameleon.errors import InputError
from tabchameleon.files import replacing
from tabchameleon.progress import progress_bar
from tabchameleon.study.sites.catalogue.entries import Download
from tabchameleon.tables.sources.mirror import MIRROR_VARIABLE, cache_folder

SERVER_VARIABLE = "CHAMELEON_FILE_SERVER"
"""A server that stands in for the public hosts. It has https://HOST/PATH at /HOST/PATH."""
PAUSES = (1.0, 4.0, 15.0)
"""Seconds before each new attempt."""
STALL_SECONDS = 30.0
DEADLINE_SECONDS = 900.0
"""Of one attempt. A server that trickles never stalls."""
PASSING_FAULTS = (408, 429)


class GoneError(InputError):
    """The server says that it does not have the file, so trying again would not help."""


def fetch(download: Download) -> Path:
    """The file in the cache. It is downloaded unless it is there, whole."""
    path = cache_folder() / "files" / download.sha256
    if path.is_file() and _sha256(path) == download.sha256:
        return path
    url = download.url
    if server := os.environ.get(SERVER_VARIABLE):
        url = f"{server.rstrip('/')}/{url.removeprefix('https://')}"
    with replacing(path) as scratch:
        _download_with_retries(url, download.size, scratch)
        if (found := _sha256(scratch)) != download.sha256:
            raise InputError(
                f"{url} is not the file that the catalogue pins: its SHA-256 is {found}, and should be "
                f"{download.sha256}. It was not used. Check whether a proxy changed it."
            )
    return path


def _download_with_retries(url: str, size: int, path: Path) -> None:
    for pause in (*PAUSES, None):
        try:
            return _download(url, size, path)
        except (httpx.InvalidURL, httpx.UnsupportedProtocol) as error:
            raise InputError(f"{url} is not a web address ({error}). Correct {SERVER_VARIABLE}.") from error
        except httpx.HTTPError as error:
            cause = f"{type(error).__name__}: {error}"
            if isinstance(error, httpx.HTTPStatusError):
                cause = _status(error.response)
            if pause is None:
                raise InputError(
                    f"Downloading {url} failed {len(PAUSES) + 1} times ({cause}). Try again later, set "
                    f"{MIRROR_VARIABLE} to a folder that has the table, or list the site under `leave_out`."
                ) from error
            print(f"Downloading {url} failed ({cause}). Trying again in {pause:g} s.", file=sys.stderr)
            time.sleep(pause)


def _download(url: str, size: int, path: Path) -> None:
    deadline = time.monotonic() + DEADLINE_SECONDS
    with httpx.stream("GET", url, follow_redirects=True, timeout=STALL_SECONDS) as response:
        if response.is_client_error and response.status_code not in PASSING_FAULTS:
            raise GoneError(f"{url} cannot be had ({_status(response)}).")
        response.raise_for_status()
        with path.open("wb") as file, progress_bar(unquote(url.rpartition("/")[2])) as advance:
            for chunk in response.iter_bytes():
                advance(file.write(chunk) / size)
                if file.tell() > size:  # the checksum will refuse it, and the rest might fill the disk
                    return
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout(f"it took over {DEADLINE_SECONDS:g} s")


def _status(response: httpx.Response) -> str:
    return f"HTTP {response.status_code} {response.reason_phrase}".strip()


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
