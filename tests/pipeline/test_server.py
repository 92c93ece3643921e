"""Reaching a Prefect server: here a stand-in on loopback, which answers every request."""

import shutil
import ssl
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from prefect.settings import (
    PREFECT_API_SSL_CERT_FILE,
    PREFECT_API_URL,
    get_current_settings,
    temporary_settings,
)

from tabchameleon.errors import InputError
from tabchameleon.pipeline import server as servers
from tabchameleon.pipeline.server import free_port, prefect_api, study_server
from tests.support.processes import environment


class Healthy(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()


@contextmanager
def stand_in(tls=None):
    with HTTPServer(("127.0.0.1", 0), Healthy) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}/api"
        finally:
            server.shutdown()


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_a_server_is_trusted_by_prefects_own_certificate_setting(folder):
    request = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test"
    subprocess.run(
        [*request.split(), "-addext", "subjectAltName=IP:127.0.0.1"], check=True, capture_output=True
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("cert.pem", "key.pem")
    with stand_in(tls) as url, temporary_settings({PREFECT_API_URL: url}):
        with pytest.raises(InputError, match=r"No Prefect server answers.*CERTIFICATE"), prefect_api():
            pass
        with temporary_settings({PREFECT_API_SSL_CERT_FILE: str(folder / "cert.pem")}), prefect_api():
            pass


def test_a_server_that_only_prefects_own_settings_name_is_not_used(monkeypatch, capsys):
    monkeypatch.setattr(servers, "local_server", lambda *_, **__: stand_in())
    saved = f"http://127.0.0.1:{free_port()}/api"
    with temporary_settings({PREFECT_API_URL: saved}):
        with study_server():
            assert get_current_settings().api.url not in (saved, None)
        assert "only if PREFECT_API_URL is set" in capsys.readouterr().err
        monkeypatch.setenv("PREFECT_API_URL", saved)
        with pytest.raises(InputError, match="No Prefect server answers"), study_server():
            pass


def test_loopback_is_reached_without_the_proxy(folder):
    script = (
        "import os, sys, httpx, tabchameleon.pipeline; httpx.get(sys.argv[1]); print(os.environ['NO_PROXY'])"
    )
    variables = environment(
        folder, HTTP_PROXY=f"http://127.0.0.1:{free_port()}", NO_PROXY="example.org", no_proxy=""
    )
    with stand_in() as url:
        told = subprocess.check_output([sys.executable, "-c", script, url], env=variables, text=True)
    assert told == "example.org,127.0.0.1,localhost\n"
