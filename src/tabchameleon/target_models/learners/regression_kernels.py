"""The meta-gradients of MAML and ProtoNet for an MLP under squared error, worked out by hand and compiled.

An episode is 40 points, so autograd spends most of its time between the products. These kernels give the
gradients of `maml.adapt` and `protonet.prototype_regression`, and are tested against them. `weights` is
float32 and flat: for each layer between `sizes`, its [inputs, outputs] matrix and then its bias.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import scipy.linalg  # noqa: F401  # numba's BLAS: loaded now, so that a limit on threads reaches it

from tabchameleon.fused.jit import cached
from tabchameleon.records import Array

Function = TypeVar("Function", bound=Callable[..., Any])


def _compiled(function: Function) -> Function:
    return cached(function, error_model="numpy")


@_compiled
def _layer(weights: Array, sizes: Array, layer: int) -> tuple[Array, Array]:
    start = 0
    for earlier in range(layer):
        start += (sizes[earlier] + 1) * sizes[earlier + 1]
    inputs, outputs = sizes[layer], sizes[layer + 1]
    end = start + inputs * outputs
    return weights[start:end].reshape(inputs, outputs), weights[end : end + outputs]


@_compiled
def _add(total: Array, part: Array, factor: float) -> None:
    flat_total, flat_part, scale = total.ravel(), part.ravel(), np.float32(factor)
    for i in range(flat_total.size):
        flat_total[i] += scale * flat_part[i]


@_compiled
def _gate(values: Array, activations: Array) -> None:
    """Zeroes `values` where a ReLU is off."""
    flat_values, flat_activations = values.ravel(), activations.ravel()
    for i in range(flat_values.size):
        flat_values[i] = np.float32(0) if flat_activations[i] <= 0 else flat_values[i]


@_compiled
def _affine(weights: Array, sizes: Array, layer: int, inputs: Array) -> Array:
    matrix, bias = _layer(weights, sizes, layer)
    outputs: Array = inputs @ matrix
    for row in range(outputs.shape[0]):
        for column in range(outputs.shape[1]):
            outputs[row, column] += bias[column]
    return outputs


@_compiled
def _set_gradient(gradient: Array, sizes: Array, layer: int, inputs: Array, errors: Array) -> None:
    matrix, bias = _layer(gradient, sizes, layer)
    np.dot(inputs.T, errors, matrix)
    bias[:] = 0
    for row in range(errors.shape[0]):
        for column in range(errors.shape[1]):
            bias[column] += errors[row, column]


@_compiled
def _forward(weights: Array, sizes: Array, inputs: Array) -> list[Array]:
    """Each layer's input, and then the network's output."""
    activations = [inputs]
    for layer in range(len(sizes) - 1):
        outputs = _affine(weights, sizes, layer, activations[layer])
        if layer < len(sizes) - 2:
            _gate(outputs, outputs)
        activations.append(outputs)
    return activations


@_compiled
def _backward(
    weights: Array, sizes: Array, activations: list[Array], error: Array
) -> tuple[Array, list[Array]]:
    """The gradient, and the loss's derivative by each layer's output from the last layer down."""
    gradient, errors = np.empty_like(weights), [error]
    for layer in range(len(sizes) - 2, -1, -1):
        _set_gradient(gradient, sizes, layer, activations[layer], errors[-1])
        if layer:
            errors.append(errors[-1] @ _layer(weights, sizes, layer)[0].T)
            _gate(errors[-1], activations[layer])
    return gradient, errors


@_compiled
def _residuals(outputs: Array, values: Array) -> Array:
    """The derivative of the mean squared error."""
    residuals = np.empty_like(outputs)
    for row in range(len(values)):
        residuals[row, 0] = 2 * (outputs[row, 0] - values[row]) / len(values)
    return residuals


@_compiled
def _hessian_times(
    direction: Array, weights: Array, sizes: Array, activations: list[Array], errors: list[Array]
) -> Array:
    """How the gradient changes along `direction`, by Pearlmutter's (1994) forward differentiation."""
    last = len(sizes) - 2
    changes = [np.zeros_like(activations[0])]
    for layer in range(last + 1):
        change = _affine(direction, sizes, layer, activations[layer])
        _add(change, changes[layer] @ _layer(weights, sizes, layer)[0], 1.0)
        if layer < last:
            _gate(change, activations[layer + 1])
        changes.append(change)
    product = np.empty_like(weights)
    change = _residuals(changes[-1], np.zeros(len(changes[-1]), np.float32))
    for layer in range(last, -1, -1):
        error = errors[last - layer]
        _set_gradient(product, sizes, layer, activations[layer], change)
        _add(_layer(product, sizes, layer)[0], changes[layer].T @ error, 1.0)
        if layer:
            change = change @ _layer(weights, sizes, layer)[0].T
            _add(change, error @ _layer(direction, sizes, layer)[0].T, 1.0)
            _gate(change, activations[layer])
    return product


@_compiled
def _descend(
    weights: Array, sizes: Array, support: Array, values: Array, rate: float
) -> tuple[Array, list[Array], list[Array]]:
    activations = _forward(weights, sizes, support)
    moved, errors = _backward(weights, sizes, activations, _residuals(activations[-1], values))
    for i in range(len(moved)):
        moved[i] = weights[i] - np.float32(rate) * moved[i]
    return moved, activations, errors


@_compiled
def maml_predictions(
    weights: Array, sizes: Array, support: Array, values: Array, query: Array, steps: int, rate: float
) -> Array:
    """[Q] at `query` [Q, 1], after adapting to `support` [N, 1] and its `values` [N]."""
    for _ in range(steps):
        weights = _descend(weights, sizes, support, values, rate)[0]
    return _forward(weights, sizes, query)[-1].ravel()


@_compiled
def maml_gradient(
    weights: Array,
    sizes: Array,
    support: Array,
    values: Array,
    query: Array,
    wanted: Array,
    steps: int,
    rate: float,
    second_order: bool,
) -> Array:
    """Of the mean squared error between those predictions and `wanted` [Q]."""
    path = []
    for _ in range(steps):
        moved, activations, errors = _descend(weights, sizes, support, values, rate)
        path.append((weights, activations, errors))
        weights = moved
    activations = _forward(weights, sizes, query)
    gradient = _backward(weights, sizes, activations, _residuals(activations[-1], wanted))[0]
    while second_order and len(path):
        weights, activations, errors = path.pop()
        _add(gradient, _hessian_times(gradient, weights, sizes, activations, errors), -rate)
    return gradient


@_compiled
def protonet_gradient(
    weights: Array, sizes: Array, support: Array, values: Array, query: Array, wanted: Array
) -> Array:
    """Of the mean squared error between ProtoNet's predictions at `query` and `wanted`."""
    activations = _forward(weights, sizes, np.concatenate((support, query)))
    known, asked = activations[-1][: len(support)], activations[-1][len(support) :]
    scores = asked @ known.T
    for row in range(len(query)):
        shares = np.exp(scores[row] - scores[row].max())
        shares /= shares.sum()
        predicted = shares @ values
        for column in range(len(support)):
            slope = shares[column] * (values[column] - predicted)
            scores[row, column] = 2 * (predicted - wanted[row]) / len(query) * slope
    return _backward(weights, sizes, activations, np.concatenate((scores.T @ asked, scores @ known)))[0]
