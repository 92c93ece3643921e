"""Reordering training. There is one network, so here the lanes hold a layer's units, padded with zeros."""

import math
from typing import NamedTuple

import numpy as np

from tabchameleon.fused import layers
from tabchameleon.fused.jit import entry, kernel
from tabchameleon.fused.layers import Dense
from tabchameleon.fused.matrix import (
    Matrix,
    allocate,
    get,
    get_scalar,
    put,
    put_scalar,
    repeated,
    row_range,
    scalar_product,
    transposed,
    view,
    zeros,
)
from tabchameleon.fused.vector import (
    LANES,
    exp,
    flush_denormals,
    if_equal,
    lane_numbers,
    max_of_lanes,
    maximum,
    restore_denormals,
    splat,
    sum_of_lanes,
)
from tabchameleon.learners.engine import Blocks
from tabchameleon.models.architecture import Architecture, named
from tabchameleon.records import Array


class Aligner(NamedTuple):
    weights: Matrix
    gradient: Matrix
    moments: Matrix
    zeros: Matrix
    table: Matrix
    block: Matrix  # [N, the table's columns]
    flipped: Matrix  # room for a transposed weight matrix
    first: Dense
    second: Dense
    third: Dense


def _vectors(width: int) -> int:
    return -(-width // LANES)


class Reordering:
    """Owns the arrays that `aligner` points into."""

    def __init__(self, net: Architecture, weights: Array, values: Array) -> None:
        self._arrays: list[Array] = []
        self._shapes, self._features = net.aligner_shapes, net.features
        packed = {name: (rows, _vectors(columns)) for name, (rows, columns) in self._shapes.items()}
        size = sum(map(math.prod, packed.values()))
        flat, gradient = allocate(size), allocate(size)
        self.weights, self.gradient = named(flat, packed), named(gradient, packed)
        self.weights["aligner3.bias"][:] = -1e30  # so that the softmax gives the padding nothing
        for name, part in named(weights, self._shapes).items():
            self.weights[name].reshape(len(part), -1)[:, : part.shape[1]] = part
        table, widest = self._matrix(*values.shape), values.shape[1]
        self._arrays[0].reshape(len(values), -1)[:, :widest] = values
        widths = (*net.layers.aligner_widths, net.features)
        self.aligner = Aligner(
            view(flat[:, None]),
            view(gradient[:, None]),
            self._matrix(size, 2 * LANES),
            zeros(),
            table,
            self._matrix(net.rows, widest),
            self._matrix(max(widths), max(widths[:2])),
            *(self._dense(f"aligner{layer}", widest, width) for layer, width in enumerate(widths, 1)),
        )

    def _matrix(self, rows: int, width: int) -> Matrix:
        self._arrays.append(allocate(rows, _vectors(width)))
        return view(self._arrays[-1])

    def _dense(self, layer: str, rows: int, width: int) -> Dense:
        parts = [
            view(of[f"{layer}.{part}"]) for of in (self.weights, self.gradient) for part in ("weight", "bias")
        ]
        return Dense(*parts, *(self._matrix(rows, width) for _ in range(2)))

    def train(self, blocks: Blocks, rate: float, updates: int) -> None:
        """One Adam step for each block, after `updates` earlier ones."""
        arrays = blocks.rows, blocks.tables, blocks.positions, blocks.widths
        train_blocks(self.aligner, self._features, *arrays, rate, updates)

    def unpadded(self, parts: dict[str, Array]) -> Array:
        """`weights` or `gradient` as the architecture's flat vector."""
        cut = [parts[name].reshape(rows, -1)[:, :columns] for name, (rows, columns) in self._shapes.items()]
        return np.concatenate(cut, axis=None)


@kernel
def _scalars(m: Matrix, width: int) -> Matrix:
    """The same memory, a float at a time."""
    return Matrix(m.address, m.rows, width, m.down, 4)


@kernel
def _for_columns(layer: Dense, count: int) -> Dense:
    """The layer, with outputs for that many of a table's columns."""
    out, d_out = row_range(layer.out, 0, count), row_range(layer.d_out, 0, count)
    return Dense(layer.weight, layer.bias, layer.d_weight, layer.d_bias, out, d_out)


@kernel
def _position_loss_backward(logits: Matrix, d_logits: Matrix, positions: Array) -> None:
    """Row k belongs at `positions[k]`."""
    share = splat(1 / logits.rows)
    for k in range(logits.rows):
        top, total = get(logits, k, 0), splat(0.0)
        for j in range(1, logits.columns):
            top = maximum(top, get(logits, k, j))
        top = max_of_lanes(top)
        for j in range(logits.columns):
            power = exp(get(logits, k, j) - top)
            put(d_logits, k, j, power)
            total += power
        scale = share / sum_of_lanes(total)
        for j in range(logits.columns):
            truth = if_equal(lane_numbers(), splat(float(positions[k] - j * LANES)), share)
            put(d_logits, k, j, get(d_logits, k, j) * scale - truth)


@kernel
def _gradient(layer: Dense, x: Matrix, zeros: Matrix) -> None:
    scalar_product(layer.d_weight, transposed(x), layer.d_out, zeros)
    layers.sum_rows(layer.d_bias, layer.d_out, x.rows)


@kernel
def _backward(layer: Dense, before: Dense, width: int, room: Matrix, zeros: Matrix) -> None:
    inputs = layer.weight.rows
    _gradient(layer, _scalars(before.out, inputs), zeros)
    flipped = Matrix(room.address, width, before.out.columns, room.down, room.across)
    # What `room` holds beyond `inputs` reaches only padded units, whose ReLU passes nothing back.
    source, target = _scalars(layer.weight, width), _scalars(flipped, inputs)
    for i in range(inputs):
        for j in range(width):
            put_scalar(target, j, i, get_scalar(source, i, j))
    scalar_product(before.d_out, _scalars(layer.d_out, width), flipped, zeros)
    layers.relu_backward(before.d_out, before.out, before.out.rows)


@entry
def train_blocks(
    net: Aligner,
    features: int,
    rows: Array,
    tables: Array,
    positions: Array,
    widths: Array,
    rate: float,
    updates: int,
) -> None:
    """The arrays are those of `Blocks`."""
    mode = flush_denormals()
    for step in range(len(rows)):
        # A Matrix's sizes have 64 bits, and numba's int() would keep 32.
        width: int = np.int64(widths[tables[step]])  # type: ignore[assignment]
        first, second = _for_columns(net.first, width), _for_columns(net.second, width)
        third = _for_columns(net.third, width)
        x = transposed(_scalars(net.block, width))
        for n in range(net.block.rows):
            for j in range(net.block.columns):
                put(net.block, n, j, get(net.table, rows[step, n], j))
        scalar_product(first.out, x, first.weight, repeated(first.bias))
        layers.relu(first.out, width)
        scalar_product(
            second.out, _scalars(first.out, second.weight.rows), second.weight, repeated(second.bias)
        )
        layers.relu(second.out, width)
        scalar_product(third.out, _scalars(second.out, third.weight.rows), third.weight, repeated(third.bias))
        _position_loss_backward(third.out, third.d_out, positions[tables[step]])
        _backward(third, second, features, net.flipped, net.zeros)
        _backward(second, first, third.weight.rows, net.flipped, net.zeros)
        _gradient(first, x, net.zeros)
        layers.adam(net.weights, net.gradient, net.moments, 0, rate, updates + step + 1)
    restore_denormals(mode)
