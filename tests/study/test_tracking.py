import pytest
import safetensors.numpy
from mlflow import MlflowClient

from tabchameleon.study import tracking
from tabchameleon.study.tracking import TrackingError, mirror
from tests.support.processes import free_port, module, wait_for_port
from tests.support.studies import downloaded, metrics, run_study


@pytest.fixture
def workspace(folder):
    run_study(workspace := downloaded(folder, methods=["chameleon", "logistic"], modes=["split"]))
    return workspace


def runs_in(uri):
    client = MlflowClient(uri)
    runs = client.search_runs([client.get_experiment_by_name("tiny").experiment_id], run_view_type=3)
    return client, {run.info.run_name: run for run in runs}, len(runs)


def test_each_cell_is_logged_once_through_interruptions_and_outages(workspace, folder, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{free_port()}")
        patch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        with pytest.raises(TrackingError, match=r"127\.0\.0\.1"):
            mirror(workspace)
    with monkeypatch.context() as patch:
        patch.setattr(MlflowClient, "set_terminated", lambda *_: 1 / 0)
        with pytest.raises(TrackingError):
            mirror(workspace)
    assert mirror(workspace) == 4
    with monkeypatch.context() as patch:
        patch.delattr(tracking, "_log_study")  # with nothing due, MLflow is not asked
        assert mirror(workspace) == 0
    (folder / "work/tiny/mirrored").unlink()
    assert mirror(workspace) == 0

    client, runs, count = runs_in(f"sqlite:///{folder}/mlflow.db")
    assert count == 5
    run = runs["blobs split chameleon seed=0"]
    assert run.data.tags["mlflow.parentRunId"] == runs["tiny"].info.run_id
    assert run.data.metrics["accuracy"] == metrics(workspace)["blobs", "split", "chameleon", 0]["accuracy"]
    expected = {
        "dataset": "blobs",
        "mode": "split",
        "method": "chameleon",
        "seed": "0",
        "engine": "fused",
        "device": "cpu",
    }
    assert (expected | {"method.meta.steps": "8"}).items() <= run.data.params.items()
    assert len(run.data.params["data_hash"]) == 16
    assert [point.step for point in client.get_metric_history(run.info.run_id, "curve_accuracy")] == list(
        range(9)
    )
    weights = safetensors.numpy.load_file(client.download_artifacts(run.info.run_id, "weights.safetensors"))
    assert weights["head.weight"].shape == (16, 3)

    run_study(more := downloaded(folder, methods=["chameleon", "logistic"], modes=["split"], seeds=[0, 1, 2]))
    assert mirror(more) == 2


@pytest.mark.slow
def test_a_remote_server_gets_the_runs_and_weights(workspace, folder, monkeypatch):
    port = free_port()
    (server := folder / "server").mkdir()
    monkeypatch.setenv("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false")
    with module(server, "mlflow", "server", "--host", "127.0.0.1", "--port", port, "--workers", 1):
        wait_for_port(port)
        monkeypatch.setenv("MLFLOW_TRACKING_URI", uri := f"http://127.0.0.1:{port}")
        assert mirror(workspace) == 4
        assert runs_in(uri)[2] == 5
    assert len(list(server.rglob("weights.safetensors"))) == 2
    assert not (folder / "mlflow.db").exists()
