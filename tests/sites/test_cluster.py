"""A workspace's `SiteMethod` on a real Dask cluster, whose workers do not have its file."""

import pytest

from tabchameleon.study.parcel import Parcel
from tests.pipeline.test_cluster import cluster
from tests.sites.test_own_methods import BY_NAME
from tests.support.sites import workspace_of, write_clinics
from tests.support.studies import metrics, run_study

pytestmark = pytest.mark.slow


def test_a_method_reaches_workers_that_outlive_an_edit(folder, monkeypatch):
    (driver := folder / "driver").mkdir()
    monkeypatch.chdir(driver)
    aucs = []
    with cluster(folder) as (_, client, _):

        def on_one_worker(batches):
            for batch in batches:
                sent = client.submit(Parcel.compute, Parcel(batch, workspace.store), workers=["first"])
                yield batch, sent.result().unpack(workspace.store)

        for source in (
            BY_NAME,
            BY_NAME.replace("FunctionTransformer(ranks)", "FunctionTransformer(lambda x: -ranks(x))"),
        ):
            (driver / "by_name.py").write_text(source)
            methods = ["by_name.ByName", "sklearn.naive_bayes.GaussianNB"]
            workspace = workspace_of(driver, [write_clinics(driver)], methods=methods, labels=[20])
            run_study(workspace, on_one_worker)
            aucs.append([found["auc"] for cell, found in metrics(workspace).items() if methods[0] in cell])
    assert min(aucs[0]) > 0.8
    assert aucs[1] == pytest.approx([1 - auc for auc in aucs[0]])
