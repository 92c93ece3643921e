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
from tabchameleon.models.architecture import Architecture, named
from tabchameleon.records import Array


class Aligner(NamedTuple):
    weights: Matrix
    gradient: Matrix
    moments: Matrix
    zeros: Matrix
    table: Matrix
    block: Matrix  # [N, K]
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
        self._shapes = net.aligner_shapes
        packed = {name: (rows, _vectors(columns)) for name, (rows, columns) in self._shapes.items()}
        size = sum(map(math.prod, packed.values()))
        flat, gradient = allocate(size), allocate(size)
        self.weights, self.gradient = named(flat, packed), named(gradient, packed)
        self.weights["aligner3.bias"][:] = -1e30  # so that the softmax gives the padding nothing
        for name, part in named(weights, self._shapes).items():
            self.weights[name].reshape(len(part), -1)[:, : part.shape[1]] = part
        table = self._matrix(*values.shape)
        self._arrays[0].reshape(len(values), -1)[:, : net.features] = values
        widths = (*net.layers.aligner_widths, net.features)
        self.aligner = Aligner(
            view(flat[:, None]),
            view(gradient[:, None]),
            self._matrix(size, 2 * LANES),
            zeros(),
            table,
            self._matrix(net.rows, net.features),
            self._matrix(max(widths), max(widths[:2])),
            *(self._dense(f"aligner{layer}", net.features, width) for layer, width in enumerate(widths, 1)),
        )

    def _matrix(self, rows: int, width: int) -> Matrix:
        self._arrays.append(allocate(rows, _vectors(width)))
        return view(self._arrays[-1])

    def _dense(self, layer: str, rows: int, width: int) -> Dense:
        parts = [
            view(of[f"{layer}.{part}"]) for of in (self.weights, self.gradient) for part in ("weight", "bias")
        ]
        return Dense(*parts, *(self._matrix(rows, width) for _ in range(2)))

    def unpadded(self, parts: dict[str, Array]) -> Array:
        """`weights` or `gradient` as the architecture's flat vector."""
        cut = [parts[name].reshape(rows, -1)[:, :columns] for name, (rows, columns) in self._shapes.items()]
        return np.concatenate(cut, axis=None)


@kernel
def _scalars(m: Matrix, width: int) -> Matrix:
    """The same memory, a float at a time."""
    return Matrix(m.address, m.rows, width, m.down, 4)


@kernel
def _position_loss_backward(logits: Matrix, d_logits: Matrix) -> None:
    """Row k belongs at position k."""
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
            truth = if_equal(lane_numbers(), splat(float(k - j * LANES)), share)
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
def train_epoch(net: Aligner, order: Array, rate: float, updates: int) -> None:
    """One Adam step for each whole block of N rows in `order`."""
    mode = flush_denormals()
    first, second, third = net.first, net.second, net.third
    rows, features = net.block.rows, third.out.rows
    x = transposed(_scalars(net.block, features))
    for step in range(len(order) // rows):
        for n in range(rows):
            for j in range(net.block.columns):
                put(net.block, n, j, get(net.table, order[step * rows + n], j))
        scalar_product(first.out, x, first.weight, repeated(first.bias))
        layers.relu(first.out, features)
        scalar_product(
            second.out, _scalars(first.out, second.weight.rows), second.weight, repeated(second.bias)
        )
        layers.relu(second.out, features)
        scalar_product(third.out, _scalars(second.out, third.weight.rows), third.weight, repeated(third.bias))
        _position_loss_backward(third.out, third.d_out)
        _backward(third, second, features, net.flipped, net.zeros)
        _backward(second, first, third.weight.rows, net.flipped, net.zeros)
        _gradient(first, x, net.zeros)
        layers.adam(net.weights, net.gradient, net.moments, 0, rate, updates + step + 1)
    restore_denormals(mode)
