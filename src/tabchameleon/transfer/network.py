"""The sources' classifier: a network trained under random column masks, so that any subset will do."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.special import log_softmax

from tabchameleon.records import Array
from tabchameleon.transfer.columns import Column
from tabchameleon.transfer.profile import Profile
from tabchameleon.transfer.schema import balanced_weights, turns

HIDDEN = (128, 128)
BATCH = 256
STEPS = 3000
CHECK_EVERY = 50
PATIENCE = 6
RATE = 4e-3
DECAY = 0.05
NOISE = 0.1
HELD_OUT = 6
"""One row in this many decides when to stop."""


def inputs_of(profile: Profile, columns: list[Column], k: int, vector: Array) -> Array:
    """[rows, input_width]: whether the value is there, then its category or two scalings of it."""
    seen = ~np.isnan(vector)
    if columns[k].levels:
        return np.column_stack([seen, vector[:, None] == profile.levels(k)])
    inputs = np.empty((len(vector), 3))
    inputs[:, 0] = 1
    inputs[:, 1] = profile.normal_scores(k, vector)
    inputs[:, 2] = np.arcsinh(((vector - profile.centre[k]) / (2 * profile.spread[k])).clip(-5, 5)) * 1.5
    inputs[~seen] = 0
    return inputs


def input_starts(profile: Profile, columns: list[Column]) -> Array:
    """[K + 1]: where each column's inputs begin."""
    return np.cumsum(
        [0, *(1 + size if c.levels else 3 for c, size in zip(columns, profile.sizes, strict=True))]
    )


@dataclass(frozen=True)
class Network:
    layers: list[Array]  # each [inputs + 1, outputs], the bias last

    def logits(self, inputs: Array) -> Array:
        return _forward(self.layers, inputs)[-1]

    @classmethod
    def learn(
        cls, values: Array, labels: Array, profile: Profile, columns: list[Column], rng: np.random.Generator
    ) -> Self:
        parts = [
            inputs_of(profile, columns, k, vector).astype(np.float32) for k, vector in enumerate(values.T)
        ]
        owner = np.repeat(np.arange(len(parts)), [part.shape[1] for part in parts])
        numeric = [
            [0, 1, 1] if not c.levels else [0] * p.shape[1] for c, p in zip(columns, parts, strict=True)
        ]
        table = _Table(np.hstack(parts), labels, owner, np.concatenate(numeric).astype(np.float32))
        held = (turns(labels) % HELD_OUT == 1) & (turns(labels) < 2000 * HELD_OUT // (labels.max() + 1))
        if not held.any():
            return cls(_train(table, np.arange(len(labels)), None, CHECK_EVERY, rng)[0])
        layers, steps = _train(table, np.flatnonzero(~held), np.flatnonzero(held), STEPS, rng)
        if steps <= STEPS // 2:  # rows are scarce, so the held-out ones are worth a second run
            layers, _ = _train(table, np.arange(len(labels)), None, steps, rng)
        return cls(layers)


@dataclass(frozen=True)
class _Table:
    inputs: Array  # float32 [rows, D]
    labels: Array
    owner: Array  # [D], the column of each input
    numeric: Array  # [D], 1 for the inputs that take noise

    def masked(self, rows: Array, rng: np.random.Generator) -> Array:
        kept = rng.uniform(0.15, 1.0, (len(rows), 1))
        mask = rng.random((len(rows), self.owner[-1] + 1), np.float32) < kept
        inputs: Array = self.inputs[rows] * mask[:, self.owner]
        return inputs

    def noisy(self, rows: Array, rng: np.random.Generator) -> Array:
        inputs = self.masked(rows, rng)
        noise = (rng.random(inputs.shape, np.float32) - 0.5) * (self.numeric * np.float32(NOISE * 12**0.5))
        return inputs + noise * (inputs != 0)  # type: ignore[no-any-return]


def _forward(layers: list[Array], inputs: Array) -> list[Array]:
    outputs = [inputs]
    for layer in layers:
        output = outputs[-1] @ layer[:-1]
        output += layer[-1]
        outputs.append(output if layer is layers[-1] else np.maximum(output, 0, out=output))
    return outputs


def gradients(layers: list[Array], inputs: Array, labels: Array) -> list[Array]:
    """Of the mean cross-entropy."""
    *outputs, logits = _forward(layers, inputs)
    error = np.exp(logits - logits.max(axis=1, keepdims=True))
    error /= error.sum(axis=1, keepdims=True)
    error[np.arange(len(labels)), labels] -= 1
    error /= len(labels)
    error[np.abs(error) < 1e-12] = 0  # subnormal numbers would slow every product
    found = []
    for layer, output in zip(layers[::-1], outputs[::-1], strict=True):
        found.append(np.vstack([output.T @ error, error.sum(axis=0)]))
        if layer is not layers[0]:
            error = (error @ layer[:-1].T) * (output > 0)
    return found[::-1]


def _train(
    table: _Table, rows: Array, held: Array | None, steps: int, rng: np.random.Generator
) -> tuple[list[Array], int]:
    """AdamW on class-balanced batches. Returns the running average of the weights at its best, and when that was."""
    shapes = [(a + 1, b) for a, b in pairwise([table.inputs.shape[1], *HIDDEN, table.labels.max() + 1])]
    ends = np.cumsum([a * b for a, b in shapes])

    def layers_of(flat: Array) -> list[Array]:
        return [part.reshape(shape) for part, shape in zip(np.split(flat, ends[:-1]), shapes, strict=True)]

    weights = np.concatenate([rng.normal(0, a**-0.5, a * b) for a, b in shapes]).astype(np.float32)
    layers = layers_of(weights)
    layers[-1][:] = 0
    average, momentum, power = weights.copy(), np.zeros_like(weights), np.zeros_like(weights)
    chances = balanced_weights(table.labels[rows])
    batches = rng.choice(rows, (steps, BATCH), p=chances / chances.sum())
    if held is not None:
        held = np.resize(held, max(len(held), 1500))  # a small set is seen under several masks
        held_inputs, held_weights = table.masked(held, rng), balanced_weights(table.labels[held])
    best, best_step, lowest = average, steps, np.inf
    for step, batch in enumerate(batches, 1):
        parts = gradients(layers, table.noisy(batch, rng), table.labels[batch])
        gradient = np.concatenate([part.ravel() for part in parts]) + np.float32(1e-12)
        momentum += 0.1 * (gradient - momentum)
        power += 0.01 * (gradient * gradient - power)
        weights *= 1 - RATE * DECAY
        weights -= RATE * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step) * momentum / (np.sqrt(power) + 1e-8)
        average += (weights - average) / (1 + step / 8)
        if held is not None and (step % CHECK_EVERY == 0 or step in (5, 10, 20, 35)):
            fit = log_softmax(_forward(layers_of(average), held_inputs)[-1], axis=1)
            loss = -float(fit[np.arange(len(held)), table.labels[held]] @ held_weights)
            if loss < lowest:
                best, best_step, lowest = average.copy(), step, loss
            elif step - best_step >= PATIENCE * CHECK_EVERY:
                break
    return layers_of(best), best_step
