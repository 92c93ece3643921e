"""Public data that is already on this machine: the mirror folder and the download cache."""

import hashlib
import json
import os
from collections.abc import Callable
from pathlib import Path

import pandas as pd
import pyarrow as pa

from tabchameleon.errors import InputError
from tabchameleon.files import replacing

MIRROR_VARIABLE = "CHAMELEON_DATA_MIRROR"


def mirror_file(relative: str) -> Path | None:
    """The mirror's copy of a file, if there is one. `relative` may be a pattern, like `openml/37_*.parquet`.

    A file that the mirror's manifest.json lists must have the checksum given there.
    """
    setting = os.environ.get(MIRROR_VARIABLE)
    if not setting:
        return None
    folder = Path(setting).expanduser()
    if not folder.is_dir():
        raise InputError(f"{MIRROR_VARIABLE} names {folder}, which is not a folder. Correct it, or unset it.")
    path = min(folder.glob(relative), default=None)
    if path is not None and (expected := _checksums(folder).get(path.relative_to(folder).as_posix())):
        with path.open("rb") as stream:
            if hashlib.file_digest(stream, "sha256").hexdigest() != expected:
                raise InputError(f"{path} does not have the checksum in manifest.json. Copy it again.")
    return path


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tabchameleon"


def cached(name: str, download: Callable[[], pd.DataFrame]) -> pd.DataFrame:
    """The cache's table of that name. If it is absent or damaged, `download` supplies it."""
    path = cache_folder() / f"{name}.parquet"
    try:
        return pd.read_parquet(path, page_checksum_verification=True)
    except (OSError, pa.ArrowException, ValueError):
        frame = download()
    with replacing(path) as scratch:
        frame.to_parquet(scratch, index=False, write_page_checksum=True)
    return frame


def _checksums(folder: Path) -> dict[str, str | None]:
    manifest = folder / "manifest.json"
    if not manifest.exists():
        return {}
    try:
        return {entry["file"]: entry.get("sha256") for entry in json.loads(manifest.read_bytes())["files"]}
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{manifest} is damaged. Copy it again, or remove it.") from error
