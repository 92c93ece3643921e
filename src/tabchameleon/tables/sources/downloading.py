"""Downloads, each in a process of its own: only killing one ends a stalled request for certain.

The `openml` client sets no time-out, and a socket's time-out does not stop a server that trickles.
Run as a script, this file is that process.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tabchameleon.errors import InputError

DEADLINE_SECONDS = 600.0
CONTENT, DESCRIPTION = "content", "description.json"


@contextmanager
def downloaded(source: int | str, deadline: float = DEADLINE_SECONDS) -> Iterator[Path]:
    """Fetches an OpenML id or a URL, and yields a scratch folder with CONTENT (and OpenML's DESCRIPTION)."""
    what = f"OpenML data set {source}" if isinstance(source, int) else source
    advice = "Try again, or set CHAMELEON_DATA_MIRROR to a folder that holds a copy."
    with tempfile.TemporaryDirectory(prefix="tabchameleon-") as folder:
        # The client checks the checksum of ARFF files only, and its own cache is unsafe to share.
        environment = {**os.environ, "OPENML_CACHE_DIR": folder, "OPENML_SKIP_PARQUET": "true"}
        command = [sys.executable, "-P", "-m", __name__, str(source), folder]
        try:
            done = subprocess.run(command, env=environment, capture_output=True, timeout=deadline)
        except subprocess.TimeoutExpired:
            raise InputError(f"Downloading {what} timed out after {deadline:g} s. {advice}") from None
        if done.returncode:
            cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            # The client puts the user's key into every address, and errors quote the address.
            cause = re.sub(r"api_key=[^&\s)'\"]+", "api_key=...", cause)
            if "encoding is not UTF-8" in cause:
                advice = "The client always refuses it. Download it by hand, and name it as a `file`."
            raise InputError(f"Downloading {what} failed ({cause[:400]}). {advice}")
        yield Path(folder)


def openml_server() -> str | None:
    """The host that the client's own settings name, if it is not OpenML's main one, which has other ids.

    It is read here, since importing the client takes seconds.
    """
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "openml")
    settings = (folder if sys.platform == "linux" else Path.home() / ".openml") / "config"
    text = settings.read_text(errors="replace") if settings.is_file() else ""
    found = re.search(r"(?m)^server\s*[=:]\s*\w+://(?:\S*@)?([^/\s]+)", text)
    return found[1] if found and not re.fullmatch(r"((www|api)\.)?openml\.org", found[1]) else None


def _fetch_openml(identifier: int, folder: Path) -> None:
    import openml

    # Asking for the rows with `get_data` would pickle them.
    dataset = openml.datasets.get_dataset(identifier, download_data=True)
    row_id = [dataset.row_id_attribute] if dataset.row_id_attribute else []
    unused = [*(dataset.ignore_attribute or []), *row_id]
    description = {"target": dataset.default_target_attribute, "unused": unused}
    (folder / DESCRIPTION).write_text(json.dumps(description))
    Path(dataset.data_file).rename(folder / CONTENT)


def _fetch(source: str, folder: Path) -> None:
    try:
        if source.isdigit():
            _fetch_openml(int(source), folder)
        else:
            urllib.request.urlretrieve(source, folder / CONTENT)
    except Exception as error:
        sys.exit(" ".join(f"{type(error).__name__}: {error}".split()))


if __name__ == "__main__":
    _fetch(sys.argv[1], Path(sys.argv[2]))
