from dataclasses import replace

import numpy as np
import pytest
import torch

from tabchameleon.episodes.bank import Episodes
from tabchameleon.fused.engine import FusedEngine
from tabchameleon.fused.reordering import Reordering
from tabchameleon.learners.engine import BETA1, Blocks, MetaSettings, MetaState
from tabchameleon.learners.reptile import episode_loss, reordering_loss, train_reordering
from tabchameleon.learners.torch_engine import TorchEngine
from tabchameleon.models.architecture import Architecture, NetworkSettings, initial_weights

# K, C, shots, meta-batch, aligner widths, base widths
SHAPES = [
    (30, 2, 10, 16, (8, 16), (16, 16)),
    (1, 2, 10, 16, (8, 16), (16, 16)),
    (33, 3, 7, 5, (8, 16), (16, 16)),
    (16, 26, 10, 16, (8, 16), (16, 16)),
    (9, 5, 1, 19, (3, 21), (7, 35)),
    (17, 2, 23, 33, (19, 5), (1, 3)),
]
every_shape = pytest.mark.parametrize("shape", SHAPES, ids=str)
every_alignment = pytest.mark.parametrize("alignment", ["pad", "oracle", "frozen", "learned"])


class DoubleEngine(TorchEngine):
    """The reference in float64. In float32 it errs more than the kernels do, on some processors."""

    def tensor(self, array):
        tensor = super().tensor(array)
        return tensor.double() if tensor.is_floating_point() else tensor


def problem(shape, alignment, steps):
    features, classes, shots, batch, aligner_widths, base_widths = shape
    rng = np.random.default_rng(0)
    layers = NetworkSettings(aligner_widths=aligner_widths, base_widths=base_widths)
    net = Architecture(shots * classes, features, classes, alignment, layers)
    labels = np.arange(3 * net.rows, dtype=np.int32) % classes
    values = (rng.normal(size=(len(labels), features)) + labels[:, None] / classes).astype(np.float32)
    weights = initial_weights(net.shapes, rng) + rng.normal(0, 0.1, net.size).astype(np.float32)
    batches = FusedEngine().sample(labels, features, shots, batch, steps, rng)
    return net, MetaState.start(weights, batch), values, labels, batches


def warmed(net, state):
    """From zero moments Adam's step is the gradient's sign, which rounding decides where that is near 0."""
    moments = np.random.default_rng(1).uniform(1e-4, 1e-3, state.moments.shape).astype(np.float32)
    moments[..., : net.fixed] = 0
    return replace(state, moments=moments, updates=100)


@every_shape
@every_alignment
def test_gradients_agree(shape, alignment):
    net, state, values, labels, batches = problem(shape, alignment, steps=1)
    settings = MetaSettings(batch=shape[3], inner_steps=1)
    fused = FusedEngine().meta_train(net, state, values, labels, batches, settings).moments[0] / (1 - BETA1)

    ((x, rows, columns),) = TorchEngine().gather(values, batches)
    weights = torch.tensor(state.weights).double().repeat(shape[3], 1).requires_grad_()
    episode_loss(net, x.double(), torch.tensor(labels).long()[rows], columns, weights).backward()
    assert weights.grad.abs().max() > 1e-2
    np.testing.assert_allclose(fused, weights.grad, rtol=1e-3, atol=2e-5 * weights.grad.abs().max().item())


@every_shape
@every_alignment
def test_meta_steps_agree(shape, alignment):
    net, state, values, labels, batches = problem(shape, alignment, steps=4)
    settings, state = MetaSettings(batch=shape[3], rate=0.5), warmed(net, state)
    fused, reference = (
        engine.meta_train(net, state, values, labels, batches, settings)
        for engine in (FusedEngine(), DoubleEngine())
    )
    assert np.abs(reference.weights - state.weights).max() > 2e-4
    np.testing.assert_allclose(fused.weights, reference.weights, atol=2e-6)
    assert np.linalg.norm(fused.moments - reference.moments) < 2e-3 * np.linalg.norm(reference.moments)
    assert fused.updates == reference.updates == 112
    if alignment == "frozen":
        np.testing.assert_array_equal(fused.weights[: net.fixed], state.weights[: net.fixed])


@every_shape
@every_alignment
@pytest.mark.parametrize("own_weights", [False, True], ids=["meta-learned", "scratch"])
def test_predictions_agree(shape, alignment, own_weights):
    net, state, values, labels, batches = problem(shape, alignment, steps=2)
    (support, rows, columns), (query, _, _) = TorchEngine().gather(
        values, replace(batches, widths=batches.widths[[0, 0]])
    )
    episodes = Episodes(3, support.numpy(), labels[rows], query.numpy(), None, columns.numpy())
    state = warmed(net, state)
    if own_weights:
        state = replace(state, weights=state.weights * np.linspace(1, 2, shape[3], dtype=np.float32)[:, None])
    fused, reference = (
        engine.predict(net, state, episodes, 3, 1e-3) for engine in (FusedEngine(), DoubleEngine())
    )
    np.testing.assert_allclose(fused, reference, atol=5e-4, rtol=1e-4)


