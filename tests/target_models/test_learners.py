import numpy as np
import pytest
import torch
from torch.nn import functional

from tabchameleon.learners.maml import adapt
from tabchameleon.learners.objectives import (
    cross_entropy,
    matched_cross_entropy,
    matched_squared_error,
    squared_error,
)
from tabchameleon.learners.protonet import prototype_logits, prototype_regression
from tabchameleon.target_models.learners.classification import Feat, Maml, ProtoNet
from tabchameleon.target_models.learners.descent import Descent
from tabchameleon.target_models.learners.feat import attend, initial_attention
from tabchameleon.target_models.learners.regression import FusedRegressor, Lesson, Regressor
from tabchameleon.target_models.models.mlp import initial_mlp, mlp
from tabchameleon.target_models.models.resnet import ResNet12


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def normal(rng, *shape):
    return torch.from_numpy(rng.normal(size=shape))


def slope_and_finite_difference(loss, weights, rng):
    """The derivative of `loss` along a random direction: from autograd, and from its values."""
    weights = {name: weight.double().requires_grad_() for name, weight in weights.items()}
    direction = {name: normal(rng, *weight.shape) for name, weight in weights.items()}
    gradients = torch.autograd.grad(loss(weights), list(weights.values()))
    with torch.no_grad():
        ahead, behind = (loss({n: w + h * direction[n] for n, w in weights.items()}) for h in (1e-7, -1e-7))
    slope = sum((gradient * step).sum() for gradient, step in zip(gradients, direction.values(), strict=True))
    return float(slope), float(ahead - behind) / 2e-7


@pytest.mark.parametrize("second_order", [True, False])
def test_only_the_second_order_gradient_of_maml_matches_finite_differences(rng, second_order):
    learner = Regressor(3, 0.05, second_order)
    support, values, query, wanted = (3 * normal(rng, *shape) for shape in [(10, 1), (10,), (30, 1), (30,)])

    def loss(weights):
        return squared_error(learner.solve(weights, support, values, query), wanted)

    slope, difference = slope_and_finite_difference(loss, learner.initial(rng), rng)
    assert (slope == pytest.approx(difference, rel=1e-5)) == second_order


def test_the_gradient_of_maml_through_resnet_matches_finite_differences(rng):
    encoder = ResNet12((2, 3, 4, 5), 16, 1, "cpu")
    encoder.statistics = {name: value.double() for name, value in encoder.statistics.items()}
    learner = Maml(encoder, 2, steps=2, rate=0.05, second_order=True)
    support, query = normal(rng, 2, 4, 3, 16, 16)

    def loss(weights):
        return cross_entropy(learner.solve(weights, support, query, False, None)[0], learner.labels(4))

    slope, difference = slope_and_finite_difference(
        loss, encoder.initial(rng) | learner.new_weights(rng), rng
    )
    assert slope == pytest.approx(difference, rel=1e-5)


def test_the_first_order_gradient_is_the_gradient_at_the_adapted_weights():
    weight = torch.tensor(2.0, requires_grad=True)
    adapted = adapt({"w": weight}, lambda weights: weights["w"] ** 2, 2, 0.25, second_order=False)["w"]
    assert adapted.item() == 0.5
    assert torch.autograd.grad(adapted**2, weight)[0].item() == 1.0


@pytest.mark.parametrize("settings", [(0, 0.0, False), (3, 0.02, True), (3, 0.02, False)])
def test_the_compiled_kernels_agree_with_torch(rng, settings):
    reference, fused = Regressor(*settings), FusedRegressor(*settings)
    optimiser = Descent(reference.initial(rng), 0.9, 0, 1)
    x, y, target = (2 * rng.normal(size=shape).astype(np.float32) for shape in [(3, 40, 1), (3, 40), (30,)])
    for matched in [(), (target, 0.3)]:
        lesson = Lesson(x[0, :10], y[0, :10], x[0, 10:], y[0, 10:], *matched)
        expected = reference.gradient(optimiser, lesson)
        assert (fused.gradient(optimiser, lesson) - expected).norm() < 1e-3 * expected.norm()
    episodes = optimiser.weights, x[:, :10], y[:, :10], x[:, 10:]
    np.testing.assert_allclose(fused.predict(*episodes), reference.predict(*episodes), atol=1e-4)


@pytest.mark.parametrize("weight", [0, 0.2, 0.5, 0.8, 1])
def test_the_st_loss_bounds_the_denoised_loss_with_equality_at_the_ends(rng, weight):
    predicted, target, noise = normal(rng, 3, 200, 1)
    values = target + noise
    gap = matched_squared_error(predicted, values, target, weight) - squared_error(
        predicted, values - weight * noise
    )
    assert gap.abs().max() < 1e-12 if weight in (0, 1) else gap.min() > 0
    torch.testing.assert_close(gap, weight * (1 - weight) * noise[:, 0] ** 2)


