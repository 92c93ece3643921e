import pytest

from tabchameleon.study.batching import batch_title
from tabchameleon.study.parcel import Parcel
from tabchameleon.study.runner import StudyError, here
from tests.support.studies import downloaded


def prepared(folder, **changes):
    workspace = downloaded(folder, **changes)
    for stage in ("task_bank", "pretrain"):
        workspace.run(stage, here(workspace.store))
    return workspace


def test_a_batch_has_one_method_and_scores_each_cell_right_after_its_training(folder):
    workspace, seen = prepared(folder, methods=["pad", "chameleon"], seeds=[0, 1, 2]), {}

    def by_parcel(batches):
        for batch in batches:
            seen[batch.title] = [unit.kind for unit in batch.units]
            yield batch, Parcel(batch, workspace.store).compute().unpack(workspace.store)

    workspace.run("meta_train", by_parcel, batch_seconds=300)
    assert seen == {
        "task_bank: blobs, no_split and split, seeds 0-2": ["task_bank"] * 6,  # for the curves
        "pad: blobs, no_split and split, seeds 0-2": ["trained", "cell"] * 6,
        "chameleon: blobs, no_split and split, seeds 0-2": ["trained", "cell"] * 6,
    }


def test_a_cell_whose_training_fails_is_given_that_cause(folder, monkeypatch):
    workspace = prepared(folder, methods=["pad"], modes=["split"], seeds=[0])
    monkeypatch.setattr("tabchameleon.methods.networks.NetworkMethod.train", lambda *_: 1 / 0)
    with pytest.raises(StudyError, match=r"^blobs split pad seed=0: ZeroDivisionError"):
        workspace.run("meta_train", here(workspace.store))


def test_a_title_counts_what_it_cannot_list(folder):
    units = [cell.unit for cell in downloaded(folder).plan().cells[:3]]
    labels = {
        u.key: {"site": f"s{n}", "method": "m", "labels": 20, "seed": 2 * n} for n, u in enumerate(units)
    }
    assert batch_title([(unit,) for unit in units], labels) == "m: 3 sites, labels=20, seeds 0 2 4"
