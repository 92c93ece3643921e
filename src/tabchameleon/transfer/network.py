"""The sources' classifier: a network trained under random column masks, so that any subset will do."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.special import chdtrc, log_softmax, ndtri

from tabchameleon.records import Array
from tabchameleon.transfer.columns import Column
from tabchameleon.transfer.profile import Profile
from tabchameleon.transfer.schema import balanced_weights, turns

HIDDEN = (128, 128)
BATCH = 256
STEPS = 2500
CHECK_EVERY = 50
PATIENCE = 6
RATE = 4e-3
DECAY = 0.05
NOISE = 0.12
RAMP_NOISE = 0.3
RAMPS = 8
"""Piecewise-linear inputs for each numeric column, which let the network learn sharp thresholds."""
MAX_COLUMNS_WITH_RAMPS = 64
LEAST_GAIN = 4.0
"""The log-likelihood over guessing, on all held-out rows, that is more than luck."""
HELD_OUT = 6
"""One row in this many decides when to stop."""


_RAMP_EDGES = ndtri(np.linspace(0.02, 0.98, RAMPS + 1))[:, None]
_RAMP_MIDDLES, _RAMP_HALVES = (_RAMP_EDGES[1:] + _RAMP_EDGES[:-1]) / 2, np.diff(_RAMP_EDGES, axis=0) / 2


def inputs_of(profile: Profile, columns: list[Column], k: int, vector: Array) -> Array:
    """[inputs, rows]: whether the value is there, then its category, or its rank, its size and ramps."""
    seen = ~np.isnan(vector)
    if columns[k].levels:
        return np.vstack([seen, vector == profile.levels(k)[:, None]])
    inputs = np.empty((_numeric_inputs(profile, columns, k), len(vector)))
    inputs[0] = 1
    inputs[1] = profile.normal_scores(k, vector)
    inputs[2] = np.arcsinh(((vector - profile.centre[k]) / (2 * profile.spread[k])).clip(-5, 5)) * 1.5
    if len(inputs) > 3:
        inputs[3:] = ((inputs[1] - _RAMP_MIDDLES) / _RAMP_HALVES).clip(-1, 1)
    inputs[:, ~seen] = 0
    return inputs


def input_starts(profile: Profile, columns: list[Column]) -> Array:
    """[K + 1]: where each column's inputs begin."""
    sizes = [
        1 + profile.sizes[k] if c.levels else _numeric_inputs(profile, columns, k)
        for k, c in enumerate(columns)
    ]
    return np.cumsum([0, *sizes])


def _numeric_inputs(profile: Profile, columns: list[Column], k: int) -> int:
    return 3 + RAMPS if len(columns) <= MAX_COLUMNS_WITH_RAMPS and profile.sizes[k] > 3 else 3


