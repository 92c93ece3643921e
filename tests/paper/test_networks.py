import numpy as np
import pytest
import torch
from torch.nn import functional

from tabchameleon.episodes.bank import Episodes
from tabchameleon.fused.engine import FusedEngine
from tabchameleon.learners.engine import MetaSettings, MetaState, PretrainSettings
from tabchameleon.learners.torch_engine import TorchEngine
from tabchameleon.models.architecture import Architecture, initial_weights, named
from tabchameleon.models.chameleon import align, position_logits, unpack

NET = Architecture(rows=12, features=9, classes=3)
RNG = np.random.default_rng(0)
WEIGHTS = initial_weights(NET.shapes, RNG)
LABELS = np.arange(90, dtype=np.int32) % 3
VALUES = (RNG.normal(size=(90, 9)) + LABELS[:, None]).astype(np.float32)
both_engines = pytest.mark.parametrize("engine", [TorchEngine(), FusedEngine()], ids=["torch", "fused"])


def test_the_aligned_episode_ignores_column_order():
    weights = unpack(torch.tensor(WEIGHTS)[None], NET.shapes)
    x = torch.tensor(VALUES[None, :12, :5])
    aligned = align(NET, weights, x, None)
    torch.testing.assert_close(align(NET, weights, x[:, :, [3, 0, 4, 2, 1]], None), aligned)
    assert not torch.allclose(align(NET, weights, x[:, :, [0, 0, 2, 3, 4]], None), aligned)


def plain_loss(w, x, labels):
    hidden = (x.T @ w["aligner1.weight"] + w["aligner1.bias"]).relu()
    hidden = (hidden @ w["aligner2.weight"] + w["aligner2.bias"]).relu()
    x = x @ (hidden @ w["aligner3.weight"] + w["aligner3.bias"]).softmax(dim=1)
    for layer in ("hidden1", "hidden2"):
        z = x @ w[f"{layer}.weight"]
        z = (z - z.mean(0)) / (z.var(0, unbiased=False) + 1e-3).sqrt()
        x = (z * w[f"{layer}.scale"] + w[f"{layer}.shift"]).relu()
    return functional.cross_entropy(x @ w["head.weight"] + w["head.bias"], labels)


def test_the_batched_step_equals_a_plain_loop_over_episodes():
    settings = MetaSettings(batch=4, rate=0.3)
    batches = TorchEngine().sample(LABELS, 9, 4, 4, 3, np.random.default_rng(1))
    values, start = VALUES.astype(np.float64), WEIGHTS.astype(np.float64)
    state = MetaState(start, np.zeros((2, 4, NET.size)), 0)
    batched = TorchEngine().meta_train(NET, state, values, LABELS, batches, settings)

    theta = torch.tensor(start)
    slots = [theta.clone().requires_grad_() for _ in range(4)]
    optimisers = [torch.optim.Adam([slot], lr=1e-3) for slot in slots]
    for step, width in enumerate(batches.widths):
        for slot, optimiser, rows, columns in zip(
            slots, optimisers, batches.rows[step], batches.columns[step], strict=True
        ):
            slot.data.copy_(theta)
            for inner in range(3):
                # torch adds epsilon after the bias correction, and TensorFlow before it.
                optimiser.param_groups[0]["eps"] = 1e-8 / (1 - 0.999 ** (3 * step + inner + 1)) ** 0.5
                optimiser.zero_grad()
                w = {name: part[0] for name, part in unpack(slot[None], NET.shapes).items()}
                plain_loss(
                    w, torch.tensor(values[np.ix_(rows, columns[:width])]), torch.tensor(LABELS[rows]).long()
                ).backward()
                optimiser.step()
        theta = theta + 0.3 * (torch.stack(slots).detach() - theta).mean(0)
    assert np.abs(batched.weights - start).max() > 1e-3
    np.testing.assert_allclose(batched.weights, theta, atol=1e-9)


@both_engines
def test_reordering_training_finds_the_columns(engine):
    values = VALUES * 0.1 + np.arange(-4, 5, dtype=np.float32)
    settings = PretrainSettings(epochs=150, rate=0.01)
    weights = engine.train_aligner(
        NET, WEIGHTS[: NET.aligner_size], values, settings, np.random.default_rng(0)
    )
    logits = position_logits(
        unpack(torch.tensor(weights)[None], NET.aligner_shapes), torch.tensor(values[None, :12])
    )
    assert logits[0].argmax(dim=1).tolist() == list(range(9))


@both_engines
def test_training_episodes_are_balanced_distinct_and_shuffled(engine):
    batches = engine.sample(LABELS, 20, 4, 16, 200, np.random.default_rng(0))
    rows, columns = batches.rows.reshape(3200, 12), batches.columns.reshape(3200, -1)
    assert (np.sort(LABELS[rows]) == np.repeat([0, 1, 2], 4)).all()
    assert (np.diff(np.sort(rows)) > 0).all()
    assert (np.diff(np.sort(columns)) > 0).all()
    assert set(batches.widths) == {8, 9, 10, 11}
    assert np.abs(LABELS[rows].mean(axis=0) - 1).max() < 0.06  # a position tells no label
    assert np.bincount(rows.ravel()) == pytest.approx(3200 * 12 / 90, rel=0.2)
    assert np.bincount(columns[:, 0]) == pytest.approx(160, rel=0.3)


@both_engines
def test_nothing_passes_between_test_episodes(engine):
    x = VALUES[np.random.default_rng(0).integers(90, size=(2, 16, 12))][..., :4]
    labels = np.tile(LABELS[:12], (16, 1))
    state = MetaState(
        WEIGHTS, np.random.default_rng(0).uniform(0, 1e-3, (2, 16, NET.size)).astype(np.float32), 9
    )
    together = engine.predict(NET, state, Episodes(32, x[0], labels, x[1], None, None), 3, 1e-2)
    alone = engine.predict(NET, state, Episodes(37, x[0, 5:6], labels[5:6], x[1, 5:6], None, None), 3, 1e-2)
    np.testing.assert_allclose(alone[0], together[5], atol=1e-4)


def test_weights_start_glorot_uniform_with_zero_biases():
    parts = named(WEIGHTS, NET.shapes)
    assert np.abs(parts["hidden2.weight"]).max() == pytest.approx((6 / 32) ** 0.5, rel=0.02)
    assert (parts["hidden1.scale"] == 1).all()
    assert not parts["head.bias"].any()
