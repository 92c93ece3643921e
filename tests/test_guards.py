"""The suite's own guards. No test here opens a socket to anything but its own server on loopback."""

import socket
import subprocess
import sys
import warnings

import pytest

from tests.support.network import suite_guards

# `sys.audit` only announces an event to the hooks: there is no socket behind these.
ELSEWHERE = [
    ("socket.connect", None, ("192.0.2.1", 80)),
    ("socket.connect", None, ("2001:db8::1", 80, 0, 0)),
    ("socket.sendto", None, ("192.0.2.1", 53)),
    ("socket.getaddrinfo", "host.invalid", 443, 0, 0, 0),
    ("socket.gethostbyname", b"localhost.invalid"),
]


@pytest.mark.parametrize("event", ELSEWHERE)
def test_other_hosts_are_refused(event):
    with pytest.raises(suite_guards.NetworkRefusedError, match="loopback only"):
        sys.audit(*event)


def test_the_refusal_comes_before_the_connection(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket() as client:
        server.setblocking(False)
        with monkeypatch.context() as patch:
            patch.setattr(suite_guards, "is_loopback", lambda host: False)
            with pytest.raises(suite_guards.NetworkRefusedError):
                client.connect(server.getsockname())
        with pytest.raises(BlockingIOError):
            server.accept()
        assert client.connect_ex(server.getsockname()) == 0


@pytest.mark.parametrize(
    ("code", "error"),
    [
        (f"import sys; sys.audit(*{ELSEWHERE[0]})", "NetworkRefusedError"),
        (
            "import warnings; __name__ = 'tabchameleon.x'; warnings.warn('old', FutureWarning)",
            "FutureWarning",
        ),
    ],
)
def test_child_processes_are_guarded_too(code, error):
    child = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert child.returncode == 1
    assert error in child.stderr.splitlines()[-1]


@pytest.mark.parametrize("category", suite_guards.DEPRECATIONS)
def test_a_deprecation_in_our_code_fails_and_one_within_a_library_does_not(category):
    with pytest.raises(category):
        warnings.warn_explicit("old", category, "x.py", 1, module="tabchameleon.study.runner")
    with pytest.raises(category):
        warnings.warn("old", category, stacklevel=1)
    with warnings.catch_warnings(record=True) as shown:
        warnings.warn_explicit("old", category, "x.py", 1, module="library.tasks")
    assert len(shown) == 1
