"""The fused kernels behind the `Engine` protocol."""

from functools import lru_cache

import numpy as np

from tabchameleon.episodes.bank import Episodes
from tabchameleon.episodes.sampling import width_range
from tabchameleon.fused import reptile, sampling
from tabchameleon.fused.buffers import Buffers, from_lanes, in_lanes
from tabchameleon.fused.checks import floats, indices
from tabchameleon.fused.matrix import allocate, view
from tabchameleon.fused.reordering import Reordering
from tabchameleon.fused.vector import LANES
from tabchameleon.learners.engine import Blocks, MetaBatches, MetaSettings, MetaState, PretrainSettings
from tabchameleon.models.architecture import Architecture
from tabchameleon.records import Array


class FusedEngine:
    """It reuses its memory from call to call, so each thread needs its own."""

    def __init__(self) -> None:
        self._workspace = lru_cache(maxsize=4)(Buffers)

    def train_aligner(
        self,
        net: Architecture,
        weights: Array,
        values: Array,
        settings: PretrainSettings,
        rng: np.random.Generator,
    ) -> Array:
        weights = floats("The aligner's weights", weights, net.aligner_size)
        work = Reordering(net, weights, floats("values", values, None, net.features))
        order = np.arange(len(values), dtype=np.int32)
        blocks = Blocks.of_one_table(order, net.rows, net.features)  # a view, which follows each shuffle
        for epoch in range(settings.epochs):
            sampling.shuffle(order, _seed(rng))
            work.train(blocks, settings.rate, epoch * len(blocks.rows))
        return work.unpadded(work.weights)

    def train_aligner_across(
        self, net: Architecture, weights: Array, values: Array, blocks: Blocks, rate: float
    ) -> Array:
        weights = floats("The aligner's weights", weights, net.aligner_size)
        positions = indices("positions", blocks.positions, range(net.features), None, None)
        tables, widest = positions.shape
        rows = indices("rows", blocks.rows, range(len(values)), None, net.rows)
        checked = Blocks(
            rows,
            indices("tables", blocks.tables, range(tables), len(rows)),
            positions,
            indices("widths", blocks.widths, range(1, widest + 1), tables),
        )
        work = Reordering(net, weights, floats("values", values, None, widest))
        work.train(checked, rate, 0)
        return work.unpadded(work.weights)

    def sample(
        self, labels: Array, features: int, shots: int, batch: int, steps: int, rng: np.random.Generator
    ) -> MetaBatches:
        counts = np.bincount(indices("labels", labels, range(len(labels)), None))
        if features < 1 or not 0 < shots <= counts.min():
            raise ValueError(
                f"Cannot draw {shots} shots of {features} features: a class has {counts.min()} rows."
            )
        low, high = width_range(features)
        rows = np.empty((steps * batch, shots * len(counts)), np.int32)
        columns = np.empty((steps * batch, high - 1), np.int32)
        by_class, starts = np.argsort(labels, kind="stable").astype(np.int32), np.append(0, np.cumsum(counts))
        sampling.draw_episodes(
            rows, columns, by_class, starts, np.arange(features, dtype=np.int32), _seed(rng)
        )
        widths = rng.integers(low, high, size=steps)
        return MetaBatches(rows.reshape(steps, batch, -1), columns.reshape(steps, batch, -1), widths)

    def meta_train(
        self,
        net: Architecture,
        state: MetaState,
        values: Array,
        labels: Array,
        batches: MetaBatches,
        settings: MetaSettings,
    ) -> MetaState:
        values = floats("values", values, None, None)
        labels = indices("labels", labels, range(net.classes), len(values))
        rows = indices("rows", batches.rows, range(len(values)), None, settings.batch, net.rows)
        features = range(min(values.shape[1], net.features))
        columns = indices("columns", batches.columns, features, len(rows), settings.batch, None)
        widths = indices(
            "widths", batches.widths, range(1, min(columns.shape[2], net.features) + 1), len(rows)
        )
        weights = floats("weights", state.weights, net.size).copy()
        moments = in_lanes(floats("moments", state.moments, 2, settings.batch, net.size).transpose(1, 2, 0))
        reptile.meta_train(
            self._workspace(net, columns.shape[2]).network,
            weights,
            np.zeros_like(weights),
            view(moments.reshape(-1, 2, LANES)),
            state.updates,
            values,
            labels,
            rows,
            columns,
            widths,
            settings.rate,
            settings.inner_steps,
            settings.inner_rate,
        )
        updates = state.updates + len(rows) * settings.inner_steps
        return MetaState(weights, from_lanes(moments, settings.batch).transpose(2, 0, 1).copy(), updates)

    def predict(
        self, net: Architecture, state: MetaState, episodes: Episodes, steps: int, rate: float
    ) -> Array:
        support = floats("support", episodes.support, None, net.rows, None)
        count, _, width = support.shape
        query = in_lanes(floats("query", episodes.query, *support.shape).swapaxes(1, 2))
        labels = in_lanes(indices("labels", episodes.labels, range(net.classes), count, net.rows))
        weights, moments = state.for_episodes(episodes)
        weights = in_lanes(floats("weights", weights, count, net.size))
        moments = in_lanes(floats("moments", moments, 2, count, net.size).transpose(1, 2, 0))
        shift = _fixed_shift(net, episodes)
        work = self._workspace(net, width)
        logits = allocate(len(query), net.rows, net.classes)
        for group, x in enumerate(in_lanes(support.swapaxes(1, 2))):
            work.weights[:], work.x[:], work.labels[:, 0] = weights[group], x, labels[group]
            if shift is not None:
                work.shift[:] = shift[group]
            reptile.adapt(work.network, view(moments[group]), width, steps, rate, state.updates)
            work.x[:] = query[group]
            reptile.classify(work.network, width, view(logits[group]))
        return from_lanes(logits, count)


def _seed(rng: np.random.Generator) -> np.uint64:
    return np.uint64(rng.bit_generator.random_raw())


def _fixed_shift(net: Architecture, episodes: Episodes) -> Array | None:
    """The shift matrices, in lanes, of a network without an aligner."""
    if net.aligner_shapes:
        return None
    count, _, width = episodes.support.shape
    positions = episodes.columns if net.alignment == "oracle" else np.tile(np.arange(width), (count, 1))
    if positions is None:
        raise ValueError("The oracle needs the episodes' true columns.")
    return in_lanes(np.eye(net.features)[indices("columns", positions, range(net.features), count, width)])
