import pytest

from tests.support.studies import downloaded, run_study


@pytest.fixture
def local_results(tmp_path_factory, monkeypatch):
    """results.csv of a study that runs in this process, with no orchestration."""

    def compute(**changes):
        with monkeypatch.context() as patch:
            patch.chdir(elsewhere := tmp_path_factory.mktemp("local"))
            run_study(workspace := downloaded(elsewhere, **changes))
            workspace.analyse()
        return (workspace.report / "results.csv").read_bytes()

    return compute