@every_shape
def test_reordering_agrees(shape):
    net, state, values, _, _ = problem(shape, "learned", steps=1)
    start = state.weights[: net.aligner_size]
    blocks = [(block, torch.arange(net.features)) for block in torch.tensor(values).double().split(net.rows)]
    order = np.arange(len(values), dtype=np.int32)

    work = Reordering(net, start, values)
    work.train(Blocks.of_one_table(order[: net.rows], net.rows, net.features), 1e-3, 0)
    weights = torch.tensor(start).double().requires_grad_()
    reordering_loss(net, *blocks[0], weights).backward()
    np.testing.assert_allclose(work.unpadded(work.gradient), weights.grad, rtol=1e-3, atol=1e-6)

    work = Reordering(net, start, values)
    work.train(Blocks.of_one_table(order, net.rows, net.features), 1e-3, 0)
    reference = train_reordering(net, torch.tensor(start).double(), blocks, 1e-3)
    np.testing.assert_allclose(work.unpadded(work.weights), reference, atol=5e-5)


def several_tables(widths, features):
    rng = np.random.default_rng(0)
    net = Architecture(20, features, 2)
    values = rng.normal(size=(90, max(widths))).astype(np.float32)
    positions = rng.integers(features, size=(len(widths), max(widths)))
    blocks = Blocks(rng.integers(90, size=(7, 20)), np.arange(7) % len(widths), positions, np.array(widths))
    return net, initial_weights(net.aligner_shapes, rng), values, blocks


@pytest.mark.parametrize(("widths", "features"), [([5, 19, 1], 40), ([33, 8], 35), ([9, 4], 3)], ids=str)
def test_reordering_across_tables_agrees(widths, features):
    net, start, values, blocks = several_tables(widths, features)
    fused, reference = (
        engine.train_aligner_across(net, start, values, blocks, 1e-3)
        for engine in (FusedEngine(), DoubleEngine())
    )
    assert np.abs(reference - start).max() > 3e-3
    np.testing.assert_allclose(fused, reference, atol=5e-5)


@pytest.mark.parametrize("part", ["rows", "tables", "positions", "widths"])
def test_blocks_out_of_bounds_are_refused_before_a_kernel(part):
    net, start, values, blocks = several_tables([5, 19], 40)
    spoiled = replace(blocks, **{part: getattr(blocks, part) + 15})
    with pytest.raises(ValueError, match=f"{part} must lie"):
        FusedEngine().train_aligner_across(net, start, values, spoiled, 1e-3)


def test_kernels_leave_the_floating_point_mode_as_it_was():
    net, state, values, labels, batches = problem(SHAPES[0], "learned", steps=1)
    FusedEngine().meta_train(net, state, values, labels, batches, MetaSettings())
    assert (np.float32(1e-38) * np.float32(0.01)).view(np.int32) > 0


@pytest.mark.parametrize(
    ("part", "spoil", "message"),
    [
        ("rows", lambda a: a + 1000, "rows must lie"),
        ("rows", lambda a: -1 - a, "rows must lie"),
        ("rows", lambda a: a.astype(np.int64) + 2**32, "rows must lie"),
        ("rows", lambda a: a[:, :, 1:], "rows must have the shape"),
        ("rows", lambda a: a.astype(float), "rows must be integers"),
        ("columns", lambda a: a + 30, "columns must lie"),
        ("columns", lambda a: a[:, 1:], "columns must have the shape"),
        ("widths", lambda a: a + 30, "widths must lie"),
        ("widths", lambda a: a * 0, "widths must lie"),
        ("labels", lambda a: a + 1, "labels must lie"),
        ("labels", lambda a: a[1:], "labels must have the shape"),
        ("values", lambda a: a[:, :3], "columns must lie"),
        ("weights", lambda a: a[1:], "weights must have the shape"),
        ("moments", lambda a: a[:, 1:], "moments must have the shape"),
    ],
)
def test_bad_arguments_are_refused_before_a_kernel(part, spoil, message, monkeypatch):
    net, state, values, labels, batches = problem(SHAPES[0], "learned", steps=2)
    monkeypatch.delattr("tabchameleon.fused.reptile.meta_train")
    parts = {**vars(state), **vars(batches), "values": values, "labels": labels}
    parts[part] = spoil(parts[part])
    state, batches = (
        replace(whole, **{name: parts[name] for name in vars(whole)}) for whole in (state, batches)
    )
    with pytest.raises(ValueError, match=message):
        FusedEngine().meta_train(net, state, parts["values"], parts["labels"], batches, MetaSettings())


def test_an_episode_wider_than_the_padding_is_refused():
    net, state, *_ = problem(SHAPES[1], "pad", steps=1)
    x = np.zeros((16, net.rows, 2), np.float32)
    with pytest.raises(ValueError, match="columns must lie"):
        FusedEngine().predict(
            net, state, Episodes(0, x, np.zeros((16, net.rows), int), x, None, None), 3, 1e-3
        )
