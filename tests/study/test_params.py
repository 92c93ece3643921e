import re
from pathlib import Path

import pytest

from tabchameleon.errors import InputError
from tabchameleon.study.params import load_profile, select_profile
from tests.support.studies import blobs, downloaded, metrics, run_study, write_params

PARAMS = Path(__file__).parents[2] / "params.yaml"


def own_file(**source):
    return {"datasets": [{"name": "mine", "source": {"file": "blobs.csv", "target": "label"} | source}]}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"meta": {"stpes": 5}}, r"profiles.tiny.meta.stpes: unknown key. Did you mean 'steps'\?"),
        ({"episods": 5}, r"episods: unknown key. Did you mean 'episodes'\?"),
        (own_file(heder=False), r"heder: unknown key. Did you mean 'header'\?"),
        (
            {"datasets": ["brest_cancer"]},
            r"no data set called 'brest_cancer'. Did you mean 'breast_cancer'\?$",
        ),
        ({"methods": ["chamaleon"]}, r"no method called 'chamaleon'. Did you mean 'chameleon'\?$"),
        ({"methods": ["nowhere.Classifier"]}, r"'nowhere.Classifier' cannot be built"),
        ({"methods": ["sklearn.svm.LinearSVC"]}, r"with predict_proba"),
        ({"methods": []}, r"methods: .*at least 1"),
        ({"seeds": [1, 1]}, r"seeds lists 1 2 times"),
        ({"meta": {"steps": -1}}, r"meta.steps: .* but is -1"),
        ({"study": "tabluar"}, r"Did you mean 'tabular'"),
        ({"engine": "fused", "device": "cuda"}, r"fused engine runs on the CPU"),
        (
            {"split": {"shots": 10}},
            r"'blobs': The table is too small.*at least 78 rows each, but 'class 0' has 60",
        ),
        (own_file(target="lable"), r"'mine'.*lable"),
        (own_file(file="absent.csv"), r"absent.csv"),
        ({"datasets": [{"name": "x", "source": "digits", "test": "anes96"}]}, r"as many classes"),
    ],
)
def test_a_mistake_stops_the_download_stage_and_is_named(folder, changes, message):
    with pytest.raises(InputError, match=message):
        downloaded(folder, **changes)
    assert not list(folder.glob("work/*/download/*"))  # so no later stage can start


def test_a_misspelt_top_key_and_a_repeated_key_are_named(folder):
    write_params(folder)
    text = (path := folder / "params.yaml").read_text()
    for extra, message in (
        ("profil: x\n", "unknown key 'profil'"),
        ("profile: x\n", 'duplicate key "profile"'),
    ):
        path.write_text(text + extra)
        with pytest.raises(InputError, match=message):
            load_profile(path)


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_selecting_a_profile_changes_nothing_else(folder, encoding, newline):
    def saved(profile):
        text = re.sub(r"(?m)^profile: .*", f"# Größe\nprofile: {profile}  # mine", PARAMS.read_text())
        return text.replace("\n", newline).encode(encoding)

    (path := folder / "params.yaml").write_bytes(saved("quick"))
    select_profile(path, "cross_table")
    assert path.read_bytes() == saved("cross_table")
    with pytest.raises(InputError, match="Did you mean 'paper'"):
        select_profile(path, "papers")


def test_the_paper_profile_has_the_papers_grid():
    _, paper = load_profile(PARAMS, "paper")
    assert (len(paper.datasets), sum(entry.modes is None for entry in paper.datasets)) == (23, 21)
    assert (len(paper.seeds), len(paper.methods), paper.episodes) == (5, 7, 1600)
    assert (paper.meta.steps, paper.meta.rate, paper.pretrain.epochs) == (20_000, 0.01, 4000)


def test_a_classifier_joins_by_import_path_and_tables_cross(folder):
    blobs(features=4, seed=2).to_csv(folder / "site.csv", index=False)
    entry = own_file()["datasets"][0] | {"test": {"file": "site.csv", "target": "label"}}
    knn = {
        "name": "knn",
        "classifier": "sklearn.neighbors.KNeighborsClassifier",
        "params": {"n_neighbors": 3},
    }
    workspace = downloaded(
        folder, datasets=[entry], methods=[knn, "sklearn.naive_bayes.GaussianNB", "frozen"], seeds=[0]
    )
    run_study(workspace)
    results = metrics(workspace)
    assert [labels[1:3] for labels in results] == [
        ("cross", "knn"),
        ("cross", "sklearn.naive_bayes.GaussianNB"),
        ("cross", "frozen"),
    ]
    assert results["mine", "cross", "knn", 0]["accuracy"] > 0.5
