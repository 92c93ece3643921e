"""Reptile and the evaluation of episodes."""

from tabchameleon.fused import layers, network
from tabchameleon.fused.jit import entry, kernel
from tabchameleon.fused.matrix import Matrix, get, lane, product, put, put_scalar, repeated, row_range
from tabchameleon.fused.network import FROZEN, LEARNED, ORACLE, FusedNetwork
from tabchameleon.fused.vector import (
    LANES,
    first_lane,
    flush_denormals,
    if_positive,
    lane_numbers,
    restore_denormals,
    splat,
    sum_of_lanes,
)
from tabchameleon.records import Array


@entry
def adapt(net: FusedNetwork, moments: Matrix, width: int, steps: int, rate: float, updates: int) -> None:
    """Adam steps on the episodes in `net.x`, after `updates` earlier ones."""
    mode = flush_denormals()
    for step in range(steps):
        if net.alignment == LEARNED or (net.alignment == FROZEN and step == 0):
            network.align(net, width)
        network.embed(net, width)
        network.backward(net, width)
        layers.adam(net.weights, net.gradient, moments, net.fixed, rate, updates + step + 1)
    restore_denormals(mode)


@entry
def classify(net: FusedNetwork, width: int, logits: Matrix) -> None:
    mode = flush_denormals()
    if net.alignment >= FROZEN:
        network.align(net, width)
    network.embed(net, width)
    product(logits, net.hidden2.out, net.head.weight, repeated(net.head.bias))
    restore_denormals(mode)


@kernel
def _load(
    net: FusedNetwork, values: Array, labels: Array, rows: Array, columns: Array, width: int, first: int
) -> None:
    """Puts the episodes from `first` on into the lanes."""
    shift = net.aligner3.out
    if net.alignment < FROZEN:
        for f in range(width):
            for k in range(shift.columns):
                put(shift, f, k, splat(0.0))
    for number in range(LANES):
        episode = min(first + number, len(rows) - 1)
        x, y = lane(net.x, number), lane(net.labels, number)
        for n in range(net.labels.rows):
            row = rows[episode, n]
            put_scalar(y, n, 0, labels[row])
            for f in range(width):
                put_scalar(x, f, n, values[row, columns[episode, f]])
        if net.alignment < FROZEN:
            for f in range(width):
                put_scalar(lane(shift, number), f, columns[episode, f] if net.alignment == ORACLE else f, 1.0)


@entry
def meta_train(
    net: FusedNetwork,
    weights: Array,
    change: Array,
    moments: Matrix,
    updates: int,
    values: Array,
    labels: Array,
    rows: Array,
    columns: Array,
    widths: Array,
    rate: float,
    inner_steps: int,
    inner_rate: float,
) -> None:
    """Updates `weights` [size] and `moments` [groups * size, 2]. `change` [size] starts and ends as zeros."""
    size, batch = len(weights), rows.shape[1]
    for step in range(len(widths)):
        for group in range((batch + LANES - 1) // LANES):
            _load(net, values, labels, rows[step], columns[step], widths[step], group * LANES)
            for p in range(net.fixed if step or group else 0, size):
                put(net.weights, p, 0, splat(weights[p]))
            slots = row_range(moments, group * size, (group + 1) * size)
            adapt(net, slots, widths[step], inner_steps, inner_rate, updates + step * inner_steps)
            in_use = splat(float(batch - group * LANES)) - lane_numbers()
            for p in range(net.fixed, size):
                moved = if_positive(in_use, get(net.weights, p, 0) - splat(weights[p]))
                change[p] += first_lane(sum_of_lanes(moved))
        for p in range(size):
            weights[p] += rate / batch * change[p]
            change[p] = 0
