"""Layers and their gradients. Each works in place, and on the first `rows` only if it is given them."""

import math
from typing import NamedTuple

from tabchameleon.fused.jit import kernel
from tabchameleon.fused.matrix import Matrix, get, put
from tabchameleon.fused.vector import exp, fma, if_equal, if_positive, maximum, splat, sqrt
from tabchameleon.learners.engine import ADAM_EPSILON, BETA1, BETA2
from tabchameleon.models.architecture import NORM_EPSILON


class Dense(NamedTuple):
    weight: Matrix
    bias: Matrix
    d_weight: Matrix  # d_x is the loss's gradient with respect to x
    d_bias: Matrix
    out: Matrix
    d_out: Matrix


class Hidden(NamedTuple):
    """Dense without a bias, batch norm, ReLU."""

    weight: Matrix
    scale: Matrix
    shift: Matrix
    d_weight: Matrix
    d_scale: Matrix
    d_shift: Matrix
    inverse_std: Matrix
    z: Matrix  # before batch norm; centred by it
    out: Matrix  # the backward pass overwrites it with d_out, then with d_z, to stay in the cache


@kernel
def relu(m: Matrix, rows: int) -> None:
    for i in range(rows):
        for j in range(m.columns):
            put(m, i, j, maximum(splat(0.0), get(m, i, j)))


@kernel
def relu_backward(d_out: Matrix, out: Matrix, rows: int) -> None:
    for i in range(rows):
        for j in range(out.columns):
            put(d_out, i, j, if_positive(get(out, i, j), get(d_out, i, j)))


@kernel
def sum_rows(total: Matrix, m: Matrix, rows: int) -> None:
    for j in range(m.columns):
        value = splat(0.0)
        for i in range(rows):
            value += get(m, i, j)
        put(total, 0, j, value)


@kernel
def softmax(m: Matrix, rows: int) -> None:
    for i in range(rows):
        top, total = get(m, i, 0), splat(0.0)
        for j in range(1, m.columns):
            top = maximum(top, get(m, i, j))
        for j in range(m.columns):
            power = exp(get(m, i, j) - top)
            put(m, i, j, power)
            total += power
        inverse = splat(1.0) / total
        for j in range(m.columns):
            put(m, i, j, get(m, i, j) * inverse)


@kernel
def softmax_backward(d_out: Matrix, out: Matrix, rows: int) -> None:
    for i in range(rows):
        mean = splat(0.0)
        for j in range(out.columns):
            mean = fma(get(out, i, j), get(d_out, i, j), mean)
        for j in range(out.columns):
            put(d_out, i, j, get(out, i, j) * (get(d_out, i, j) - mean))


@kernel
def cross_entropy_backward(logits: Matrix, labels: Matrix, share: float, d_bias: Matrix) -> None:
    """Turns logits into their gradient, where each row has `share` of the loss, and adds it to `d_bias`."""
    softmax(logits, logits.rows)
    weight = splat(share)
    for j in range(logits.columns):
        label, total = splat(float(j)), get(d_bias, 0, j)
        for i in range(logits.rows):
            gradient = get(logits, i, j) * weight - if_equal(get(labels, i, 0), label, weight)
            put(logits, i, j, gradient)
            total += gradient
        put(d_bias, 0, j, total)


@kernel
def norm_relu(layer: Hidden) -> None:
    z, zero, share = layer.z, splat(0.0), splat(1 / layer.z.rows)
    for j in range(z.columns):
        mean = variance = zero
        for i in range(z.rows):
            mean += get(z, i, j)
        mean *= share
        for i in range(z.rows):
            centred = get(z, i, j) - mean
            put(z, i, j, centred)
            variance += centred * centred
        inverse_std = splat(1.0) / sqrt(fma(variance, share, splat(NORM_EPSILON)))
        put(layer.inverse_std, 0, j, inverse_std)
        gain, shift = get(layer.scale, 0, j) * inverse_std, get(layer.shift, 0, j)
        for i in range(z.rows):
            put(layer.out, i, j, maximum(zero, fma(get(z, i, j), gain, shift)))


@kernel
def norm_relu_backward(layer: Hidden) -> None:
    z, gradient, share = layer.z, layer.out, splat(1 / layer.z.rows)
    for j in range(z.columns):
        inverse_std = get(layer.inverse_std, 0, j)
        gain, shift = get(layer.scale, 0, j) * inverse_std, get(layer.shift, 0, j)
        d_shift = d_scale = splat(0.0)
        for i in range(z.rows):
            passed = if_positive(fma(get(z, i, j), gain, shift), get(gradient, i, j))
            put(gradient, i, j, passed)
            d_shift += passed
            d_scale += passed * get(z, i, j)
        d_scale *= inverse_std
        put(layer.d_shift, 0, j, d_shift)
        put(layer.d_scale, 0, j, d_scale)
        mean, slope = d_shift * share, d_scale * inverse_std * share
        for i in range(z.rows):
            put(gradient, i, j, gain * (get(gradient, i, j) - fma(get(z, i, j), slope, mean)))


@kernel
def adam(weights: Matrix, gradient: Matrix, moments: Matrix, first: int, rate: float, step: int) -> None:
    """Updates weights [size, 1] from row `first` on. `moments` is [size, 2], and steps count from 1."""
    # 0.999 ** 40000 is below float64's precision, so the powers are only worth their time before that.
    correction = math.sqrt(1 - BETA2**step) / (1 - BETA1**step) if step < 40_000 else 1.0
    size = splat(-rate * correction)
    for p in range(first, weights.rows):
        g, mean, square = get(gradient, p, 0), get(moments, p, 0), get(moments, p, 1)
        mean = fma(g - mean, splat(1 - BETA1), mean)
        square = fma(g * g - square, splat(1 - BETA2), square)
        put(moments, p, 0, mean)
        put(moments, p, 1, square)
        put(weights, p, 0, fma(size, mean / (sqrt(square) + splat(ADAM_EPSILON)), get(weights, p, 0)))
