import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tabchameleon.episodes.bank import Episodes
from tabchameleon.methods.design import design
from tabchameleon.methods.extra_trees import ExtraTrees
from tabchameleon.methods.joined import teacher_probabilities
from tabchameleon.methods.logistic import Logistic
from tabchameleon.methods.method import Context
from tabchameleon.records import Record


@pytest.mark.parametrize("classes", [2, 3, 26])
def test_logistic_is_scikit_learns(classes):
    rng = np.random.default_rng(0)
    labels = np.tile(np.arange(10 * classes) % classes, (4, 1))
    centres = rng.normal(size=(classes, 6))
    support, query = (
        (rng.normal(size=(2, 4, 10 * classes, 6)) + centres[labels]) * [1, 1e3, 1e-3, 1, 1, 0]
    ).astype("f4")
    predict = Logistic().predictor(Context(0, "split", 10, 6, 0, ("",) * classes), Record())
    ours = predict(Episodes(0, support, labels, query, np.zeros((4, 6), bool), None))
    for episode in range(4):
        model = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-8, max_iter=1000))
        model.fit(support[episode].astype(float), labels[episode])
        np.testing.assert_allclose(ours[episode], model.predict_proba(query[episode]), atol=2e-3)


def test_extra_trees_are_scikit_learns():
    rng = np.random.default_rng(0)
    support, query = rng.normal(size=(2, 3, 30, 6)).astype("f4")
    labels = np.tile(np.arange(30) % 3, (3, 1))
    predict = ExtraTrees().predictor(Context(4, "split", 10, 6, 0, ("",) * 3), Record())
    ours = predict(Episodes(0, support, labels, query, np.zeros((3, 6), bool), None))
    for episode in range(3):
        forest = ExtraTreesClassifier(30, random_state=4).fit(support[episode], labels[episode])
        np.testing.assert_array_equal(ours[episode], forest.predict_proba(query[episode]))


def test_the_design_is_learned_from_the_support_rows_alone():
    support = np.array([[1, 5, np.nan], [3, 7, np.nan], [np.nan, 5, np.nan]])
    query = np.array([[np.nan, 7, 4], [100, 9, 4]])
    _, designed = design(support, query, np.array([False, True, False]))
    np.testing.assert_array_equal(designed, [[2, 0, 0, 1], [100, 0, 0, 0]])


def test_the_teacher_never_saw_the_row_that_it_judges():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=300)
    noise = teacher_probabilities(rng.normal(size=(300, 5)), labels, seed=0)
    signal = teacher_probabilities(rng.normal(size=(300, 5)) + 2 * labels[:, None], labels, seed=0)
    assert (noise.argmax(axis=1) == labels).mean() < 0.6 < 0.9 < (signal.argmax(axis=1) == labels).mean()