def test_the_st_loss_for_classes_mixes_cross_entropy_with_the_divergence_from_the_target(rng):
    logits, labels, target = normal(rng, 6, 3), torch.tensor([0, 1, 2] * 2), normal(rng, 6, 3).softmax(1)
    target[0] = torch.tensor([1.0, 0, 0])
    divergence = functional.kl_div(logits.log_softmax(1), target, reduction="batchmean")
    expected = 0.2 * functional.cross_entropy(logits, labels) + 0.8 * divergence
    torch.testing.assert_close(matched_cross_entropy(logits, labels, target, 0.8), expected)


def test_prototypes_are_class_means_in_each_episode():
    support = torch.tensor([[[0.0], [4], [2]], [[1], [5], [7]]])
    labels, query = torch.tensor([[0, 1, 0], [1, 0, 0]]), torch.full((2, 1, 1), 2.0)
    assert prototype_logits(support, labels, query, 2).tolist() == [[[-1, -4]], [[-16, -1]]]
    assert prototype_logits(support, labels, query, 2, "dot").tolist() == [[[2, 8]], [[12, 2]]]


def test_prototype_regression_weighs_values_by_similarity():
    support, query = torch.tensor([[0.0], [1]]), torch.tensor([[1.0], [3]]).log()
    assert prototype_regression(support, torch.tensor([0.0, 4]), query).tolist() == pytest.approx([2, 3])


def test_feats_attention_is_torchs_with_a_residual_and_layer_norm(rng):
    weights, members = initial_attention(8, rng), normal(rng, 2, 5, 8).float()
    projections = (members @ weights[f"attention.{name}"] for name in ("query", "key", "value"))
    mixed = functional.scaled_dot_product_attention(*projections) @ weights["attention.output"]
    torch.testing.assert_close(attend(weights, members), functional.layer_norm(members + mixed, (8,)))


@pytest.mark.parametrize(
    ("kind", "settings"),
    [(ProtoNet, ("euclidean", 4)), (Feat, ("euclidean", 4, 0.1)), (Maml, (2, 0.05, True))],
)
def test_testing_uses_the_solver_that_training_does_on_one_query_at_a_time(rng, kind, settings):
    encoder = ResNet12((4, 4, 8, 8), 16, 1, "cpu")
    learner = kind(encoder, 3, *settings)
    weights = encoder.initial(rng) | learner.new_weights(rng)
    images = rng.integers(256, size=(40, 1, 1, 3), dtype=np.uint8).repeat(16, 1).repeat(16, 2)
    for _ in range(30):  # without fitting statistics, all images would get nearly one embedding
        encoder(weights, encoder.prepare(images), update_statistics=True)
    support, query = np.split(rng.permutation(40)[None, :36], [6], axis=1)
    logits, _ = learner.solve(
        weights, *(encoder.prepare(images[rows[0]]) for rows in (support, query)), False, None
    )
    predicted = learner.predict(weights, images, support, query)[0]
    assert len(set(predicted)) > 1
    assert predicted.tolist() == logits.argmax(1).tolist()
    assert learner.predict(weights, images, support, query[:, :1])[0, 0] == predicted[0]


def test_descent_is_torchs_nesterov_sgd_with_a_capped_gradient(rng):
    start, inputs = initial_mlp((2, 4, 1), rng), 5 * normal(rng, 8, 2).float()
    ours = Descent(start, 0.9, 0.01, max_norm=2, speeds={"1.bias": 10})
    theirs = {name: weight.clone().requires_grad_() for name, weight in start.items()}
    groups = [
        {"params": [weight], "lr": 0.1 if name == "1.bias" else 0.01} for name, weight in theirs.items()
    ]
    optimiser = torch.optim.SGD(groups, momentum=0.9, weight_decay=0.01, nesterov=True)
    for _ in range(10):
        ours.step(ours.gradient(mlp(ours.weights, inputs).square().mean()), 0.01)
        optimiser.zero_grad()
        mlp(theirs, inputs).square().mean().backward()
        torch.nn.utils.clip_grad_norm_(theirs.values(), 2)
        optimiser.step()
    torch.testing.assert_close(ours.weights, theirs)


def test_a_gradient_that_overflowed_is_skipped_and_counted():
    optimiser = Descent({"w": torch.ones(2)}, 0.9, 0.1, 1)
    optimiser.step(torch.tensor([1.0, torch.inf]), 0.1)
    assert (optimiser.flat.tolist(), optimiser.skipped) == ([1, 1], 1)
