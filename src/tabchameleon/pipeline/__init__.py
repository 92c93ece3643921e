"""A study under DVC and Prefect. No other package imports Prefect, and none imports this one.

A workspace's flows/ and tasks/ call `api` alone. Importing this package prepares the environment, which
Prefect reads when it is first imported, and which child processes inherit.
"""

import os

from tabchameleon import telemetry


def _bypass_proxies_on_loopback() -> None:
    hosts = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or ""
    if hosts != "*":
        listed = dict.fromkeys([*filter(None, hosts.split(",")), "127.0.0.1", "localhost"])
        os.environ.update(dict.fromkeys(("no_proxy", "NO_PROXY"), ",".join(listed)))


telemetry.switch_off()
_bypass_proxies_on_loopback()
# The terminal gets progress bars and one message for each error. Prefect's log lines go to its server.
os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
