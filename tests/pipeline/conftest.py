import shutil

import pytest

from tests.support.studies import downloaded, run_study


@pytest.fixture
def local_results(tmp_path_factory, monkeypatch):
    """results.csv of a study that runs in this process, with no orchestration. `packages` are its own."""

    def compute(*packages, **changes):
        with monkeypatch.context() as patch:
            patch.chdir(elsewhere := tmp_path_factory.mktemp("local"))
            for package in packages:
                shutil.copytree(package, elsewhere / package.name)
            run_study(workspace := downloaded(elsewhere, **changes))
            workspace.analyse()
        return (workspace.report / "results.csv").read_bytes()

    return compute
