"""A source's classifier: a network trained under random column masks, so that any subset will do."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.special import log_softmax, softmax

from tabchameleon.records import Array
from tabchameleon.stored.operators.networks import Inputs, forward
from tabchameleon.tables.columns import Column
from tabchameleon.transfer.networks.distributions import Distributions
from tabchameleon.transfer.rows import balanced_weights, rank_in_class
from tabchameleon.transfer.settings import NetworkTraining

MAX_COLUMNS_WITH_RAMPS = 64
CHECK_EVERY = 50
EARLY_CHECKS = (5, 10, 20, 35)
PATIENCE = 6
HELD_OUT = 6
"""One row in this many decides when to stop, up to MAX_HELD_OUT rows."""
MAX_HELD_OUT = 2000
LEAST_HELD_OUT = 1500
"""Fewer held-out rows are repeated up to this many, so that each is seen under several masks."""


def inputs_of(source: Distributions, categorical: Array, ramps: Array) -> Inputs:
    return Inputs(categorical, ramps, source.sizes, source.knots, source.scores, source.centre, source.spread)


@dataclass(frozen=True)
class Network:
    columns: Array  # [K], positions among the source's columns
    distributions: Distributions
    inputs: Inputs
    layers: list[Array]  # each [inputs + 1, outputs], the bias last

    @classmethod
    def learn(
        cls,
        values: Array,
        labels: Array,
        columns: list[Column],
        chosen: Array,
        settings: NetworkTraining,
        rng: np.random.Generator,
    ) -> tuple[Self, float]:
        """From the `chosen` columns. Also returns its log-likelihood over guessing, on held-out rows."""
        values, columns = values[:, chosen], [columns[k] for k in chosen]
        source, categorical = (
            Distributions.learn(values, labels, columns),
            np.array([bool(c.levels) for c in columns]),
        )
        has_ramps = ~categorical & (source.sizes > 3) & (len(columns) <= MAX_COLUMNS_WITH_RAMPS)
        inputs = inputs_of(source, categorical, settings.ramps * has_ramps)
        table = _Examples.of(inputs, values, labels, settings)
        rank, everything = rank_in_class(labels), np.arange(len(labels))
        held = (rank % HELD_OUT == 1) & (rank < MAX_HELD_OUT * HELD_OUT // (labels.max() + 1))
        training, held_out = np.flatnonzero(~held), np.flatnonzero(held)
        first = _train(table, training, held_out, settings.steps, rng)
        layers = first.layers
        if (
            first.step <= settings.steps // 2
        ):  # it soon overfits: more noise, and all rows, are worth new runs
            table = replace(table, noise=2 * table.noise)
            steps = _train(table, training, held_out, settings.steps // 2, rng).step
            layers = _train(table, everything, None, steps, rng).layers
        return cls(chosen, source, inputs, layers), first.gain


def gradients(layers: list[Array], inputs: Array, targets: Array) -> list[Array]:
    """Of the mean cross-entropy with the probabilities `targets` [rows, C]."""
    *outputs, logits = forward(layers, inputs)
    error = (softmax(logits, axis=1) - targets) / len(targets)
    error[np.abs(error) < 1e-12] = 0  # subnormal numbers would slow every product
    found = []
    for layer, output in zip(layers[::-1], outputs[::-1], strict=True):
        found.append(np.vstack([output.T @ error, error.sum(axis=0)]))
        if layer is not layers[0]:
            error = (error @ layer[:-1].T) * (output > 0)
    return found[::-1]


@dataclass(frozen=True)
class _Examples:
    inputs: Array  # float32 [rows, D]
    labels: Array
    starts: Array  # [K + 1]
    noise: Array  # [D], standard deviations
    settings: NetworkTraining

    @classmethod
    def of(cls, inputs: Inputs, values: Array, labels: Array, settings: NetworkTraining) -> Self:
        starts = inputs.starts
        matrix, noise = np.empty((len(labels), starts[-1]), np.float32), np.zeros(starts[-1], np.float32)
        for k, (start, stop) in enumerate(pairwise(starts)):
            matrix[:, start:stop] = inputs.of([k], [values[:, k]], len(values)).T
            if not inputs.categorical[k] and inputs.sizes[k] > 2:
                noise[start + 1 : start + 3], noise[start + 3 : stop] = settings.noise, settings.ramp_noise
        return cls(matrix, labels, starts, noise, settings)

    def masked(self, rows: Array, rng: np.random.Generator, noise: Array | None = None) -> Array:
        inputs: Array = self.inputs[rows]
        if noise is not None:
            inputs += noise[rng.integers(len(noise) - len(rows)) :][: len(rows)]
        kept = rng.uniform(self.settings.least_kept, 1.0, (len(rows), 1))
        there = inputs[:, self.starts[:-1]] > 0
        inputs *= (there & (rng.random(there.shape, np.float32) < kept)).repeat(np.diff(self.starts), axis=1)
        return inputs


@dataclass(frozen=True)
class _Run:
    layers: list[Array]  # the running average of the weights, at its best
    step: int
    gain: float


class _AdamW:
    """On one flat vector, with a running average of the weights."""

    def __init__(self, weights: Array, settings: NetworkTraining) -> None:
        self.weights, self.average, self.settings = weights, weights.copy(), settings
        self.momentum, self.power = np.zeros_like(weights), np.zeros_like(weights)

    def update(self, gradient: Array, step: int) -> None:
        gradient += np.float32(1e-12)  # keeps the moments from becoming subnormal
        self.momentum += 0.1 * (gradient - self.momentum)
        self.power += 0.01 * (gradient * gradient - self.power)
        rate = self.settings.rate * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        self.weights *= 1 - self.settings.rate * self.settings.decay
        self.weights -= rate * self.momentum / (np.sqrt(self.power) + 1e-8)
        self.average += (self.weights - self.average) / (1 + step / 8)


def _train(table: _Examples, rows: Array, held: Array | None, steps: int, rng: np.random.Generator) -> _Run:
    """On class-balanced batches of `rows`, until the `held` rows stop improving."""
    settings, classes = table.settings, int(table.labels.max()) + 1
    shapes = [(a + 1, b) for a, b in pairwise([table.inputs.shape[1], *settings.hidden, classes])]
    ends = np.cumsum([a * b for a, b in shapes])

    def layers_of(flat: Array) -> list[Array]:
        return [part.reshape(shape) for part, shape in zip(np.split(flat, ends[:-1]), shapes, strict=True)]

    weights = np.concatenate([rng.normal(0, a**-0.5, a * b) for a, b in shapes]).astype(np.float32)
    layers = layers_of(weights)
    layers[-1][:] = 0
    optimiser, targets = _AdamW(weights, settings), np.eye(classes, dtype=np.float32)
    shares = balanced_weights(table.labels[rows])
    batches = rng.choice(rows, (steps, settings.batch), p=shares / shares.sum())
    judge = None if held is None else _Judge(table, held, rng)
    noise = rng.standard_normal((2048, len(table.noise)), np.float32) * table.noise  # once: it is costly
    best = _Run(layers_of(optimiser.average), steps, -math.inf)
    for step, batch in enumerate(batches, 1):
        parts = gradients(layers, table.masked(batch, rng, noise), targets[table.labels[batch]])
        optimiser.update(np.concatenate([part.ravel() for part in parts]), step)
        if judge and (step % CHECK_EVERY == 0 or step in EARLY_CHECKS):
            gain = judge.gain(layers_of(optimiser.average))
            if gain > best.gain:
                best = _Run(layers_of(optimiser.average.copy()), step, gain)
            elif step - best.step >= PATIENCE * CHECK_EVERY:
                break
    return best


class _Judge:
    """The held-out rows, under fixed masks."""

    def __init__(self, table: _Examples, held: Array, rng: np.random.Generator) -> None:
        self.effective_rows = len(held) / float(np.mean(balanced_weights(table.labels[held]) ** 2))
        held = np.resize(held, max(len(held), LEAST_HELD_OUT))
        self.inputs, self.labels = table.masked(held, rng), table.labels[held]
        self.weights = balanced_weights(self.labels) / len(held)

    def gain(self, layers: list[Array]) -> float:
        fit = log_softmax(forward(layers, self.inputs)[-1], axis=1)
        mean = float(fit[np.arange(len(fit)), self.labels] @ self.weights)
        return self.effective_rows * (math.log(fit.shape[1]) + mean)
