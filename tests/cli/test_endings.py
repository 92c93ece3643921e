import errno
import signal
import subprocess
import sys

import pytest

from tabchameleon.files import replacing, write_atomically

INTERRUPT_AT_IMPORT = """
import signal, sys

class Interrupter:
    def find_spec(self, name, *details):
        if name == {module!r}:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt as error:
                raise ImportError("as a library with C code reports it") from error

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Interrupter())
from tabchameleon.__main__ import main
main()
"""


def run(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=False)


@pytest.mark.parametrize("module", ["typer", "numpy"])
def test_ctrl_c_prints_nothing(folder, module):
    (folder / "scores.csv").touch()
    ended = run("-c", INTERRUPT_AT_IMPORT.format(module=module), "compare", "scores.csv", "--out", "out")
    assert (ended.returncode, ended.stderr) == (128 + signal.SIGINT, "")


def test_an_error_in_writing_names_the_users_path(folder):
    (folder / "taken").mkdir()
    with pytest.raises(IsADirectoryError) as raised, replacing(folder / "taken") as scratch:
        write_atomically(scratch, "text")
    assert (raised.value.filename, raised.value.filename2) == (str(folder / "taken"), None)
    with pytest.raises(OSError, match=r"No space left.*model'$"), replacing(folder / "model"):
        raise OSError(errno.ENOSPC, "No space left on device")
    assert [path.name for path in folder.iterdir()] == ["taken"]
