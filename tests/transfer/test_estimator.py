import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

from tabchameleon.stored.operators import networks
from tabchameleon.transfer import ChameleonClassifier, ChameleonRegressor, Prior
from tabchameleon.transfer.gaussian_process import process
from tabchameleon.transfer.networks import network


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("helped", [True, False])
@pytest.mark.parametrize("kind", [ChameleonClassifier, ChameleonRegressor])
def test_scikit_learns_checks_pass(kind, helped, prior, price_prior):
    given = prior if kind is ChameleonClassifier else price_prior
    results = check_estimator(kind(given if helped else None), on_fail=None)
    assert len(results) > 40
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


def test_clones_share_the_prior_and_can_be_cross_validated(prior, site):
    assert clone(ChameleonClassifier(prior)).prior is prior
    assert cross_val_score(ChameleonClassifier(prior), *site(60, 4), cv=3).mean() > 0.75


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(seed=st.integers(0, 10**6), rows=st.integers(4, 40), named=st.booleans(), helped=st.booleans())
def test_the_order_of_rows_and_columns_changes_nothing(prior, site, seed, rows, named, helped):
    rng = np.random.default_rng(seed)
    X, y = site(rows, seed)
    X = X.mask(rng.random(X.shape) < 0.1)
    order, columns = rng.permutation(rows), rng.permutation(X.shape[1])
    one, other = (frame if named else frame.to_numpy() for frame in (X, X.iloc[:, columns]))
    first = ChameleonClassifier(prior if helped else None).fit(one, y)
    second = clone(first).fit(other.take(order, axis=0), y[order])
    assert_allclose(second.predict_proba(other), first.predict_proba(one), rtol=0, atol=1e-12)
    assert list(second.alignment_.match) == list(first.alignment_.match[columns])


def test_a_prior_is_the_same_whatever_the_order_of_its_rows_and_columns(site):
    X, y = site(80, 5)
    shuffled = Prior.learn([(X.iloc[::-1, ::-1], y[::-1])])
    assert shuffled.to_record().to_bytes() == Prior.learn([(X, y)]).to_record().to_bytes()


def test_many_labelled_rows_are_all_used_though_few_are_kept(monkeypatch, site, many):
    monkeypatch.setattr(process, "MAX_ANCHORS", 30)
    small, large = (ChameleonClassifier().fit(*site(rows, 6)).score(*many) for rows in (30, 3000))
    assert large > max(small, 0.88)


def test_the_network_looks_categories_up_as_it_would_multiply_them(monkeypatch, site):
    def table(rows, seed):
        X, y = site(rows, seed)
        towns = np.random.default_rng(seed).integers(10, size=rows) + 10 * (y == "sick")
        return X.assign(town=[f"town {town}" for town in towns]).mask(X.age > 70), y

    prior, (X, y) = Prior.learn([table(300, 0)]), table(200, 1)
    looked_up = ChameleonClassifier(prior).fit(X[:20], y[:20], X[20:]).predict_proba(X)
    monkeypatch.setattr(networks, "MANY_LEVELS", 100)
    assert_allclose(
        ChameleonClassifier(prior).fit(X[:20], y[:20], X[20:]).predict_proba(X), looked_up, atol=1e-9
    )


def test_the_networks_gradients_are_those_of_torch():
    import torch

    rng = np.random.default_rng(0)
    layers = [rng.normal(size=shape) for shape in ((5, 6), (7, 6), (7, 3))]
    inputs, labels = rng.normal(size=(9, 4)), rng.integers(3, size=9)
    tensors, output = [torch.tensor(layer, requires_grad=True) for layer in layers], torch.tensor(inputs)
    for tensor in tensors:
        output = (output if tensor is tensors[0] else output.relu()) @ tensor[:-1] + tensor[-1]
    torch.nn.functional.cross_entropy(output, torch.tensor(labels)).backward()
    for ours, theirs in zip(
        network.gradients(layers, inputs, np.eye(layers[-1].shape[1])[labels]), tensors, strict=True
    ):
        assert_allclose(ours, theirs.grad.numpy(), atol=1e-9)


def test_fitting_again_forgets_the_first_fit(prior, few, site):
    model = ChameleonClassifier(prior).fit(*site(30, 7))
    assert len(model.alignment_) == 6
    X, y = few
    model.fit(X[["age"]].to_numpy(), y)
    assert_array_equal(model.alignment_.column, [0])
    assert not hasattr(model, "feature_names_in_")
