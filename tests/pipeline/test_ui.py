"""MLflow's real page, in a browser that has never seen it."""

import os
import re
import shutil
import signal
import subprocess

import pytest

from tabchameleon.study.tracking import mirror
from tests.support.processes import (
    free_port,
    module,
    new_workspace,
    signal_and_see_all_end,
    wait_for_port,
    wait_until,
)
from tests.support.studies import downloaded, run_study

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")]
QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
)


def test_the_printed_link_shows_the_leaderboard_one_mode_after_another(folder):
    new_workspace(folder)
    run_study(workspace := downloaded(folder, methods=["scratch", "logistic"], seeds=[0]))
    mirror(workspace)
    port, log = free_port(), folder / "background.log"
    with module(folder, "flows.ui", port) as ui:
        link = wait_until(
            lambda: re.search(r"The leaderboard of tiny: (\S+)\n", log.read_text()), seconds=120
        )[1]
        wait_for_port(port)
        browser = [
            shutil.which("chromium"),
            "--headless",
            *QUIET.split(),
            f"--user-data-dir={folder / 'browser'}",
        ]
        browser += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--window-size=1800,1000"]
        browser += ["--no-sandbox"] * (os.geteuid() == 0)
        page = subprocess.check_output(
            [*browser, "--virtual-time-budget=20000", "--dump-dom", link], text=True, timeout=300
        )
        signal_and_see_all_end(ui, signal.SIGINT)
    assert list(dict.fromkeys(re.findall(r"#\d \w+ \(\w+\)", page))) == [
        "#1 logistic (no_split)",
        "#2 scratch (no_split)",
        "#1 logistic (split)",
        "#2 scratch (split)",
    ]
    assert "mean_accuracy_low" in page