@dataclass(frozen=True)
class Network:
    layers: list[Array]  # each [inputs + 1, outputs], the bias last

    @classmethod
    def learn(
        cls,
        values: Array,
        labels: Array,
        within: Array,
        profile: Profile,
        columns: list[Column],
        rng: np.random.Generator,
    ) -> Self:
        starts = input_starts(profile, columns)
        inputs, noise = np.empty((len(labels), starts[-1]), np.float32), np.zeros(starts[-1], np.float32)
        for k, (start, stop) in enumerate(pairwise(starts)):
            inputs[:, start:stop] = inputs_of(profile, columns, k, values[:, k]).T
            if not columns[k].levels and profile.sizes[k] > 2:
                noise[start + 1 : start + 3], noise[start + 3 : stop] = NOISE, RAMP_NOISE
        table = _Table(inputs, labels, within, np.diff(starts), noise)
        held = (turns(labels) % HELD_OUT == 1) & (turns(labels) < 2000 * HELD_OUT // (labels.max() + 1))
        if not held.any():
            return cls(_train(table, np.arange(len(labels)), None, CHECK_EVERY, rng)[0])
        parts = np.flatnonzero(~held), np.flatnonzero(held)
        layers, steps, gain = _train(table, *parts, STEPS, rng)
        if gain < LEAST_GAIN and not _any_column_differs(inputs[:, starts[:-1]], profile, labels):
            layers[-1][:] = 0  # what it has learned is chance
        elif steps <= STEPS // 2:  # it soon overfits, so more noise and the held-out rows are worth new runs
            table = replace(table, noise=2 * noise)
            steps = _train(table, *parts, STEPS // 2, rng)[1]
            layers = _train(table, np.arange(len(labels)), None, steps, rng)[0]
        return cls(layers)

    @property
    def is_blank(self) -> bool:
        return not self.layers[-1].any()


def _any_column_differs(seen: Array, profile: Profile, labels: Array) -> bool:
    """Whether some column's mean rank differs between the classes, at the 1% level over all columns."""
    counts = np.array([seen[labels == label].sum(axis=0) for label in range(labels.max() + 1)])
    means = profile.means[:-1]
    between = (counts * (means - (counts * means).sum(axis=0) / counts.sum(axis=0)) ** 2).sum(axis=0)
    statistic = (between / profile.covariances[-1].diagonal()).max()
    return bool(chdtrc(len(counts) - 1, statistic) * seen.shape[1] < 0.01)


@dataclass(frozen=True)
class _Table:
    inputs: Array  # float32 [rows, D]
    labels: Array
    within: Array  # the weight of a row within its class
    widths: Array  # [K], the inputs of each column
    noise: Array  # [D], standard deviations

    def targets(self, rows: Array) -> Array:
        """The labels as they are. benchmarks/distillation.py tries a teacher's probabilities instead."""
        return np.eye(self.labels.max() + 1, dtype=np.float32)[self.labels[rows]]

    def masked(self, rows: Array, rng: np.random.Generator, noise: Array | None = None) -> Array:
        inputs: Array = self.inputs[rows]
        if noise is not None:
            inputs += noise[rng.integers(len(noise) - len(rows)) :][: len(rows)]
        kept = rng.uniform(0.15, 1.0, (len(rows), 1))
        there = inputs[:, self.widths.cumsum() - self.widths] > 0
        inputs *= (there & (rng.random(there.shape, np.float32) < kept)).repeat(self.widths, axis=1)
        return inputs


def forward(layers: list[Array], inputs: Array) -> list[Array]:
    outputs = [inputs]
    for layer in layers:
        output = outputs[-1] @ layer[:-1]
        output += layer[-1]
        outputs.append(output if layer is layers[-1] else np.maximum(output, 0, out=output))
    return outputs


def gradients(layers: list[Array], inputs: Array, targets: Array) -> list[Array]:
    """Of the mean cross-entropy with the probabilities `targets` [rows, C]."""
    *outputs, logits = forward(layers, inputs)
    error = np.exp(logits - logits.max(axis=1, keepdims=True))
    error /= error.sum(axis=1, keepdims=True)
    error -= targets
    error /= len(targets)
    error[np.abs(error) < 1e-12] = 0  # subnormal numbers would slow every product
    found = []
    for layer, output in zip(layers[::-1], outputs[::-1], strict=True):
        found.append(np.vstack([output.T @ error, error.sum(axis=0)]))
        if layer is not layers[0]:
            error = (error @ layer[:-1].T) * (output > 0)
    return found[::-1]


def _train(
    table: _Table, rows: Array, held: Array | None, steps: int, rng: np.random.Generator
) -> tuple[list[Array], int, float]:
    """AdamW on class-balanced batches.

    Returns the running average of the weights at its best, that step, and its gain on the held-out rows.
    """
    shapes = [(a + 1, b) for a, b in pairwise([table.inputs.shape[1], *HIDDEN, table.labels.max() + 1])]
    ends = np.cumsum([a * b for a, b in shapes])

    def layers_of(flat: Array) -> list[Array]:
        return [part.reshape(shape) for part, shape in zip(np.split(flat, ends[:-1]), shapes, strict=True)]

    weights = np.concatenate([rng.normal(0, a**-0.5, a * b) for a, b in shapes]).astype(np.float32)
    layers = layers_of(weights)
    layers[-1][:] = 0
    average, momentum, power = weights.copy(), np.zeros_like(weights), np.zeros_like(weights)
    chances = balanced_weights(table.labels[rows], table.within[rows])
    batches = rng.choice(rows, (steps, BATCH), p=chances / chances.sum())
    effective = 0.0
    if held is not None:
        effective = len(held) / float(np.mean(balanced_weights(table.labels[held]) ** 2))
        held = np.resize(held, max(len(held), 1500))  # a small set is seen under several masks
        held_inputs, held_weights = (
            table.masked(held, rng),
            balanced_weights(table.labels[held], table.within[held]),
        )
    noise = (
        rng.standard_normal((2048, len(table.noise)), np.float32) * table.noise
    )  # drawn once: it is costly
    best, best_step, lowest = average, steps, np.inf
    for step, batch in enumerate(batches, 1):
        parts = gradients(layers, table.masked(batch, rng, noise), table.targets(batch))
        gradient = np.concatenate([part.ravel() for part in parts]) + np.float32(1e-12)
        momentum += 0.1 * (gradient - momentum)
        power += 0.01 * (gradient * gradient - power)
        weights *= 1 - RATE * DECAY
        weights -= RATE * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step) * momentum / (np.sqrt(power) + 1e-8)
        average += (weights - average) / (1 + step / 8)
        if held is not None and (step % CHECK_EVERY == 0 or step in (5, 10, 20, 35)):
            fit = log_softmax(forward(layers_of(average), held_inputs)[-1], axis=1)
            loss = -float(fit[np.arange(len(held)), table.labels[held]] @ held_weights) / len(held)
            if loss < lowest:
                best, best_step, lowest = average.copy(), step, loss
            elif step - best_step >= PATIENCE * CHECK_EVERY:
                break
    return layers_of(best), best_step, effective * (math.log(shapes[-1][1]) - lowest)
