"""The control that is scored on training rows, and the episode that is followed to convergence."""

import json

import pandas as pd
import pytest

from tabchameleon.episodes.split import Split
from tabchameleon.errors import InputError
from tabchameleon.study.runner import compute_here
from tabchameleon.study.tabular.cells import CURVE_EPISODES
from tests.support.studies import TINY, blobs, downloaded, metrics, run_study

(BLOBS,) = TINY["datasets"]
ITSELF = BLOBS | {"name": "itself", "on_training_rows": True}


def test_the_control_is_scored_on_training_rows_and_kept_apart(folder):
    blobs(features=5, seed=1).to_csv(folder / "site.csv", index=False)
    honest = BLOBS | {"test": {"file": "site.csv", "target": "label"}}
    workspace = downloaded(folder, datasets=[honest, ITSELF], methods=["scratch", "pad"], seeds=[0])
    run_study(workspace)
    workspace.analyse()

    unit = workspace.plan().cells[-1].unit
    split = Split.from_record(workspace.store.read(unit.split.key))
    assert unit.split.test == unit.split.source
    assert list(split.test_rows) == list(split.train_rows) == list(range(180))

    scores, means = metrics(workspace), json.loads((workspace.report / "metrics.json").read_text())
    for dataset, mode in (("blobs", "cross"), ("itself", "training_rows")):
        assert means[mode]["pad"] == pytest.approx(scores[dataset, mode, "pad", 0], abs=1e-6)
        assert list(pd.read_csv(workspace.report / mode / "gain_over_scratch.csv")["dataset"]) == [dataset]
    page = (workspace.report / "index.html").read_text()
    assert page.count("Control: scored on training rows") >= 2  # the summary's column, and the section
    assert f"Each point uses {CURVE_EPISODES} test episodes" in page


def test_the_control_takes_no_test_table(folder):
    with pytest.raises(InputError, match="takes no test"):
        downloaded(folder, datasets=[ITSELF | {"test": "digits"}])


def test_an_episode_is_followed_until_it_converges_and_no_score_changes(folder):
    settings = {"methods": ["pad", "logistic"], "modes": ["no_split"], "episodes": 1}
    plain = [cell.unit for cell in downloaded(folder, **settings).plan().cells]
    workspace = downloaded(folder, datasets=[BLOBS | {"follow": True}], **settings)
    followed, *others = (cell.unit for cell in workspace.plan().cells)
    assert [followed.plain, *others] == plain

    compute_here([followed], workspace.store)
    meta = workspace.store.read(followed.key).meta
    assert meta["metrics"] == workspace.store.read(plain[0].key).meta["metrics"]
    support, query = (dict(meta["curves"][f"followed_loss/{rows}/8"]) for rows in ("support", "query"))
    assert query[3] == pytest.approx(meta["metrics"]["loss"])  # the very episode and weights that are scored
    assert support[3000] < 0.01 < 0.5 < support[0]

    run_study(workspace)
    workspace.analyse()
    table = pd.read_csv(workspace.report / "no_split" / "convergence.csv", index_col=0)
    assert table.loc["pad, query rows, from 8", "3000"] == pytest.approx(query[3000], abs=1e-3)
    assert len(table) == 6
