"""reports/ on 127.0.0.1. A browser follows no link from Prefect's page to a file, so the page links here."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

REPORTS_URL = "CHAMELEON_REPORTS_URL"


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def serving_reports(folder: Path, port: int) -> Iterator[str]:
    """Yields the address. If `port` is taken it uses any other, and links from earlier runs lead nowhere."""
    handler = partial(_Quiet, directory=str(folder.resolve()))
    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), handler)
    except (OSError, OverflowError):
        server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
