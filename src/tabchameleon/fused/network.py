"""The aligner and the base network, forwards and backwards, with one episode in each lane."""

from typing import NamedTuple

from tabchameleon.fused import layers
from tabchameleon.fused.jit import kernel
from tabchameleon.fused.layers import Dense, Hidden
from tabchameleon.fused.matrix import Matrix, product, put, repeated, row_range, transposed
from tabchameleon.fused.vector import splat

PAD, ORACLE, FROZEN, LEARNED = range(4)
ALIGNMENTS = {"pad": PAD, "oracle": ORACLE, "frozen": FROZEN, "learned": LEARNED}
STRIP = 20
"""The backward pass takes this many rows at a time where it can, so that they stay in the nearest cache."""


class FusedNetwork(NamedTuple):
    alignment: int
    fixed: int
    weights: Matrix  # [size, 1]; the layers' weights are views of it
    gradient: Matrix
    zeros: Matrix
    x: Matrix  # [F, N], an episode's columns as rows
    labels: Matrix  # [N, 1]
    aligner1: Dense
    aligner2: Dense
    aligner3: Dense  # its `out` [F, K] is the shift matrix, also where no aligner makes it
    # (x @ shift) @ weight is computed as x @ (shift @ weight), which never forms the N x K aligned episode.
    mixed: Matrix
    d_mixed: Matrix
    hidden1: Hidden
    hidden2: Hidden
    head: Dense


@kernel
def _dense(layer: Dense, x: Matrix, rows: int) -> None:
    product(layer.out, row_range(x, 0, rows), layer.weight, repeated(layer.bias))


@kernel
def _dense_gradient(layer: Dense, x: Matrix, rows: int, zeros: Matrix) -> None:
    product(layer.d_weight, transposed(row_range(x, 0, rows)), layer.d_out, zeros)
    layers.sum_rows(layer.d_bias, layer.d_out, rows)


@kernel
def _dense_backward(layer: Dense, before: Dense, rows: int, zeros: Matrix) -> None:
    _dense_gradient(layer, before.out, rows, zeros)
    product(before.d_out, row_range(layer.d_out, 0, rows), transposed(layer.weight), zeros)
    layers.relu_backward(before.d_out, before.out, rows)


@kernel
def align(net: FusedNetwork, width: int) -> None:
    _dense(net.aligner1, net.x, width)
    layers.relu(net.aligner1.out, width)
    _dense(net.aligner2, net.aligner1.out, width)
    layers.relu(net.aligner2.out, width)
    _dense(net.aligner3, net.aligner2.out, width)
    layers.softmax(net.aligner3.out, width)


@kernel
def embed(net: FusedNetwork, width: int) -> None:
    product(net.mixed, row_range(net.aligner3.out, 0, width), net.hidden1.weight, net.zeros)
    product(net.hidden1.z, transposed(row_range(net.x, 0, width)), net.mixed, net.zeros)
    layers.norm_relu(net.hidden1)
    product(net.hidden2.z, net.hidden1.out, net.hidden2.weight, net.zeros)
    layers.norm_relu(net.hidden2)


@kernel
def _head_backward(head: Dense, embedding: Matrix, labels: Matrix, zeros: Matrix) -> None:
    for j in range(head.d_bias.columns):
        put(head.d_bias, 0, j, splat(0.0))
    for start in range(0, embedding.rows, STRIP):
        stop = min(start + STRIP, embedding.rows)
        part, logits = row_range(embedding, start, stop), row_range(head.out, 0, stop - start)
        product(logits, part, head.weight, repeated(head.bias))
        layers.cross_entropy_backward(logits, row_range(labels, start, stop), 1 / embedding.rows, head.d_bias)
        product(head.d_weight, transposed(part), logits, head.d_weight if start else zeros)
        product(part, logits, transposed(head.weight), zeros)


@kernel
def backward(net: FusedNetwork, width: int) -> None:
    """After `embed`, fills `gradient` with that of the mean cross-entropy."""
    first, second, last, zeros = net.hidden1, net.hidden2, net.aligner3, net.zeros
    _head_backward(net.head, second.out, net.labels, zeros)
    layers.norm_relu_backward(second)
    for start in range(0, first.out.rows, STRIP):
        stop = min(start + STRIP, first.out.rows)
        part, d_z = row_range(first.out, start, stop), row_range(second.out, start, stop)
        product(second.d_weight, transposed(part), d_z, second.d_weight if start else zeros)
        product(part, d_z, transposed(second.weight), zeros)
    layers.norm_relu_backward(first)
    product(net.d_mixed, row_range(net.x, 0, width), first.out, zeros)
    product(first.d_weight, transposed(row_range(last.out, 0, width)), net.d_mixed, zeros)
    if net.alignment == LEARNED:
        product(last.d_out, row_range(net.d_mixed, 0, width), transposed(first.weight), zeros)
        layers.softmax_backward(last.d_out, last.out, width)
        _dense_backward(last, net.aligner2, width, zeros)
        _dense_backward(net.aligner2, net.aligner1, width, zeros)
        _dense_gradient(net.aligner1, net.x, width, zeros)
