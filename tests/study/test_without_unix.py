"""Windows has neither `resource` nor `fcntl`."""

import subprocess
import sys

import pytest

from tabchameleon.study import provenance
from tests.support.studies import blobs, write_params

WITHOUT = """
import subprocess, sys
sys.modules.update(resource=None, fcntl=None)
from tabchameleon.cli import main
main()
"""


@pytest.mark.parametrize(
    ("command", "printed"),
    [("evaluate t.csv --target label --method logistic --episodes 2", "accuracy 0."), ("cache ls", "")],
)
def test_the_command_runs(folder, command, printed):
    blobs(rows=300).to_csv("t.csv", index=False)
    write_params(folder)
    assert printed in subprocess.check_output([sys.executable, "-c", WITHOUT, *command.split()], text=True)


def test_a_report_leaves_out_what_was_not_measured():
    facts = provenance.usage([{"usage": {"cpu_seconds": 60}}])
    assert list(facts) == ["Processor of the driver", "CPU time"]
