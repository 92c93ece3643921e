"""The researcher's tutorial and the README's commands for studies, typed into a shell as they stand.

Only two things differ: the tests' own installation takes the place of a new one, and servers take free ports.
"""

import json
import re
import subprocess
from contextlib import contextmanager

import httpx
import pytest
from ruamel.yaml import YAML

from tests.pipeline.test_dvc import cells
from tests.support.manual import blocks, text_of
from tests.support.processes import environment, free_port, module, new_workspace, wait_for_port, wait_until
from tests.support.studies import TINY
from tests.test_readme import DEPLOYMENT, REPRO

pytestmark = pytest.mark.slow
INSTALLED = "make() { test $1 = install; }; source() { test $1 = .venv/bin/activate; }\n"


def typed(folder, commands):
    both = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    shell = ["bash", "-ec", INSTALLED + commands]
    done = subprocess.run(shell, cwd=folder, env=environment(folder), text=True, timeout=900, **both)
    assert done.returncode == 0, done.stdout
    return done.stdout


@contextmanager
def server(folder, *command, prints=""):
    """Yields its port. The command ends with the option for the port, if it has one."""
    port = free_port()
    with module(folder, *command, port) as process:
        wait_until(lambda: prints in (folder / "background.log").read_text() or process.poll() is not None)
        assert process.poll() is None, (folder / "background.log").read_text()
        wait_for_port(port)
        yield port


def deploy(folder, serve, commands):
    with server(folder, serve, prints="Prefect is at") as port:
        assert "finished successfully" in typed(folder, commands.replace(":4200", f":{port}"))


def test_the_researchers_tutorial(folder):
    page = [code for _, code in blocks(text_of("docs/research/tutorial.md"))]
    start, params, first_run, aligner, more_params, second_run, ui, serve, deployment = page
    (clone := folder / "clone").mkdir()
    typed(clone, start)
    study = folder / "attention"
    (study / "params.yaml").write_text(params)
    typed(study, first_run)
    before = cells(study)

    (study / "my_models.py").write_text(aligner)
    (study / "params.yaml").write_text(params + more_params)
    typed(study, second_run)
    assert len(cells(study).items() - before.items()) == 6
    report = (study / "reports/attention/index.html").read_text()
    assert re.search(r"<li>No-Split: attention \w+ \S+ in accuracy \w+ chameleon", report)

    with server(study, ui.removeprefix("python -m ").strip(), prints="The leaderboard of attention"):
        pass
    deploy(study, serve.removeprefix("python -m ").strip(), deployment)


def test_the_readmes_study(folder):
    """On a tiny profile under the name `quick`."""
    new_workspace(folder)
    quick = TINY | {"methods": ["logistic"], "seeds": [0]}
    YAML(typ="safe").dump({"profile": "quick", "profiles": {"quick": quick}}, folder / "params.yaml")
    *study, ui = REPRO.splitlines()
    typed(folder, "\n".join(study))
    with server(folder, *ui.partition("#")[0].split()[1:], "--workers", "1", "--port") as port:
        address = f"http://127.0.0.1:{port}/api/2.0/mlflow/experiments/get-by-name?experiment_name=quick"
        assert json.loads(httpx.get(address, timeout=300).text)["experiment"]["name"] == "quick"
    deploy(folder, "flows.serve", DEPLOYMENT)
