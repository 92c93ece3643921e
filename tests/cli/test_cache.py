import pytest
from typer.testing import CliRunner

from tabchameleon.cli import app
from tabchameleon.errors import InputError
from tests.support.studies import TINY, downloaded, metrics, run_study, write_params

STUDY = {"methods": ["frozen", "chameleon", "logistic"], "modes": ["split"], "seeds": [0]}


def cache(*arguments):
    return CliRunner().invoke(app, ["cache", *arguments], catch_exceptions=False).stdout


def test_a_dropped_method_is_computed_again_and_no_other(folder):
    run_study(workspace := downloaded(folder, **STUDY))
    expected, stale = metrics(workspace), workspace.folder("check") / "meta_train.json"
    workspace.check()
    before = stale.read_text()
    counts = {tuple(line.split()[:3]) for line in cache("ls").splitlines()}
    assert {("tiny", "chameleon", "2"), ("tiny", "logistic", "1"), ("tiny", "(shared)", "4")} <= counts

    assert cache("drop", "--method", "chameleon", "--dry-run").startswith("Would remove 2 results")
    assert run_study(workspace) == 0
    assert cache("drop", "--method", "chameleon").startswith("Removed 2 results")
    workspace.check()  # which must not take them back from the stage's output
    assert stale.read_text() != before
    assert run_study(workspace) == 2  # its training and its cell: frozen shares the aligner
    assert metrics(workspace) == expected
    with pytest.raises(InputError, match="Did you mean 'logistic'"):
        cache("drop", "--method", "logistc")


def test_pruning_keeps_what_is_needed_even_by_an_unfinished_run(folder):
    run_study(downloaded(folder, **STUDY))
    run_study(workspace := downloaded(folder, **STUDY, meta={"steps": 9}))
    for file in workspace.folder("meta_train").iterdir():  # as after a kill
        file.unlink()
    assert "(unused)" in cache("ls")
    assert cache("prune", "--dry-run").startswith("Would remove 4 results")
    assert cache("prune").startswith("Removed 4 results")
    assert "(unused)" not in cache("ls")
    assert run_study(workspace) == 0

    write_params(folder, **STUDY, datasets=[*TINY["datasets"], "digits"])
    with pytest.raises(InputError, match="names data that has not been fetched"):
        cache("prune")
