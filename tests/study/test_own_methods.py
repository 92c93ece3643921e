"""A user's method: the documented examples, its keys, its travels, and `check_method`."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer

from tabchameleon import InputError, Method, check_method
from tabchameleon.extension import code
from tabchameleon.methods.logistic import Logistic
from tabchameleon.methods.networks import NetworkMethod
from tabchameleon.methods.registry import METHODS
from tabchameleon.study.workspace import Workspace
from tabchameleon.workbench import Aligned, Record, load_cell, one_by_one
from tests.support.manual import documented, text_of
from tests.support.studies import blobs, downloaded, metrics, run_study

LINEAR = text_of("examples/my_methods.py")
ONE = {"modes": ["split"], "seeds": [0]}
GUESS = """
import numpy as np
from tabchameleon import Method

class Guess(Method):
    def predictor(self, context, trained):
        from .shares import FIRST
        return lambda episodes: np.tile([FIRST, 0.1, 0.9 - FIRST], (*episodes.labels.shape, 1))
"""


def write_package(folder, first=0.5):
    (folder / "mine").mkdir(exist_ok=True)
    (folder / "mine/guess.py").write_text(GUESS)
    (folder / "mine/shares.py").write_text(f"FIRST = {first}\n")


def only_unit(folder, method):
    return downloaded(folder, methods=[method], **ONE).plan().cells[0].unit


def test_the_documented_learner_joins_an_ablation_and_an_edit_recomputes_it_alone(folder):
    def study():
        (workspace := Workspace.open(folder)).download("cpu")
        return workspace, run_study(workspace), metrics(workspace)

    (folder / "my_methods.py").write_text(LINEAR)
    (folder / "params.yaml").write_text(documented("yaml", "ablation").replace("seeds: [0, 1]", "seeds: [0]"))
    workspace, _, before = study()
    workspace.analyse()
    names = [*(f"chameleon[meta.inner_steps={steps}]" for steps in (1, 3, 5)), "linear"]
    assert all(f">{name} (" in (workspace.report / "no_split/cd_nemenyi.svg").read_text() for name in names)
    assert ">meta.inner_steps<" in (workspace.report / "no_split/settings.svg").read_text()
    assert before["breast_cancer", "no_split", "linear", 0]["accuracy"] > 0.8
    assert len(list(folder.glob(".cells/aligner-*"))) == 2  # one for each table

    exec(documented("python", "load_cell("), found := {})
    cell, data = found["cell"], load_breast_cancer(as_frame=True)
    rows, labels = data.data.iloc[:, 15:0:-1], data.target.map(dict(enumerate(data.target_names)))
    support = labels.groupby(labels).sample(cell.context.shots, random_state=0).sample(frac=1, random_state=0)
    query = rows.drop(support.index).sample(frac=1, random_state=0)
    probabilities = cell.predict(rows.loc[support.index], support, query)
    assert (np.array(cell.context.classes)[probabilities.argmax(axis=1)] == labels[query.index]).mean() > 0.7

    (folder / "my_methods.py").write_text(LINEAR.replace("+ 0.1)", "+ 0.5)"))
    _, computed, after = study()
    assert computed == 2 * 2  # its training and its cell, on two tables
    assert {labels[2] for labels in before if before[labels] != after[labels]} == {"linear"}


def test_the_documented_variants_can_be_planned(folder):
    from ruamel.yaml import YAML

    variants = YAML(typ="safe").load(documented("yaml", "five_steps"))
    assert len(downloaded(folder, **variants, **ONE).plan().cells) == 6 * 2


def test_a_key_follows_the_modules_that_are_imported_and_nothing_else(folder):
    write_package(folder)
    key = only_unit(folder, "mine.guess.Guess").key
    (folder / "mine/notes.py").write_text("raise SystemExit")
    (folder / "mine/guess.py").write_bytes(b"\xef\xbb\xbf" + GUESS.replace("\n", "\r\n").encode())
    assert only_unit(folder, "mine.guess:Guess").key == key
    write_package(folder, first=0.6)
    assert only_unit(folder, "mine.guess.Guess").key != key


def test_an_edited_classifier_gives_new_scores(folder):
    source = "from sklearn.dummy import DummyClassifier\ndef make(): return DummyClassifier(strategy='{}')"
    losses = []
    for strategy in ("prior", "most_frequent"):
        (folder / "own.py").write_text(source.format(strategy))
        run_study(workspace := downloaded(folder, methods=["own.make"], **ONE))
        losses += [values["loss"] for values in metrics(workspace).values()]
    assert losses == pytest.approx([np.log(3), -2 / 3 * np.log(1e-7)])


def test_an_installed_classifier_is_known_by_its_packages_version(folder, monkeypatch):
    import sklearn

    workspace = downloaded(folder, methods=["sklearn.naive_bayes.GaussianNB"], **ONE)
    (cell,) = workspace.plan().cells
    assert cell.unit.method.revision == f"classifier/1 scikit-learn {sklearn.__version__}"
    monkeypatch.setattr(code, "_versions", lambda top: "scikit-learn 99")
    assert workspace.plan().cells[0].unit.key != cell.unit.key
    with pytest.raises(InputError, match="this machine has scikit-learn 99"):
        pickle.loads(pickle.dumps(cell.unit)).method.check_code()


def test_a_package_elsewhere_on_the_path_is_known_by_its_source(folder, tmp_path_factory, monkeypatch):
    monkeypatch.syspath_prepend(elsewhere := tmp_path_factory.mktemp("elsewhere"))
    write_package(elsewhere)
    before = code.Code.find("mine.guess.Guess")
    write_package(elsewhere, first=0.6)
    assert code.Code.find("mine.guess.Guess").identity != before.identity
    assert not before.modules


def test_a_method_takes_its_source_to_a_worker_that_has_seen_another_version(folder, tmp_path_factory):
    parcels = []
    for first in (0.5, 0.6, 0.5):
        write_package(folder, first)
        parcels.append(pickle.dumps(only_unit(folder, "mine.guess.Guess").method))
    worker = """if True:
        import pickle, sys, types, numpy
        for method in [pickle.loads(parcel) for parcel in pickle.load(sys.stdin.buffer)]:
            method.check_code()
            print(method.predictor(None, None)(types.SimpleNamespace(labels=numpy.zeros(1)))[0, 0])
    """
    empty = tmp_path_factory.mktemp("worker")
    printed = subprocess.check_output([sys.executable, "-c", worker], input=pickle.dumps(parcels), cwd=empty)
    assert printed.split() == [b"0.5", b"0.6", b"0.5"]


def test_the_evaluate_command_finds_a_method_in_the_current_folder(folder):
    write_package(folder)
    blobs(rows=300).to_csv("table.csv", index=False)
    command = "evaluate table.csv --target label --method mine.guess.Guess --episodes 2 --json"
    main = "from tabchameleon.cli import main; main()"
    # -P keeps the current folder off the path, as the installed command does.
    printed = subprocess.check_output([sys.executable, "-P", "-c", main, *command.split()])
    assert json.loads(printed)["loss"] == pytest.approx(-np.log([0.5, 0.1, 0.4]).mean())


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def (", r"SyntaxError.*own.py, line 1"),
        ("import absent_library", "No module named 'absent_library'"),
        ("Other = 1", "has no attribute 'Mine'"),
        ("from tabchameleon import Method\nclass Mine(Method): pass", "Mine must define predictor"),
        (GUESS.replace("Guess(Method):", "Mine(Method):\n    rate: float"), "rate: Field required"),
    ],
)
def test_a_broken_method_is_named_before_any_training(folder, source, message):
    (folder / "own.py").write_text(source)
    with pytest.raises(InputError, match=message):
        only_unit(folder, "own.Mine")


def test_a_subclass_never_has_its_parents_key(monkeypatch):
    class Inherits(Logistic):
        pass

    class Repeats(Logistic):
        kind = "logistic"

    before = Inherits().revision
    assert len({method().model_dump_json() for method in (Logistic, Inherits, Repeats)}) == 3
    monkeypatch.setattr(Logistic, "version", 2)
    assert Inherits().revision.endswith(" logistic/2")
    assert before.endswith(" logistic/1")
    with pytest.raises(TypeError, match="kind of its own"):
        type("Twin", (Logistic,), {"kind": "logistic", "__module__": "tabchameleon.methods.twin"})


def test_raising_a_methods_version_retrains_its_aligner(folder, monkeypatch):
    before = [only_unit(folder, name).aligner.key for name in ("chameleon", "chameleon_maml")]
    monkeypatch.setattr(NetworkMethod, "version", 2)
    after = [only_unit(folder, name).aligner.key for name in ("chameleon", "chameleon_maml")]
    assert before[0] == before[1] != after[0] == after[1]


@pytest.mark.parametrize("name", [*METHODS, "sklearn.naive_bayes.GaussianNB"])
def test_the_built_in_methods_pass_the_check(name):
    assert check_method(name) is None


def softmax(scores):
    return np.exp(scores) / np.exp(scores).sum(axis=-1, keepdims=True)


def nearest_mean(support, labels, query, categorical):
    support, query = np.nan_to_num(support), np.nan_to_num(query)
    means = np.stack([support[labels == label].mean(axis=0) for label in range(3)])
    return softmax(-np.abs(query[:, None] - means).mean(axis=2))


class Fair(Method):
    def predictor(self, context, trained):
        return one_by_one(nearest_mean)


class Unseeded(Fair):
    def train(self, context, training):
        return Record(arrays={"noise": np.random.default_rng().random(2)})


class Peeks(Fair):
    """Keeps the labels of the test episodes that its curve is drawn on."""

    has_curve = True

    def train(self, context, training):
        seen = []
        predict = one_by_one(
            lambda *episode: seen.append(episode[0][episode[1] == 0]) or nearest_mean(*episode)
        )
        training.checkpoint(0, predict)
        return Record(arrays={"seen": seen[0]})


class Remembers(Method):
    def predictor(self, context, trained):
        earlier = []

        def predict(support, labels, query, categorical):
            earlier.append(labels)
            return nearest_mean(support, earlier[0], query, categorical)

        return one_by_one(predict)


class ReadsQuery(Method):
    def predictor(self, context, trained):
        return one_by_one(lambda s, labels, q, flags: nearest_mean(s, labels, q - q.mean(axis=0), flags))


class Logits(Method):
    def predictor(self, context, trained):
        return one_by_one(lambda *episode: np.log(nearest_mean(*episode)))


class Labels(Method):
    def predictor(self, context, trained):
        return lambda episodes: episodes.labels


class Unstorable(Fair):
    def train(self, context, training):
        return Record({"model": object()})


@pytest.mark.parametrize(
    ("method", "error", "message"),
    [
        (Unseeded, AssertionError, "two results for the same input"),
        (Peeks, AssertionError, "learned from test rows"),
        (Remembers, AssertionError, "labels of one test episode in another"),
        (ReadsQuery(), AssertionError, "transductive = True"),
        (Logits, InputError, "apply a softmax"),
        (Labels, InputError, r"here \[3, 12, 3\], but returned \[3, 12\]"),
        (Unstorable, InputError, "In `meta`"),
        (object(), TypeError, "takes a Method"),
    ],
)
def test_the_check_finds(method, error, message):
    check_method(Fair)
    with pytest.raises(error, match=message):
        check_method(method)


def test_an_aligned_method_needs_no_train():
    class Nearest(Aligned):
        def predictor(self, context, trained):
            def predict(episodes):
                rows = (
                    self.align(context, trained.arrays["aligner"], x)
                    for x in (episodes.support, episodes.query)
                )
                support, query = (x.numpy() for x in rows)
                return np.stack(
                    list(map(nearest_mean, support, episodes.labels, query, episodes.categorical))
                )

            return predict

    assert check_method(Nearest) is None


@pytest.mark.parametrize("method", ["chameleon", "oracle", "logistic"])
def test_a_loaded_cell_repeats_its_first_episode(folder, method, tmp_path_factory, monkeypatch):
    run_study(workspace := downloaded(folder, methods=[method], **ONE))
    unit, load = workspace.plan().cells[0].unit, lambda need: workspace.store.read(need.key)
    episodes, truth = next(unit.batches(unit.problem(load), load(unit.bank)))
    for path in folder.glob(".cells/trained-*"):  # as in a clone
        path.unlink()
    monkeypatch.chdir(tmp_path_factory.mktemp("notebooks"))
    cell = load_cell("blobs", method, workspace=folder)
    support, labels, query = (
        episodes.support[0],
        np.array(cell.context.classes)[episodes.labels[0]],
        episodes.query[0],
    )
    told = {"columns": episodes.columns[0]} if method == "oracle" else {}
    probabilities = cell.predict(support, labels, np.vstack([query, query[:5]]), **told)
    assert probabilities.shape == (17, 3)
    loss = -np.log(probabilities[np.arange(12), truth[0]]).mean()
    assert loss == pytest.approx(cell.episodes["loss"][0], rel=5e-3 if method == "logistic" else 1e-5)
    with pytest.raises(InputError, match="4 support rows of each class"):
        cell.predict(support[1:], labels[1:], query)
    with pytest.raises(InputError, match="the same columns"):
        cell.predict(support, labels, query[:, 1:])
    with pytest.raises(InputError, match=r"Did you mean 'blobs'\?"):
        load_cell("blob", method, workspace=folder)
